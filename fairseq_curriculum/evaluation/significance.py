"""Intervals and the paired bootstrap (Koehn 2004), from per-sentence statistics."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fairseq_curriculum.evaluation.metrics.metric import Array, Measurement

# sacreBLEU's defaults
RESAMPLES, SEED = 1000, 12345

_BLOCK_DRAWS = 2**19
_MANY = 100  # sentences, from which an interval would be widened by under 2%


@dataclass(frozen=True)
class Comparison:
    """A system's score less the baseline's."""

    difference: float
    interval: tuple[float, float]
    p_value: float

    @property
    def significant(self) -> bool:
        """Whether the 95% interval excludes zero, as it does where `p_value < 0.05`."""
        return self.interval[0] > 0 or self.interval[1] < 0


@dataclass(frozen=True)
class Score:
    """One metric of one system, out of 100. For several runs it is the mean of their scores."""

    score: float
    signature: str
    interval: tuple[float, float]
    runs: tuple[float, ...]
    versus_baseline: Comparison | None
    """None for the baseline itself."""
    statistics: Array = field(repr=False, compare=False)
    """(runs, sentences, columns)"""
    resampled: Array = field(repr=False, compare=False)
    """The score on each resample. All systems and metrics of a report share their resamples."""

    def versus(self, other: "Score") -> Comparison:
        """The paired bootstrap against any other system of the same report."""
        difference, resampled = self.score - other.score, self.resampled - other.resampled
        is_same = np.isclose(self.statistics.mean(axis=0), other.statistics.mean(axis=0))
        differing = int((~is_same.all(axis=1)).sum())
        if 1 < differing < _MANY:
            resampled = difference + (resampled - difference) * _widening(differing)
        # Two-sided, and so in step with the interval. sacreBLEU's p is in effect one-sided.
        tail = min(int((resampled <= 0).sum()), int((resampled >= 0).sum()))
        p_value = min(1.0, (2 * tail + 1) / (len(resampled) + 1))
        by_luck = min(1.0, 2 * 0.5**differing)  # that they all fall on one side
        low, high = _interval(resampled)
        interval = (min(low, 0.0), max(high, 0.0)) if by_luck >= 0.05 else (low, high)
        return Comparison(difference, interval, max(p_value, by_luck))


def _widening(count: int) -> float:
    """A bootstrap is too sure of a small sample. This gives it the width of Student's interval."""
    from scipy.special import ndtri, stdtrit  # slow to import

    return float(stdtrit(count - 1, 0.975) / ndtri(0.975) * (count / (count - 1)) ** 0.5)


def _interval(resampled: Array) -> tuple[float, float]:
    ordered, tail = np.sort(resampled), len(resampled) // 40
    return float(ordered[tail]), float(ordered[-1 - tail])


@dataclass(frozen=True)
class Bootstrap:
    """Draws the same resamples as sacreBLEU does from the same seed."""

    resamples: int
    seed: int

    def scores(
        self, measurements: Mapping[str, Measurement], systems: Mapping[str, slice]
    ) -> dict[str, dict[str, Score]]:
        """By system, then by metric. A system is a slice of the runs; the first is the baseline."""
        resampled = self._resample(measurements)
        found: dict[str, dict[str, Score]] = {system: {} for system in systems}
        for name, measurement in measurements.items():
            of_runs = measurement.formula(measurement.statistics.sum(axis=1))
            if measurement.exact is not None:
                resampled[name] += (measurement.exact - of_runs)[:, None]
                of_runs = measurement.exact
            baseline: Score | None = None
            for system, runs in systems.items():
                samples = resampled[name][runs].mean(axis=0)
                own = Score(
                    score=float(of_runs[runs].mean()),
                    signature=measurement.signature,
                    interval=_interval(samples),
                    runs=tuple(of_runs[runs].tolist()),
                    versus_baseline=None,
                    statistics=measurement.statistics[runs],
                    resampled=samples,
                )
                if baseline:
                    own = replace(own, versus_baseline=own.versus(baseline))
                found[system][name], baseline = own, baseline or own
        return found

    def _resample(self, measurements: Mapping[str, Measurement]) -> dict[str, Array]:
        """Each metric's scores as (runs, resamples)."""
        count = next(iter(measurements.values())).statistics.shape[1]
        generator = np.random.default_rng(self.seed)
        block = max(16, _BLOCK_DRAWS // count)
        scores: dict[str, list[Array]] = {name: [] for name in measurements}
        for start in range(0, self.resamples, block):
            # How often each sentence was drawn: a resample's sums are then one matrix product.
            draws = generator.integers(count, size=(min(block, self.resamples - start), count))
            weights = np.array([np.bincount(row, minlength=count) for row in draws], np.float64)
            for name, measurement in measurements.items():
                scores[name].append(measurement.formula(weights @ measurement.statistics))
        return {name: np.concatenate(blocks, axis=1) for name, blocks in scores.items()}
