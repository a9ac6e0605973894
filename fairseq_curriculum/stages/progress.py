"""What is shown while steps run: each command, and one bar for all the training that is left."""

import io
import logging
import sys
import time
from datetime import timedelta
from pathlib import Path

from tqdm import tqdm

from fairseq_curriculum.formats.events import History
from fairseq_curriculum.stages.step import Step
from fairseq_curriculum.stages.training_run import TrainingRun

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LINES = 0.5, 30


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Progress:
    """The bar is redrawn in a terminal. Anywhere else it is logged as a line, twice a minute."""

    def __init__(self) -> None:
        self._drawn = sys.stderr.isatty()
        file = sys.stderr if self._drawn else io.StringIO()
        self._bar = tqdm(desc="training", unit=" updates", file=file, leave=False, smoothing=0.05)
        self._left: list[TrainingRun] = []
        self._running: dict[Path, TrainingRun] = {}
        self._seen: dict[Path, History] = {}
        self._alone = True
        self._looked = self._logged = time.monotonic()

    def expect(self, steps: list[Step]) -> None:
        self._left = [step for step in steps if isinstance(step, TrainingRun) and not step.done]
        self._alone = len(steps) == 1

    def started(self, step: Step) -> None:
        self._say(f"\n$ {step.command}\nstarted: {step.name}; the log is {step.log}")
        if isinstance(step, TrainingRun):
            self._running[step.folder], self._seen[step.folder] = step, step.history

    def ended(self, step: Step) -> None:
        self._look()
        self._running.pop(step.folder, None)
        self._bar.clear()

    def show(self) -> None:
        if (now := time.monotonic()) - self._looked >= _SECONDS_BETWEEN_LOOKS:
            self._looked = now
            self._look()
        if self._running and not self._drawn and now - self._logged >= _SECONDS_BETWEEN_LINES:
            self._logged = now
            logger.info(str(self._bar))

    def close(self) -> None:
        self._bar.close()

    def _look(self) -> None:
        made = 0
        for folder, run in self._running.items():
            before, self._seen[folder] = self._seen[folder], (now := run.history)
            made += max(0, now.update - before.update)
            for warning in now.warnings[len(before.warnings) :] if self._alone else ():
                self._say(f"warning: {warning}", logging.WARNING)
            for p in (p for p in now.curve.points if self._alone and p not in before.curve.points):
                metric = now.curve.metric.replace("bleu", "BLEU")
                self._say(f"update {p.update:,}: dev {metric} {p.value:.2f}")
        left = list(map(self._updates_left, self._left))
        self._bar.total = None if None in left else self._bar.n + made + sum(filter(None, left))
        self._bar.update(made)

    def _updates_left(self, run: TrainingRun) -> int | None:
        """None if only patience ends it. Runs on the same data are taken to have equal epochs."""
        alike = (self._seen[f] for f, r in self._running.items() if r.prepared == run.prepared)
        most = run.most_updates(max((history.epoch_updates for history in alike), default=0))
        return most and max(0, most - self._seen.get(run.folder, History()).update)

    def _say(self, text: str, level: int = logging.INFO) -> None:
        with tqdm.external_write_mode(sys.stderr):
            logger.log(level, text)
