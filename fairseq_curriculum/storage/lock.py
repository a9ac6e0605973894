"""One writer at a time for a folder."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_curriculum.errors import UserError

SUPPORTED = "runs on Linux and macOS; on Windows, use WSL"


@contextmanager
def locked(folder: Path, writer: str, *, wait: float = 0.0) -> Iterator[int]:
    """Yields a descriptor. A child that inherits it keeps the folder locked until it is gone."""
    if not can_lock():
        raise UserError(f"{writer} {SUPPORTED}")
    descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + wait
    try:
        while not _lock(descriptor):
            if time.monotonic() >= deadline:
                raise UserError(f"another {writer} is running in {folder}; wait for it, or end it")
            time.sleep(0.1)
        yield descriptor
    finally:
        os.close(descriptor)


def can_lock() -> bool:
    try:
        import fcntl  # noqa: F401
    except ImportError:
        return False
    return True


def _lock(descriptor: int) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # some network file systems have no locks
        return not isinstance(error, BlockingIOError)
    return True
