"""What `train` shows on stderr: each command, a progress bar with the time left, and dev scores."""

import logging
import sys
import time
from collections import deque
from pathlib import Path

from tqdm import tqdm

from fairseq_curriculum.experiments.recipe.flags import update_budget
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.curve import last_update, read_curve
from fairseq_curriculum.experiments.run.progress import clock
from fairseq_curriculum.experiments.run.steps import Train
from fairseq_curriculum.experiments.run.watcher import Watcher

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LINES = 0.5, 30
_PACE_WINDOW = 100
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {n:,}/{total:,} {unit}{postfix}"
_OUR_WARNING = " | WARNING | fairseq_curriculum"


class Bar:
    """Redrawn in a terminal. Anywhere else it is logged as a line, twice a minute."""

    def __init__(self, name: str, total: int, unit: str) -> None:
        self._shape = {"total": total, "unit": unit, "bar_format": _BAR}
        self._name, self._total = name, total
        self._drawn = tqdm(desc=name, disable=None, leave=False, dynamic_ncols=True, **self._shape)
        self._seen: deque[tuple[float, int]] = deque(maxlen=_PACE_WINDOW)
        self._logged = time.monotonic()

    def show(self, done: int) -> None:
        """The pace is that of the latest calls, so start-up and a pause do not count for long."""
        now, left = time.monotonic(), ""
        self._seen.append((now, done))
        since, before = self._seen[0]
        if done > before:
            left = f"{clock((self._total - done) * (now - since) / (done - before))} left"
        if not self._drawn.disable:
            self._drawn.n = done
            self._drawn.set_postfix_str(left)
        elif now - self._logged >= _SECONDS_BETWEEN_LINES:
            self._logged = now
            style = {"prefix": self._name, "postfix": left, "ncols": 80, "ascii": " #"}
            logger.info(tqdm.format_meter(done, elapsed=0, **style, **self._shape))

    def close(self) -> None:
        self._drawn.close()


class _Follower:
    """The whole lines that a log has gained."""

    def __init__(self, log: Path) -> None:
        self._log, self._place = log, log.stat().st_size if log.is_file() else 0

    def read(self) -> str:
        if not self._log.is_file():
            return ""
        with self._log.open("rb") as stream:
            stream.seek(self._place)
            new = stream.read()
        new = new[: new.rfind(b"\n") + 1]
        self._place += len(new)
        return new.decode(errors="replace")


class Display(Watcher):
    def __init__(self) -> None:
        self._running: tuple[Step, _Follower] | None = None
        self._bar: Bar | None = None
        self._looked = 0.0

    def started(self, step: Step) -> None:
        logger.info(f"\n$ {step.command}")
        self._running = step, _Follower(step.log)
        if isinstance(step, Train):
            resumes = (step.folder / "checkpoint_last.pt").is_file()
            logger.info(f"{'resuming from the last checkpoint; ' * resumes}the log is {step.log}")
            self._bar = Bar("training", update_budget(step.flags), "updates")

    def waiting(self, steps: list[Step], *, running: int) -> None:
        if time.monotonic() - self._looked >= _SECONDS_BETWEEN_LOOKS:
            self._looked = time.monotonic()
            self._look()

    def done(self, step: Step, seconds: float | None) -> None:
        self._look()
        self.close()
        if isinstance(step, Train) and seconds is not None:
            logger.info(f"trained in {clock(seconds)}")

    def failed(self, step: Step) -> None:
        self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.close()
        self._running = self._bar = None

    def _look(self) -> None:
        if not self._running:
            return
        step, follower = self._running
        text = follower.read()
        if not self._bar:  # all that prepare says is meant for the user
            lines = [line for line in text.splitlines() if not line.startswith("error: ")]
        else:
            ours = (line for line in text.splitlines() if _OUR_WARNING in line)
            lines = [f"warning: {line.split(' | ', 3)[-1]}" for line in ours]
            if count := text.count('"valid_num_updates"'):
                curve = read_curve(step.log)
                name = "BLEU" if curve.metric == "bleu" else curve.metric
                points = curve.points[-count:]
                lines += [f"update {p.update:,}: dev {name} {p.value:.2f}" for p in points]
        for line in lines:
            with tqdm.external_write_mode(sys.stderr):
                logger.log(logging.WARNING if line.startswith("warning: ") else logging.INFO, line)
        if self._bar and (done := last_update(text)):
            self._bar.show(done)
