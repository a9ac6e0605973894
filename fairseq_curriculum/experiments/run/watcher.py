"""What the user is shown while steps run."""

import logging
import time
from typing import Protocol

from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.progress import Progress, clock

logger = logging.getLogger(__name__)

_PROGRESS_SECONDS = 20


class Watcher(Protocol):
    def started(self, step: Step) -> None:
        """Called just before the step's command starts."""

    def waiting(self, steps: list[Step], *, running: int) -> None:
        """Called many times a second, with all the steps that have not failed."""

    def done(self, step: Step, seconds: float | None) -> None:
        """`seconds` is None for a step that had finished unseen."""

    def failed(self, step: Step) -> None: ...


class StudyWatcher(Watcher):
    """A line for each event, and now and then one for the whole study."""

    def __init__(self) -> None:
        self._progress, self._shown = Progress(), time.monotonic()

    def started(self, step: Step) -> None:
        logger.info(f"started: {step.name}")

    def waiting(self, steps: list[Step], *, running: int) -> None:
        if time.monotonic() - self._shown > _PROGRESS_SECONDS:
            self._shown = time.monotonic()
            logger.info(self._progress.line(steps, running=running))

    def done(self, step: Step, seconds: float | None) -> None:
        logger.info(f"done{'' if seconds is None else f' in {clock(seconds)}'}: {step.name}")

    def failed(self, step: Step) -> None:
        logger.warning(f"failed: {step.failure}")
