"""Whether two arms differ, given that both the seeds and the test sentences are samples."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import variance

import numpy as np
from scipy.special import stdtr, stdtrit

from fairseq_curriculum.evaluation import Score

ALPHA, POWER = 0.05, 0.8


@dataclass(frozen=True)
class Difference:
    """An arm's mean score less another's."""

    difference: float
    sentence_p: float | None
    """By the paired bootstrap alone, which takes these very checkpoints as given."""
    interval: tuple[float, float] | None = None
    """95%, over seeds and sentences. It and the p-values below need two seeds of each arm."""
    p: float | None = None
    adjusted_p: float | None = None
    """After Holm's correction for the other comparisons of its table, unless it is `primary`."""
    detectable: float | None = None
    """The least true difference that would have been found with the probability POWER."""
    primary: bool = False

    @property
    def measurable(self) -> bool:
        return self.adjusted_p is not None and self.adjusted_p < ALPHA


def student_t(t: float, freedom: float) -> tuple[float, float]:
    """The two-sided p-value of `t`, and the value that has a p of ALPHA."""
    return float(2 * stdtr(freedom, -abs(t))), float(stdtrit(freedom, 1 - ALPHA / 2))


def _standard_error(
    ours: Sequence[float], theirs: Sequence[float], sentence_variance: float, grain: float
) -> tuple[float, float]:
    """Of the difference in means, with its degrees of freedom.

    Values that were rounded to steps of `grain` may tie, yet each could lie anywhere in its step.
    """
    least = grain**2 / 12
    parts = [(max(variance(runs), least) / len(runs), len(runs) - 1) for runs in (ours, theirs)]
    if not (total := sentence_variance + sum(part for part, _ in parts)):
        return 0.0, 1.0
    # Satterthwaite. The bootstrap's variance rests on many sentences, and is taken as known.
    freedom = 1 / max(sum((part / total) ** 2 / count for part, count in parts), 1e-9)
    return math.sqrt(total), freedom


def welch(
    ours: Sequence[float], theirs: Sequence[float], sentence_variance: float, grain: float = 0
) -> tuple[tuple[float, float], float]:
    """Welch's interval and p-value, with the test set's variance added to that of the seeds."""
    difference = float(np.mean(ours) - np.mean(theirs))
    error, freedom = _standard_error(ours, theirs, sentence_variance, grain)
    if not error:
        return (difference, difference), float(difference == 0)
    p, critical = student_t(difference / error, freedom)
    return (difference - critical * error, difference + critical * error), p


def detectable(
    ours: Sequence[float],
    theirs: Sequence[float],
    sentence_variance: float,
    alpha: float,
    grain: float = 0,
) -> float:
    """The minimum detectable effect of Bloom (1995), for a two-sided test at the level `alpha`."""
    error, freedom = _standard_error(ours, theirs, sentence_variance, grain)
    return error * float(stdtrit(freedom, 1 - alpha / 2) + stdtrit(freedom, POWER))


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    adjusted, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = adjusted[name] = min(1.0, max(highest, (len(p_values) - rank) * p_values[name]))
    return adjusted


def compare(arms: Mapping[str, Score], other: Score, primary: str = "") -> dict[str, Difference]:
    """Each arm against `other`, as one family of comparisons."""
    spreads = {name: float(np.var(s.resampled - other.resampled)) for name, s in arms.items()}
    found = compare_runs({n: score.runs for n, score in arms.items()}, other.runs, primary, spreads)
    paired = {name: score.versus(other) for name, score in arms.items()}
    return {
        name: replace(change, difference=paired[name].difference, sentence_p=paired[name].p_value)
        for name, change in found.items()
    }


def compare_runs(
    arms: Mapping[str, Sequence[float]],
    other: Sequence[float],
    primary: str = "",
    sentence_variances: Mapping[str, float] | None = None,
    grain: float = 0,
) -> dict[str, Difference]:
    """The `primary` arm is spared the correction, and still counts in that of the others."""
    spreads = sentence_variances or dict.fromkeys(arms, 0.0)
    tests = {
        name: welch(runs, other, spreads[name], grain)
        for name, runs in arms.items()
        if min(len(runs), len(other)) > 1
    }
    adjusted, found = holm({name: p for name, (_, p) in tests.items()}), {}
    for name, runs in arms.items():
        change = Difference(float(np.mean(runs) - np.mean(other)), None, primary=name == primary)
        if name in tests:
            interval, p = tests[name]
            alpha = ALPHA if change.primary else ALPHA / len(tests)
            change = replace(
                change,
                interval=interval,
                p=p,
                adjusted_p=p if change.primary else adjusted[name],
                detectable=detectable(runs, other, spreads[name], alpha, grain),
            )
        found[name] = change
    return found
