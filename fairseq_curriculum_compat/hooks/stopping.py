"""Lets a task's `plateau` object decide on early stopping and on plateau decay.

fairseq keeps the patience count in an attribute of a function, out of reach of tasks and
checkpoints. See `fairseq_curriculum.training.plateau` for the three methods called here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.patching import swapped, wrap


@contextmanager
def add(train: ModuleType) -> Iterator[None]:
    yield

    @wrap(train, "train")
    def _(run_epoch: Callable[..., Any], cfg: Any, trainer: Any, task: Any, epochs: Any) -> Any:
        plateau = getattr(task, "plateau", None)
        if plateau is None:
            return run_epoch(cfg, trainer, task, epochs)
        if plateau.finished():
            return [None], True
        with swapped(
            train, "should_stop_early", lambda _, score: plateau.should_stop(score, epochs)
        ):
            _, stop = run_epoch(cfg, trainer, task, epochs)
        return [plateau.take_epoch_score()], stop
