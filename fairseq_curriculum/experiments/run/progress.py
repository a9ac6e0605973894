"""How far a study is, and how long the rest should take at the pace so far."""

import math
import time
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from statistics import mean

from fairseq_curriculum.experiments.recipe.flags import update_budget
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.curve import epoch_updates, updates_done
from fairseq_curriculum.experiments.run.steps import Train


class Progress:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._first_seen: dict[Path, tuple[float, int]] = {}
        self._paces: dict[Path, float] = {}
        """Seconds for an update, in this call. They count neither reused work nor start-up."""

    def line(self, steps: list[Step], *, running: int) -> str:
        now = time.monotonic()
        done = {step.folder for step in steps if step.done}
        trains = [step for step in steps if isinstance(step, Train)]
        updates = {t.folder: 0 if t.state == "stale" else updates_done(t.log) for t in trains}
        ended = {folder: count for folder, count in updates.items() if folder in done}
        for folder, count in updates.items():
            if count and folder not in done:
                self._note_pace(folder, now, count)

        left: list[tuple[Train, float]] = []
        for train, budget in _budgets([train for train in trains if train.folder not in done]):
            # A run that ends by patience is taken to be as long as those that have ended.
            if ended and (train.flags.get("patience") or train.flags.get("max-epoch")):
                budget = min(budget, _usual(ended, train, trains))
            if budget > updates[train.folder]:
                left.append((train, budget - updates[train.folder]))

        line = f"{len(done)} of {len(steps)} steps done, {running} running"
        line += f", {sum(updates.values()):,} updates, {clock(now - self._start)} elapsed"
        if any(count == math.inf for _, count in left):
            return f"{line}; time left is unknown until a run stops"
        if left and self._paces:
            seconds = [count * _usual(self._paces, train, trains) for train, count in left]
            shared = max(*seconds, sum(seconds) / max(1, running))
            return f"{line}; about {clock(shared)} of training left"
        return line

    def _note_pace(self, folder: Path, now: float, updates: int) -> None:
        since, before = self._first_seen.get(folder, (now, updates))
        if updates > before:
            self._paces[folder] = (now - since) / (updates - before)
        else:
            self._first_seen[folder] = now, updates


def _usual(known: Mapping[Path, float], train: Train, trains: list[Train]) -> float:
    """The mean over the runs of the same arm and data, or over all until one of those is known."""
    alike = [t.folder for t in trains if (t.arm, t.prepared) == (train.arm, train.prepared)]
    return mean([known[folder] for folder in alike if folder in known] or known.values())


def _budgets(trains: list[Train]) -> Iterator[tuple[Train, float]]:
    """The most updates of each run. Runs on the same data are taken to have equal epochs."""
    counted = [t for t in trains if t.flags.get("max-epoch") and t.state != "stale"]
    lengths = {t.prepared: length for t in counted if (length := epoch_updates(t.log))}
    for train in trains:
        epochs = str(train.flags.get("max-epoch"))  # fairseq refuses what is no number
        by_epochs = int(epochs) * lengths.get(train.prepared, 0) if epochs.isdecimal() else 0
        yield train, min(update_budget(train.flags) or math.inf, by_epochs or math.inf)


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
