"""One writer at a time for a folder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_curriculum.errors import UserError


@contextmanager
def locked(folder: Path, writer: str, *, wait: float = 0.0) -> Iterator[int]:
    """Yields a descriptor. A child that inherits it keeps the folder locked until it is gone."""
    descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + wait
    try:
        while not _lock(descriptor):
            if time.monotonic() >= deadline:
                raise UserError(f"another {writer} is running in {folder}; wait for it, or end it")
            time.sleep(0.1)
        yield descriptor
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # some network file systems have no locks
        return not isinstance(error, BlockingIOError)
    return True
