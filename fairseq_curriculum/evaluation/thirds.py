"""Figure 1 of Kadotani et al. (2021): BLEU in the easy, medium and difficult thirds."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.curriculum.difficulty import edit_distance, rarity
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.sentences import Lines
from fairseq_curriculum.evaluation.metrics.bleu import BLEU4
from fairseq_curriculum.evaluation.metrics.texts import Texts
from fairseq_curriculum.evaluation.significance import Bootstrap, Score
from fairseq_curriculum.text.symbols import without_tag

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


def difficulties(texts: Texts, training: Lines | None) -> dict[str, list[float]]:
    """Each test sentence's difficulties; rarity only given the training sources."""
    if len(texts.sources) < len(LEVELS):
        raise UserError(f"thirds need at least 3 sentences, but there are {len(texts.sources)}")
    values: dict[str, list[float]] = {"length": [len(words) for words in texts.sources]}
    if training:
        counts = Counter(w for line in training.lines for w in texts.tokenizer(without_tag(line)))
        if not counts:
            raise UserError(f"{training.name} holds no words; give the training data's sources")
        total = counts.total()
        # A word that training never saw is as rare as one that it saw once.
        values["rarity"] = [
            rarity([math.log(total / (counts[word] or 1)) for word in words])
            for words in texts.sources
        ]
    values["edit-distance"] = [edit_distance(s, group[0]) for s, group, _ in texts.by_sentence()]
    return values


def split_in_thirds(
    values: list[float], texts: Texts, systems: Mapping[str, slice], bootstrap: Bootstrap
) -> list[Third]:
    """Thirds of equal size, to within a sentence; ties keep the test set's order."""
    thirds, bleu = [], BLEU4.measure(texts)
    parts = np.array_split(np.argsort(values, kind="stable"), len(LEVELS))
    for level, part in zip(LEVELS, parts, strict=True):
        sentences = np.sort(part)
        within = replace(bleu, statistics=bleu.statistics[:, sentences])
        scores = bootstrap.scores({"bleu": within}, systems)
        by_system = {system: scores[system]["bleu"] for system in systems}
        thirds.append(Third(level, values[part[0]], values[part[-1]], sentences, by_system))
    return thirds
