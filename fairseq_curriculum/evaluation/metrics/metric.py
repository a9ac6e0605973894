"""The form that all metrics share: statistics for each sentence, which add up."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.evaluation.metrics.texts import Texts

if TYPE_CHECKING:
    from fairseq_curriculum.evaluation.options import ScoreOptions

Array = NDArray[np.float64]

# The system that every report holds: the source itself.
COPY = "copy"


@dataclass(frozen=True)
class Truncation:
    """Of the distinct `texts` that a model read, `cut` had more tokens than its `limit`."""

    cut: int
    texts: int
    limit: int


@dataclass(frozen=True)
class Measurement:
    """One metric on every run. The score of any set of sentences follows from their rows' sum."""

    statistics: Array
    """(runs, sentences, columns)"""
    formula: Callable[[Array], Array]
    """From summed rows, (..., columns), to scores out of 100, (...)."""
    signature: str
    unknown_words: Callable[[slice], tuple[float, float]] | None = None
    """The percentage of words without a vector, in some of the runs and in the references."""
    _: KW_ONLY
    exact: Array | None = None
    """(runs,): the scores, where `formula` only comes close. The resamples are centred on them."""
    by_sentence: Array | None = None
    """(runs, sentences), out of 100, where `formula` does not suit a single sentence."""
    truncation: Truncation | None = None
    remark: str | None = None
    """What the column means, where its heading cannot say."""

    def each_sentence(self) -> Array:
        return self.formula(self.statistics) if self.by_sentence is None else self.by_sentence


@dataclass(frozen=True)
class Metric:
    name: str
    heading: str
    measure: Callable[[Texts], Measurement]
    """Raises `Unavailable` if something that it needs is missing."""
    _: KW_ONLY
    descriptive: bool = False
    """Higher is not better in itself, so the report does not say who beats copying on it."""
    lower_is_better: bool = False
    beside: str | None = None
    """A copy is perfect on it, so the report adds this measure of change."""
    judges_edits: bool = False
    """It charges for what is wrongly left unchanged, so its verdict on copying comes first."""
    default: bool = True
    needs: Literal["java", "vectors", "prepared"] | None = None
    judge: Callable[["ScoreOptions"], object] | None = None
    """Opens its pretrained model before any slow work. `measure` takes it from `Texts.judges`,
    so that its memory is free for the next."""


class Unavailable(Exception):
    """A metric's optional part is missing or broken. The message names the fix."""


def sentence_mean(values: Array, signature: str) -> Measurement:
    """The metric that averages `values`, (runs, sentences), each out of 1."""
    statistics = np.stack([values, np.ones_like(values)], axis=-1)
    return Measurement(statistics, lambda sums: 100 * sums[..., 0] / sums[..., 1], signature)


def ratio(numerator: Array, denominator: Array) -> Array:
    """Zero where the denominator is."""
    return numerator / np.where(denominator == 0, np.inf, denominator)
