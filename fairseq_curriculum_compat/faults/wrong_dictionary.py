"""A checkpoint loads with any dictionary of its size, and then writes nonsense.

A translation task's checkpoint now holds a fingerprint of both dictionaries, which every load
checks. One without a fingerprint is refused only where its weights do not fit.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fairseq_curriculum.formats import fingerprint
from fairseq_curriculum_compat.patching import Function, around, swapped


def _symbols(task: Any) -> fingerprint.Symbols | None:
    from fairseq.tasks.translation import TranslationTask

    if not isinstance(task, TranslationTask):
        return None
    return [task.source_dictionary.symbols, task.target_dictionary.symbols]


@contextmanager
def checked_reading(task: Any, then: Callable[[Any], None] | None = None) -> Iterator[None]:
    """Checks each checkpoint that fairseq reads against `task`, or the one that it sets up."""
    from fairseq import checkpoint_utils, tasks

    read, set_up = checkpoint_utils.load_checkpoint_to_cpu, tasks.setup_task
    path, state, misfit = "", None, None

    def check() -> None:
        nonlocal misfit
        if state and (symbols := _symbols(task)):
            data = getattr(task.cfg, "data", "the data")
            if stored := state["extra_state"].get(fingerprint.KEY):
                fingerprint.require_same(stored, symbols, model=path, data=data)
            elif fingerprint.other_sizes(state["model"], symbols):
                misfit = fingerprint.mismatch(path, data)  # held back, as BART resizes its tables

    def read_and_check(name: str, *args: Any, **kwargs: Any) -> Any:
        nonlocal path, state
        path, state = name, read(name, *args, **kwargs)
        check()
        if then:
            then(state)
        return state

    def set_up_and_check(*args: Any, **kwargs: Any) -> Any:
        nonlocal task
        task = set_up(*args, **kwargs)
        check()
        return task

    try:
        with (
            swapped(checkpoint_utils, "load_checkpoint_to_cpu", read_and_check),
            swapped(tasks, "setup_task", set_up_and_check),
        ):
            yield
    except Exception as error:  # the trainer raises this very class
        if misfit:
            raise misfit from error
        raise


@around("load_model_ensemble_and_task")
def check_decoding(load: Function, *args: Any, **kwargs: Any) -> Any:
    with checked_reading(args[2] if len(args) > 2 else kwargs.get("task")):
        return load(*args, **kwargs)


@around("Trainer.state_dict")
def add_fingerprint(gather: Function, trainer: Any) -> Any:
    state = gather(trainer)
    if symbols := _symbols(trainer.task):
        state["extra_state"][fingerprint.KEY] = fingerprint.dictionary_fingerprint(symbols)
    return state
