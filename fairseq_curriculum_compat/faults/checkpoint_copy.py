"""checkpoint_last.pt is copied in place, so a kill at that moment destroys it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


@contextmanager
def make_atomic(file_io: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(file_io.PathManager, "copy")
    def _(copy: Callable[..., Any], src_path: str, dst_path: str, overwrite: bool = False) -> Any:
        if not overwrite or not file_io.PathManager.supports_rename(dst_path):
            return copy(src_path, dst_path, overwrite)
        with staged(Path(dst_path)) as scratch:
            return copy(src_path, str(scratch), overwrite)
