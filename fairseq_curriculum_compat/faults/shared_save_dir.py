"""Two runs with one --save-dir overwrite each other's checkpoints."""

from pathlib import Path
from typing import Any

from fairseq_curriculum.storage.lock import can_lock, locked
from fairseq_curriculum_compat.patching import Function, around

# A killed run's loader workers hold its lock until they notice, which takes torch 5 seconds.
_WAIT_SECONDS = 7.0


@around("main")
def lock(main: Function, cfg: Any) -> Any:
    folder = cfg.checkpoint.save_dir
    writes = not cfg.checkpoint.no_save and cfg.distributed_training.distributed_rank == 0
    if not writes or "://" in folder or not can_lock():
        return main(cfg)
    Path(folder).mkdir(parents=True, exist_ok=True)
    with locked(Path(folder), "fairseq-train", wait=_WAIT_SECONDS):
        return main(cfg)
