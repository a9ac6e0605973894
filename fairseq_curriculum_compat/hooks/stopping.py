"""Lets a task's `plateau` object decide on early stopping and on plateau decay.

fairseq keeps the patience count in an attribute of a function, out of reach of tasks and
checkpoints. See `fairseq_curriculum.training.plateau` for the three methods called here.
"""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around, swapped


@around("train")
def add(run_epoch: Function, cfg: Any, trainer: Any, task: Any, epochs: Any) -> Any:
    from fairseq_cli import train

    plateau = getattr(task, "plateau", None)
    if plateau is None:
        return run_epoch(cfg, trainer, task, epochs)
    if plateau.finished():
        return [None], True
    with swapped(train, "should_stop_early", lambda _, score: plateau.should_stop(score, epochs)):
        _, stop = run_epoch(cfg, trainer, task, epochs)
    return [plateau.take_epoch_score()], stop
