"""Whether two arms differ, given that both the seeds and the test sentences are samples."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import variance

import numpy as np
from scipy.special import stdtr, stdtrit

from fairseq_curriculum.evaluation import Score

ALPHA = 0.05


@dataclass(frozen=True)
class Difference:
    """An arm's mean score less another's."""

    difference: float
    sentence_p: float
    """By the paired bootstrap alone, which takes these very checkpoints as given."""
    interval: tuple[float, float] | None = None
    """95%, over seeds and sentences. It and the p-values below need two seeds of each arm."""
    p: float | None = None
    adjusted_p: float | None = None
    """After Holm's correction for the other comparisons of its table."""

    @property
    def measurable(self) -> bool:
        return self.adjusted_p is not None and self.adjusted_p < ALPHA


def student_t(t: float, freedom: float) -> tuple[float, float]:
    """The two-sided p-value of `t`, and the value that has a p of ALPHA."""
    return float(2 * stdtr(freedom, -abs(t))), float(stdtrit(freedom, 1 - ALPHA / 2))


def welch(
    ours: Sequence[float], theirs: Sequence[float], sentence_variance: float
) -> tuple[tuple[float, float], float]:
    """Welch's interval and p-value, with the test set's variance added to that of the seeds."""
    difference = float(np.mean(ours) - np.mean(theirs))
    parts = [(variance(runs) / len(runs), len(runs) - 1) for runs in (ours, theirs)]
    total = sentence_variance + sum(part for part, _ in parts)
    if total == 0:
        return (difference, difference), float(difference == 0)
    # Satterthwaite. The bootstrap's variance rests on many sentences, and is taken as known.
    freedom = 1 / max(sum((part / total) ** 2 / count for part, count in parts), 1e-9)
    p, critical = student_t(difference / math.sqrt(total), freedom)
    half = critical * math.sqrt(total)
    return (difference - half, difference + half), p


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    adjusted, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = adjusted[name] = min(1.0, max(highest, (len(p_values) - rank) * p_values[name]))
    return adjusted


def compare(arms: Mapping[str, Score], other: Score) -> dict[str, Difference]:
    """Each arm against `other`, as one family of comparisons."""
    found = {}
    for name, score in arms.items():
        paired = score.versus(other)
        found[name] = Difference(paired.difference, paired.p_value)
        if min(len(score.runs), len(other.runs)) > 1:
            spread = float(np.var(score.resampled - other.resampled))
            interval, p = welch(score.runs, other.runs, spread)
            found[name] = replace(found[name], interval=interval, p=p)
    adjusted = holm({name: d.p for name, d in found.items() if d.p is not None})
    return {name: replace(d, adjusted_p=adjusted.get(name)) for name, d in found.items()}
