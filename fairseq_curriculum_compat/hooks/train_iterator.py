"""Lets the task replace the training iterator: `wrap_train_iterator(trainer, iterator, epoch)`.

The task's own `get_batch_iterator` cannot tell training from validation on the training set,
and has no way to the trainer's update count.
"""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around


@around("Trainer.get_train_iterator")
def add(build: Function, trainer: Any, epoch: int, *args: Any, **kwargs: Any) -> Any:
    iterator = build(trainer, epoch, *args, **kwargs)
    if hasattr(trainer.task, "wrap_train_iterator"):
        return trainer.task.wrap_train_iterator(trainer, iterator, epoch)
    return iterator
