"""Runs a study's steps, each as soon as it can start, and goes on where an earlier call stopped."""

import logging
import subprocess
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.run import processes
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.causes import cause, explain, refused_key
from fairseq_curriculum.experiments.run.machine import Machine, versions
from fairseq_curriculum.experiments.run.steps import Decode, Train
from fairseq_curriculum.experiments.run.study import Part, Study, steps_of
from fairseq_curriculum.experiments.run.watcher import StudyWatcher, Watcher

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class _Job:
    step: Step
    process: subprocess.Popen[bytes]
    gpus: list[str]
    started: float


class Runner:
    def __init__(
        self,
        study: Study,
        machine: Machine,
        stages: Collection[str],
        lock: int,
        watcher: Watcher | None = None,
    ) -> None:
        self._study, self._machine, self._stages, self._lock = study, machine, stages, lock
        self._watcher = watcher or StudyWatcher()
        self._jobs: dict[Path, _Job] = {}
        self._versions = versions()
        self.failed: dict[Path, Step] = {}
        self._mended: set[Path] = set()

    def run(self, review: Callable[[list[Part]], None] | None = None) -> list[Part]:
        """A step that fails holds up only those that need it. The next call tries it again.

        `review` sees each new plan before any more of it starts.
        """
        try:
            while True:
                parts = self._study.plan(self._settled)
                steps = [step for step in steps_of(parts) if step.stage in self._stages]
                self._give_up_diverged(parts, steps)
                if self._reconcile(steps) or self._take_over_for_report(parts):
                    continue
                if review:
                    review(parts)
                self._start_ready(steps)
                if not self._jobs:
                    return parts
                hopeful = [step for step in steps if step.folder not in self.failed]
                while not self._reap():
                    time.sleep(_POLL_SECONDS)
                    self._watcher.waiting(hopeful, running=len(self._jobs))
        finally:
            for job in self._jobs.values():
                job.process.terminate()
            for job in self._jobs.values():
                job.process.wait()

    def _settled(self, step: Step) -> bool:
        left_alone = step.stage not in self._stages and step.state == "failed"
        return step.done or left_alone or step.folder in self.failed

    def _ready(self, steps: list[Step]) -> list[Step]:
        idle = (s for s in steps if s.folder not in self._jobs and s.folder not in self.failed)
        return [step for step in idle if step.state not in ("waiting", "done")]

    def _give_up_diverged(self, parts: list[Part], steps: list[Step]) -> None:
        """A rate that has diverged once is not tried again: that was its result."""
        diverged = {trial.folder for part in parts for trial in part.diverged}
        for step in self._ready([step for step in steps if step.folder in diverged]):
            self._fail(step, step.record["error"] or cause(step))

    def _reconcile(self, steps: list[Step]) -> bool:
        """Brings records in line with the disk. Returns whether the plan has changed."""
        for step in (s for s in steps if s.folder not in self._mended and not s.waits_for):
            self._mended.add(step.folder)
            step.mend_record()
        for step in self._ready(steps):
            if reason := step.hindrance:
                self._start_afresh(step, reason)
            elif step.finished:
                self._collect(step)
            elif isinstance(step, Decode) and not step.train.checkpoint.is_file():
                self._train_again(step)
            else:
                continue
            return True
        return False

    def _take_over_for_report(self, parts: list[Part]) -> bool:
        """Collects a step that finished unseen, in a stage that this call does not run.

        Returns whether the plan has changed.
        """
        for step in self._ready(steps_of(parts)) if "report" in self._stages else ():
            if step.finished:
                step.mend_record()
                self._collect(step)
                return True
        return False

    def _train_again(self, step: Decode) -> None:
        """Outputs of the old weights must not stand beside new ones, nor be deleted unasked."""
        if step.train.has_outputs:
            self._fail(
                step,
                f"{step.train.checkpoint} is gone, and training again would replace that run's "
                "finished outputs; put it back, decode with the earlier settings, or delete "
                f"{step.train.folder}",
            )
        else:
            self._start_afresh(step.train, f"{step.train.checkpoint} is gone")

    def _start_afresh(self, step: Step, reason: str) -> None:
        logger.info(f"{step.name} runs again, as {reason}; its files are now in {step.set_aside()}")

    def _start_ready(self, steps: list[Step]) -> None:
        machine, ready = self._machine, self._ready(steps)
        at_once = min(machine.jobs, len(self._jobs) + len(ready))
        for step in ready[: machine.jobs - len(self._jobs)]:
            ranks = step.ranks if isinstance(step, Train) else 1
            on_gpu = step.stage != "prepare" and not step.flags.get("cpu")
            busy = [gpu for job in self._jobs.values() for gpu in job.gpus]
            gpus = machine.least_busy(ranks, busy) if on_gpu else []
            if ranks > 1 and not gpus:  # fairseq would ask for NCCL all the same
                step.flags = step.flags | {"cpu": True, "distributed-backend": "gloo"}
            # Not by `at_once`: the steps that start later need their share too.
            threads = machine.threads(1 if step.stage == "prepare" else machine.jobs * ranks)
            environment = {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
            if gpus and len(gpus) < len(machine.gpus):
                environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
            attempt = {
                "command": step.command,
                "started": datetime.now(UTC).isoformat(timespec="seconds"),
                "hardware": machine.describe(gpus),
                "threads": threads,
                "steps_at_once": at_once,
                "versions": self._versions,
            }
            attempts = [*step.record["attempts"], attempt]
            step.note(state="started", error="", diverged=False, attempts=attempts)
            for leftover in step.folder.glob(".partial-*.pt"):
                leftover.unlink()
            self._watcher.started(step)
            process = processes.start(step.argv, step.log, environment, self._lock)
            self._jobs[step.folder] = _Job(step, process, gpus, time.monotonic())

    def _reap(self) -> bool:
        ended = [job for job in self._jobs.values() if job.process.poll() is not None]
        for job in ended:
            step, seconds = self._jobs.pop(job.step.folder).step, time.monotonic() - job.started
            *earlier, attempt = step.record["attempts"]
            step.note(attempts=[*earlier, attempt | {"seconds": round(seconds, 1)}])
            if job.process.returncode:
                self._fail(step, explain(step, job.process.returncode))
                self._stop_if_every_run_is_wrong(step)
            else:
                self._collect(step, seconds)
        return bool(ended)

    def _stop_if_every_run_is_wrong(self, step: Step) -> None:
        """Only fairseq knows its flags, so a misspelt key first shows here."""
        recipe = self._study.recipe
        if isinstance(step, Train) and (key := refused_key(step)) in recipe.baseline.train:
            values = [arm.train.get(key) for arm in recipe.arms]
            if values.count(values[0]) == len(values):
                raise UserError(f"{step.name}: {step.record['error']}")

    def _collect(self, step: Step, seconds: float | None = None) -> None:
        try:
            step.collect()
        except (UserError, OSError) as error:
            self._fail(step, str(error))
        else:
            step.note(state="done", error="", diverged=False)
            self._watcher.done(step, seconds)

    def _fail(self, step: Step, reason: str) -> None:
        step.note(state="failed", error=reason, diverged=isinstance(step, Train) and step.diverged)
        self.failed[step.folder] = step
        self._watcher.failed(step)
