"""checkpoint_last.pt is copied in place, so a kill at that moment destroys it."""

from pathlib import Path
from typing import Any

from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum_compat.patching import Function, around


@around("PathManager.copy")
def make_atomic(copy: Function, src_path: str, dst_path: str, overwrite: bool = False) -> Any:
    from fairseq.file_io import PathManager

    if not overwrite or not PathManager.supports_rename(dst_path):
        return copy(src_path, dst_path, overwrite)
    with staged(Path(dst_path)) as scratch:
        return copy(src_path, str(scratch), overwrite)
