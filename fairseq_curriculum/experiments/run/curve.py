"""What a training log says: the dev score at each validation, and the tokens spent to get there."""

import json
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path

_RECORD = re.compile(r"\| (\w+) \| (\{\"epoch\".*\})$")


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


def read_curve(log: Path) -> Curve:
    """A resumed run repeats the updates since its checkpoint, and the later lines stand."""
    batch_tokens: dict[int, float] = {}
    epoch_tokens = 0.0
    valid: dict[int, dict[str, str]] = {}
    for line in log_tail(log, sys.maxsize).splitlines():
        if not (match := _RECORD.search(line)):
            continue
        try:
            record = json.loads(match[2])
        except ValueError:  # cut short by a kill
            continue
        if "valid_num_updates" in record:
            update = int(float(record["valid_num_updates"]))
            valid = {seen: old for seen, old in valid.items() if seen < update} | {update: record}
        elif "wpb" in record:
            batch_tokens[int(float(record["num_updates"]))] = float(record["wpb"])
        elif "train_wpb" in record:
            epoch_tokens = float(record["train_wpb"]) or epoch_tokens
    metric = "bleu" if any("valid_bleu" in record for record in valid.values()) else "loss"
    # fairseq leaves BLEU out where the outputs hold no word at all.
    values = {u: float(record.get(f"valid_{metric}", 0)) for u, record in valid.items()}
    spans = sorted(batch_tokens.items()) or [(0, epoch_tokens)]
    points = [Point(u, _tokens(u, spans), v) for u, v in values.items() if math.isfinite(v)]
    return Curve(metric, points)


def _tokens(update: int, spans: list[tuple[int, float]]) -> int:
    """Each span ends at an update, and gives the mean tokens of a batch since the one before."""
    total, start = 0.0, 0
    for end, mean in [*spans, (update, spans[-1][1])]:
        total += mean * (min(end, update) - start)
        start = min(end, update)
    return round(total)


def log_tail(log: Path, size: int = 4000) -> str:
    if not log.is_file():
        return ""
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - size))
        return stream.read().decode(errors="replace")


def updates_done(log: Path) -> int:
    return last_update(log_tail(log, 20_000))


def last_update(text: str) -> int:
    found = re.findall(r'num_updates": "?([\d.e+]+)"?,', text)
    return int(float(found[-1])) if found else 0


def epoch_updates(log: Path) -> int:
    """The length of an epoch, which fairseq logs as one begins; 0 before that."""
    found = re.findall(r"grouped total_num_itrs = (\d+)", log_tail(log, 1_000_000))
    return int(found[-1]) if found else 0


def precisions(log: Path) -> list[str]:
    return sorted(set(re.findall(r"\| mixed precision: (\w+) ", log_tail(log, sys.maxsize))))
