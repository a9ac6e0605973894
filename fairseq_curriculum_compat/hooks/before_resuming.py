"""All that is done to the checkpoint, or the model folder, from which fairseq-train starts."""

from pathlib import Path
from typing import Any

from fairseq_curriculum_compat.faults.unused_weights import migrate_optimizer
from fairseq_curriculum_compat.faults.wrong_dictionary import checked_reading
from fairseq_curriculum_compat.patching import Function, around


@around("Trainer.load_checkpoint")
def add(
    resume: Function,
    trainer: Any,
    filename: str,
    reset_optimizer: bool = False,
    *args: Any,
    **kwargs: Any,
) -> Any:
    from fairseq_curriculum.training.flag_checks import check_checkpoint

    if Path(filename).is_dir():  # fairseq would take it for an absent checkpoint, and start afresh
        from fairseq_curriculum.decoding.export.finetuning import start_from

        start_from(Path(filename), trainer.get_model(), trainer.cfg.model, trainer.task)
        trainer._optim_history = []
        return None

    def adapt(state: Any) -> None:
        check_checkpoint(Path(filename), state, trainer.cfg.model, reset_optimizer=reset_optimizer)
        migrate_optimizer(state, trainer)

    with checked_reading(trainer.task, then=adapt):
        return resume(trainer, filename, reset_optimizer, *args, **kwargs)
