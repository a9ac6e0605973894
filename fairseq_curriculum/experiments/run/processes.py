"""Child processes that cannot outlive the runner and then write beside a new one."""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_curriculum.errors import UserError

_PR_SET_PDEATHSIG = 1
LOCK_WAIT_SECONDS = 10.0


@contextmanager
def locked(out: Path) -> Iterator[int]:
    """Yields a descriptor. A child that inherits it keeps the folder locked until it is gone."""
    descriptor = os.open(out, os.O_RDONLY)
    deadline = time.monotonic() + LOCK_WAIT_SECONDS  # a killed runner's children take a moment
    try:
        while not _lock(descriptor):
            if time.monotonic() > deadline:
                raise UserError(f"another experiment is running in {out}; wait for it, or end it")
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


def start(
    argv: list[str], log: Path, environment: dict[str, str], lock: int
) -> subprocess.Popen[bytes]:
    linux, parent = sys.platform == "linux", os.getpid()
    prctl = ctypes.CDLL(None).prctl if linux else None

    def end_with_parent() -> None:
        if prctl:
            prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != parent:
            os._exit(1)

    with log.open("ab") as stream:
        return subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=subprocess.STDOUT,
            env=os.environ | environment,
            pass_fds=[lock],
            preexec_fn=end_with_parent,
            # torchrun's ranks have their own sessions. It must survive a kill of our process
            # group for long enough to end them.
            start_new_session=linux and "torch.distributed.run" in argv,
        )
