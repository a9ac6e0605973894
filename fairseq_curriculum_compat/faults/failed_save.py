"""A checkpoint that cannot be written ends in tracebacks that name neither file nor cause."""

from pathlib import Path
from typing import Any

import torch

from fairseq_curriculum.storage.staging import staged, writing
from fairseq_curriculum_compat.patching import Function, around


@around("torch_persistent_save")
def explain(save: Function, obj: Any, filename: str, async_write: bool = False) -> None:
    if async_write or "://" in str(filename):
        save(obj, filename, async_write)
        return
    # Given a name, torch would open the file itself, and lose the system's error.
    with writing(filename), staged(Path(filename)) as scratch, scratch.open("wb") as stream:
        torch.save(obj, stream)
