"""Child processes that cannot outlive the runner and then write beside a new one."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from fairseq_curriculum.storage.lock import locked

_PR_SET_PDEATHSIG = 1
LOCK_WAIT_SECONDS = 10.0  # a killed runner's children take a moment to end


def locked_study(out: Path, writer: str = "experiment") -> AbstractContextManager[int]:
    return locked(out, writer, wait=LOCK_WAIT_SECONDS)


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
