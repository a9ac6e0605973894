"""--finetune-from-model takes a folder for an absent checkpoint, and trains from scratch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


@contextmanager
def load_weights(trainer_module: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(trainer_module.Trainer, "load_checkpoint")
    def _(
        resume: Callable[..., Any], trainer: Any, filename: str, *args: Any, **kwargs: Any
    ) -> Any:
        if not Path(filename).is_dir():
            return resume(trainer, filename, *args, **kwargs)
        from fairseq_curriculum.decoding.export.finetuning import start_from

        start_from(Path(filename), trainer.get_model(), trainer.cfg.model, trainer.task)
        trainer._optim_history = []
        return None
