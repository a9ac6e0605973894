"""Lets the task replace the training iterator: `wrap_train_iterator(trainer, iterator, epoch)`.

The task's own `get_batch_iterator` cannot tell training from validation on the training set,
and has no way to the trainer's update count.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.patching import wrap


@contextmanager
def add(trainer_module: ModuleType) -> Iterator[None]:
    yield

    @wrap(trainer_module.Trainer, "get_train_iterator")
    def _(build: Callable[..., Any], trainer: Any, epoch: int, *args: Any, **kwargs: Any) -> Any:
        iterator = build(trainer, epoch, *args, **kwargs)
        if hasattr(trainer.task, "wrap_train_iterator"):
            return trainer.task.wrap_train_iterator(trainer, iterator, epoch)
        return iterator
