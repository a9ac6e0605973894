"""Resuming on several ranks broadcasts a pickled config, which torch 2.6 refuses.

Each rank reads the checkpoint instead. fairseq already needs every rank to see the file.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


@contextmanager
def load_on_every_rank(trainer_module: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(trainer_module.Trainer, "load_checkpoint")
    def _(resume: Callable[..., Any], trainer: Any, *args: Any, **kwargs: Any) -> Any:
        trainer.cfg.checkpoint.load_checkpoint_on_all_dp_ranks = True
        return resume(trainer, *args, **kwargs)
