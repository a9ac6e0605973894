"""A checkpoint loads with any dictionary of its size, and then writes nonsense.

A translation task's checkpoint now holds a fingerprint of both dictionaries, which every load
checks. One without a fingerprint is refused only where its weights do not fit.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum.formats import fingerprint
from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import swapped, wrap


def _symbols(task: Any) -> fingerprint.Symbols | None:
    from fairseq.tasks.translation import TranslationTask

    if not isinstance(task, TranslationTask):
        return None
    return [task.source_dictionary.symbols, task.target_dictionary.symbols]


@contextmanager
def _checking(checkpoint_utils: Any, task: Any) -> Iterator[None]:
    """Checks each checkpoint that is read against `task`, or against the one that it sets up."""
    from fairseq import tasks

    read, set_up = checkpoint_utils.load_checkpoint_to_cpu, tasks.setup_task
    path, state, misfit = "", None, False

    def check() -> None:
        nonlocal misfit
        if state and (symbols := _symbols(task)):
            misfit = fingerprint.other_sizes(state["model"], symbols)
            if stored := state["extra_state"].get(fingerprint.KEY):
                fingerprint.require_same(stored, symbols, model=path, data=_data(task))

    def read_and_check(name: str, *args: Any, **kwargs: Any) -> Any:
        nonlocal path, state
        path, state = name, read(name, *args, **kwargs)
        check()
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
            raise fingerprint.mismatch(path, _data(task)) from error
        raise


def _data(task: Any) -> object:
    return getattr(task.cfg, "data", "the data")


@contextmanager
def check_decoding(checkpoint_utils: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(checkpoint_utils, "load_model_ensemble_and_task")
    def _(
        load: Callable[..., Any],
        filenames: Any,
        arg_overrides: Any = None,
        task: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        with _checking(checkpoint_utils, task):
            return load(filenames, arg_overrides, task, *args, **kwargs)


@contextmanager
def check_training(trainer_module: ModuleType) -> Iterator[None]:
    yield

    @wrap(trainer_module.Trainer, "state_dict")
    def _(gather: Callable[..., Any], trainer: Any) -> Any:
        state = gather(trainer)
        if symbols := _symbols(trainer.task):
            state["extra_state"][fingerprint.KEY] = fingerprint.dictionary_fingerprint(symbols)
        return state

    @wrap(trainer_module.Trainer, "load_checkpoint")
    def _(resume: Callable[..., Any], trainer: Any, *args: Any, **kwargs: Any) -> Any:
        with _checking(trainer_module.checkpoint_utils, trainer.task):
            return resume(trainer, *args, **kwargs)
