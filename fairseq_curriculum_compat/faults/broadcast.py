"""Resuming on several ranks broadcasts a pickled config, which torch 2.6 refuses.

Each rank reads the checkpoint instead. fairseq already needs every rank to see the file.
"""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around


@around("Trainer.load_checkpoint")
def load_on_every_rank(resume: Function, trainer: Any, *args: Any, **kwargs: Any) -> Any:
    trainer.cfg.checkpoint.load_checkpoint_on_all_dp_ranks = True
    return resume(trainer, *args, **kwargs)
