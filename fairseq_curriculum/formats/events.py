"""events.jsonl: what a training run reports, beside its checkpoints. docs/formats.md lists it."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import writing

EVENTS_FILE, VERSION = "events.jsonl", 1
TRAINING = 2
"""Raise it whenever the same flags come to train another model. Studies compare only like runs."""

Event = dict[str, Any]


def append_event(folder: Path, event: Event) -> None:
    """A new start begins a new line, lest one that a kill cut short spoil it."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / EVENTS_FILE
    with writing(path), path.open("a", encoding="utf-8") as stream:
        print("\n" if event["event"] == "started" else "", json.dumps(event), sep="", file=stream)


def read_events(folder: Path) -> Iterator[Event]:
    path = folder / EVENTS_FILE
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError):
            if (event := json.loads(line)).get("version", VERSION) > VERSION:
                raise UserError(f"a newer release wrote {path}; upgrade fairseq-curriculum")
            yield event


@dataclass(frozen=True)
class Point:
    update: int
    tokens: int
    """Target tokens trained on so far."""
    value: float


@dataclass(frozen=True)
class Curve:
    metric: str
    """bleu where validation computed it, or else loss, in bits a token."""
    points: list[Point]

    def merit(self, value: float) -> float:
        """Higher is better, and 0 is worst: BLEU, or the likelihood of a token, 2^-loss."""
        return value if self.metric == "bleu" else math.pow(2, -value)

    @property
    def best(self) -> Point:
        return max(self.points, key=lambda point: self.merit(point.value))

    def first_at(self, merit: float) -> Point | None:
        return next((point for point in self.points if self.merit(point.value) >= merit), None)

    def competence_steps(self, share: float) -> int:
        """T in section 4.2 of Kadotani et al. (2021): the first update within `share` of best."""
        return (self.first_at(share * self.merit(self.best.value)) or self.best).update


@dataclass
class History:
    """A run's events, added up. A resumed run repeats updates, and the later events stand."""

    update: int = 0
    seconds: float = 0
    """Of training, by the clock that a checkpoint keeps."""
    epoch_updates: int = 0
    validations: dict[int, Event] = field(default_factory=dict)
    precisions: set[str] = field(default_factory=set)
    trainings: set[int] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    ending: str = ""
    """ended or diverged, or empty while it runs and after any other failure."""

    @classmethod
    def of(cls, events: Iterable[Event]) -> Self:
        run = cls()
        for event in events:
            run.update = event.get("update", run.update)
            run.seconds = event.get("seconds", run.seconds)
            match event["event"]:
                case "started":
                    run.ending, run.epoch_updates = "", event["epoch_updates"]
                    run.precisions.add(event["precision"])
                    run.trainings |= {event["training"]} if "training" in event else set()
                    run.validations = {u: e for u, e in run.validations.items() if u <= run.update}
                case "validated":
                    run.validations[run.update] = event
                case "warning":
                    run.warnings.append(event["message"])
                case "ended" | "diverged":
                    run.ending = event["event"]
        return run

    @property
    def curve(self) -> Curve:
        events = self.validations.values()
        metric = "bleu" if any("bleu" in event for event in events) else "loss"
        points = [Point(event["update"], event["tokens"], event.get(metric, 0)) for event in events]
        return Curve(metric, [point for point in points if math.isfinite(point.value)])
