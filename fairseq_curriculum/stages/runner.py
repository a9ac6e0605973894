"""Runs steps, each as soon as it can start, and goes on where an earlier call stopped."""

import logging
import subprocess
import time
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages import processes
from fairseq_curriculum.stages.machine import Machine, versions
from fairseq_curriculum.stages.progress import Progress, clock
from fairseq_curriculum.stages.step import Step, last_error

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_BAD_FLAGS = 2  # argparse's exit status


@dataclass(frozen=True)
class _Job:
    step: Step
    process: subprocess.Popen[bytes]
    gpus: list[str]
    started: float


class Runner:
    def __init__(self, machine: Machine, lock: int, stages: Collection[str]) -> None:
        """Steps of other `stages` are not started, but count if they are done."""
        self._machine, self._lock, self._stages = machine, lock, stages
        self._jobs: dict[Path, _Job] = {}
        self._tidied: set[Path] = set()
        self.failed: dict[Path, Step] = {}
        self.refused: set[Path] = set()
        """The folders of the failed steps whose command would not take its flags."""

    def run(self, plan: Callable[[], list[Step]]) -> None:
        """`plan` is asked again whenever a step ends. A failure holds up only what needs it."""
        try:
            with closing(Progress()) as progress:
                while self._advance(plan(), progress):
                    pass
        finally:
            for job in self._jobs.values():
                job.process.terminate()
            for job in self._jobs.values():
                job.process.wait()

    def _advance(self, steps: list[Step], progress: Progress) -> bool:
        """Starts what can start, and waits until a step ends. Returns False if none is left."""
        idle = [s for s in steps if s.folder not in self._jobs and s.folder not in self.failed]
        for step in (s for s in idle if s.folder not in self._tidied and s.done):
            self._finish(step)
        ready = [s for s in idle if s.stage in self._stages and not (s.waits_for or s.done)]
        at_once = min(self._machine.jobs, len(self._jobs) + len(ready))
        for step in ready[: self._machine.jobs - len(self._jobs)]:
            try:
                step.make_ready()
            except UserError as error:
                self._fail(step, str(error))
            if step.waits_for or step.folder in self.failed:
                return True
            progress.started(step)
            self._start(step, at_once)
        progress.expect(
            [s for s in steps if s.stage in self._stages and s.folder not in self.failed]
        )
        if not self._jobs:
            return False
        while not (ended := [j for j in self._jobs.values() if j.process.poll() is not None]):
            time.sleep(_POLL_SECONDS)
            progress.show()
        for job in ended:
            progress.ended(job.step)
            self._reap(self._jobs.pop(job.step.folder))
        return True

    def _start(self, step: Step, at_once: int) -> None:
        machine = self._machine
        on_gpu = step.stage != "prepare" and not step.flags.get("cpu")
        busy = [gpu for job in self._jobs.values() for gpu in job.gpus]
        gpus = machine.least_busy(step.ranks, busy) if on_gpu else []
        if step.ranks > 1 and not gpus:  # fairseq would ask for NCCL all the same
            step.flags = step.flags | {"cpu": True, "distributed-backend": "gloo"}
        # Not by `at_once`: the steps that start later need their share too.
        threads = machine.threads(1 if step.stage == "prepare" else machine.jobs * step.ranks)
        environment = {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
        if gpus and len(gpus) < len(machine.gpus):
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
        attempt = {
            "command": str(step.command),
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "hardware": machine.describe(gpus),
            "threads": threads,
            "steps_at_once": at_once,
            "versions": versions(),
        }
        step.note(state="started", error="", attempts=[*step.record["attempts"], attempt])
        process = processes.start(step, environment, self._lock)
        self._jobs[step.folder] = _Job(step, process, gpus, time.monotonic())

    def _reap(self, job: _Job) -> None:
        step, status, seconds = job.step, job.process.returncode, time.monotonic() - job.started
        *earlier, attempt = step.record["attempts"]
        step.note(attempts=[*earlier, attempt | {"seconds": round(seconds, 1)}])
        if step.done:
            self._finish(step)
            logger.info(f"done in {clock(seconds)}: {step.name}")
        elif status == _BAD_FLAGS:
            self.refused.add(step.folder)
            self._fail(step, f"{last_error(step.log_tail())}; correct that flag, or its key")
        else:
            self._fail(step, last_error(step.log_tail()) if status else "it left no usable result")

    def _finish(self, step: Step) -> None:
        self._tidied.add(step.folder)
        step.tidy()
        if step.record["state"] != "done":
            step.note(state="done", error="")

    def _fail(self, step: Step, reason: str) -> None:
        step.note(state="failed", error=reason)
        self.failed[step.folder] = step
        logger.info(f"failed: {step.failure}")
