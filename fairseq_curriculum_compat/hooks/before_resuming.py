"""Checks fairseq-train's flags against the checkpoint that it reads: see `training.flag_checks`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.patching import swapped, wrap


@contextmanager
def add(trainer_module: ModuleType) -> Iterator[None]:
    yield

    @wrap(trainer_module.Trainer, "load_checkpoint")
    def _(
        resume: Callable[..., Any],
        trainer: Any,
        filename: str,
        reset_optimizer: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        from fairseq_curriculum.training.flag_checks import check_checkpoint

        read = trainer_module.checkpoint_utils.load_checkpoint_to_cpu

        def read_and_check(*args: Any, **kwargs: Any) -> Any:
            state = read(*args, **kwargs)
            stored = getattr(state.get("cfg"), "model", None)
            resumes = "last_optimizer_state" in state and not reset_optimizer
            check_checkpoint(filename, stored, trainer.cfg.model, with_optimiser=resumes)
            return state

        with swapped(trainer_module.checkpoint_utils, "load_checkpoint_to_cpu", read_and_check):
            return resume(trainer, filename, reset_optimizer, *args, **kwargs)
