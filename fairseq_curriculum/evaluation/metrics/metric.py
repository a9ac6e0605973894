"""The metrics' names, and the form that all of them share: statistics that add up."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.errors import UserError

Array = NDArray[np.float64]
Tokens = list[str]

# The system that every report holds: the source itself.
COPY = "copy"

# Name -> its heading in tables.
METRICS = {
    "bleu": "BLEU-4",
    "bleu2": "BLEU-2",
    "meteor": "METEOR",
    "rouge-l": "ROUGE-L",
    "rouge-l-coco": "ROUGE-L-coco",
    "eacs": "EACS",
    "gms": "GMS",
    "self-bleu": "self-BLEU",
    "ibleu": "iBLEU",
    "pinc": "PINC",
    "copy-rate": "copy rate",
}
# These describe how far an output is from its source; neither direction is better in itself.
DESCRIPTIVE = ("self-bleu", "pinc", "copy-rate")


@dataclass(frozen=True)
class Measurement:
    """One metric on every run. The score of any set of sentences follows from their rows' sum."""

    statistics: Array
    """(runs, sentences, columns)"""
    formula: Callable[[Array], Array]
    """From summed rows, (..., columns), to scores out of 100, (...)."""
    signature: str


class Unavailable(Exception):
    """A metric's optional part is missing or broken. The message names the fix."""


def sentence_mean(values: Array, signature: str) -> Measurement:
    """The metric that averages `values`, (runs, sentences), each out of 1."""
    statistics = np.stack([values, np.ones_like(values)], axis=-1)
    return Measurement(statistics, lambda sums: 100 * sums[..., 0] / sums[..., 1], signature)


def ratio(numerator: Array, denominator: Array) -> Array:
    """Zero where the denominator is."""
    return numerator / np.where(denominator == 0, np.inf, denominator)


def choose(names: Iterable[str] | None) -> list[str]:
    """The named metrics, each once; all of them for None."""
    if names is None:
        return list(METRICS)
    names = names.split(",") if isinstance(names, str) else names
    chosen = list(dict.fromkeys(name.strip().lower() for name in names if name.strip()))
    if not chosen or not set(chosen) <= set(METRICS):
        unknown = ", ".join(repr(name) for name in chosen if name not in METRICS) or "''"
        raise UserError(f"no metric is named {unknown}; choose from {', '.join(METRICS)}")
    return chosen
