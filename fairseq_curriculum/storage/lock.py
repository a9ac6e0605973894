"""One writer at a time for a folder."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fairseq_curriculum.errors import UserError

SUPPORTED = "runs on Linux and macOS; on Windows, use WSL"
LOCK_FILE = ".fairseq-curriculum.lock"


@contextmanager
def locked(folder: Path, writer: str, *, wait: float = 0.0) -> Iterator[int]:
    """Yields a descriptor. A child that inherits it keeps the folder locked until it is gone."""
    if not can_lock():
        raise UserError(f"{writer} {SUPPORTED}")
    busy = f"another {writer} is running in {folder}; wait for it, or end it"
    with ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        try:
            _lock(descriptor, wait)
        except BlockingIOError:
            raise UserError(busy) from None
        except OSError:  # some network file systems have no locks
            from filelock import SoftFileLock, Timeout

            try:  # it takes over the file of a process that has died on this machine
                stack.enter_context(SoftFileLock(folder / LOCK_FILE, timeout=wait))
            except Timeout:
                raise UserError(f"{busy}. If it has ended, delete {folder / LOCK_FILE}") from None
        yield descriptor


def can_lock() -> bool:
    try:
        import fcntl  # noqa: F401
    except ImportError:
        return False
    return True


def _lock(descriptor: int, wait: float) -> None:
    import fcntl

    deadline = time.monotonic() + wait
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.1)
