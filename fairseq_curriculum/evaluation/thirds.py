"""Figure 1 of Kadotani et al. (2021): BLEU in the easy, medium and difficult thirds."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.curriculum.difficulty import edit_distance, rarity
from fairseq_curriculum.evaluation.metrics.metric import Measurement
from fairseq_curriculum.evaluation.metrics.texts import Texts
from fairseq_curriculum.evaluation.significance import Bootstrap, Score

LEVELS = ("easy", "medium", "difficult")


@dataclass(frozen=True)
class Third:
    """A third of the test set by one difficulty."""

    level: str
    lowest: float
    highest: float
    sentences: NDArray[np.intp] = field(repr=False, compare=False)
    """Their places in the test set, from 0."""
    bleu: dict[str, Score]
    """By system. `versus_baseline` holds the change that the figure shows."""


def difficulties(texts: Texts, training: Counter[str] | None) -> dict[str, list[float]]:
    """Each test sentence's difficulties; rarity only given the training sources' word counts."""
    values: dict[str, list[float]] = {"length": [len(words) for words in texts.sources]}
    if training:
        total = training.total()
        # A word that training never saw is as rare as one that it saw once.
        values["rarity"] = [
            rarity([math.log(total / (training[word] or 1)) for word in words])
            for words in texts.sources
        ]
    values["edit-distance"] = [
        edit_distance(source, references[0])
        for source, references in zip(texts.sources, texts.references, strict=True)
    ]
    return values


def split_in_thirds(
    values: list[float], bleu: Measurement, systems: Mapping[str, slice], bootstrap: Bootstrap
) -> list[Third]:
    """Thirds of equal size, to within a sentence; ties keep the test set's order."""
    thirds = []
    parts = np.array_split(np.argsort(values, kind="stable"), len(LEVELS))
    for level, part in zip(LEVELS, parts, strict=True):
        sentences = np.sort(part)
        within = replace(bleu, statistics=bleu.statistics[:, sentences])
        scores = bootstrap.scores({"bleu": within}, systems)
        by_system = {system: scores[system]["bleu"] for system in systems}
        thirds.append(Third(level, values[part[0]], values[part[-1]], sentences, by_system))
    return thirds
