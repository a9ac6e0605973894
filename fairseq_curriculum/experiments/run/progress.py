"""How far a study is, and how long the rest should take at the pace so far."""

import math
import time
from collections.abc import Iterator
from datetime import timedelta
from statistics import mean

from fairseq_curriculum.experiments.recipe.flags import update_budget
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.curve import epoch_updates, updates_done
from fairseq_curriculum.experiments.run.steps import Train


class Progress:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._origin: tuple[float, int] | None = None

    def line(self, steps: list[Step], *, running: int) -> str:
        now = time.monotonic()
        done = {step.folder for step in steps if step.done}
        trains = [step for step in steps if isinstance(step, Train)]
        updates = {t.folder: 0 if t.state == "stale" else updates_done(t.log) for t in trains}
        total = sum(updates.values())
        if self._origin is None or total <= self._origin[1]:
            self._origin = (now, total)  # the pace counts neither reused work nor start-up

        # A run that ends by patience is taken to be as long as those that have ended.
        ended = [count for folder, count in updates.items() if folder in done]
        left = 0.0
        for train, budget in _budgets([train for train in trains if train.folder not in done]):
            early = ended and (train.flags.get("patience") or train.flags.get("max-epoch"))
            left += max(0, (min(budget, mean(ended)) if early else budget) - updates[train.folder])

        since, before = self._origin
        line = f"{len(done)} of {len(steps)} steps done, {running} running, {total:,} updates"
        line += f", {clock(now - self._start)} elapsed"
        if left == math.inf:
            return f"{line}; time left is unknown until a run stops"
        if left and total > before:
            return (
                f"{line}; about {clock(left * (now - since) / (total - before))} of training left"
            )
        return line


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
