"""Child processes that cannot outlive the runner and then write beside a new one."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages.step import Step
from fairseq_curriculum.storage.lock import locked

_PR_SET_PDEATHSIG = 1
LOCK_WAIT_SECONDS = 10.0  # a killed runner's children take a moment to end


def locked_work(folder: Path, writer: str) -> AbstractContextManager[int]:
    """Makes the folder in which steps run. Their processes inherit the lock that this yields."""
    if folder.is_file():
        raise UserError(f"{folder} is a file; name a folder for {writer} to write")
    folder.mkdir(parents=True, exist_ok=True)
    return locked(folder, writer, wait=LOCK_WAIT_SECONDS)


def start(step: Step, environment: dict[str, str], lock: int) -> subprocess.Popen[bytes]:
    linux, parent = sys.platform == "linux", os.getpid()
    prctl = ctypes.CDLL(None).prctl if linux else None

    def end_with_parent() -> None:
        if prctl:
            prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != parent:
            os._exit(1)

    with step.log.open("ab") as log, step.stdout.open("wb") if step.stdout else log as stdout:
        return subprocess.Popen(
            step.command.argv,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=log,
            env=os.environ | environment,
            pass_fds=[lock],
            preexec_fn=end_with_parent,
            # torchrun's ranks have their own sessions. It must survive a kill of our process
            # group for long enough to end them.
            start_new_session=linux and step.ranks > 1,
        )
