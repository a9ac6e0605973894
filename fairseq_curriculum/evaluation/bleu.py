"""BLEU (Papineni et al. 2002) from sacreBLEU's counts, self-BLEU and iBLEU (Sun and Zhou 2012).

A row of statistics is sacreBLEU's: the output's length, the closest reference's length, the
matches of each order from 1 to 4, and the output's n-grams of each order.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from fairseq_curriculum.evaluation.metrics import Array, Measurement, Tokens, ratio
from fairseq_curriculum.evaluation.texts import Texts

_COLUMNS = 10
_ALPHA = 0.8


def bleu(sums: Array, *, order: int = 4) -> Array:
    """sacreBLEU's formula with its `exp` smoothing, for a thousand resamples at once."""
    matches, totals = sums[..., 2 : 2 + order], sums[..., 6 : 6 + order]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    precision = ratio(smoothed, totals).prod(axis=-1) ** (1 / order)
    brevity = np.exp(np.minimum(0, 1 - ratio(sums[..., 1], sums[..., 0])))
    return np.where(matches[..., 0] > 0, 100 * brevity * precision, 0.0)


def ibleu(sums: Array) -> Array:
    """Rows hold the counts against the references, then those against the source."""
    return _ALPHA * bleu(sums[..., :_COLUMNS]) - (1 - _ALPHA) * bleu(sums[..., _COLUMNS:])


def _counts(outputs: Sequence[Sequence[Tokens]], references: Iterable[Sequence[Tokens]]) -> Array:
    # These two methods are how sacreBLEU's own paired test gets per-sentence statistics.
    # Called sentence by sentence, they keep no n-gram longer than it is needed.
    counter = BLEU(tokenize="none")
    counts = np.empty((len(outputs), len(outputs[0]), _COLUMNS))
    for index, group in enumerate(references):
        lines = [" ".join(words) for words in group]
        wanted = counter._extract_reference_info(lines)
        seen: dict[str, list[int]] = {}
        for run, output in enumerate(outputs):
            if (line := " ".join(output[index])) not in seen:
                seen[line] = counter._compute_segment_statistics(line, wanted)
            counts[run, index] = seen[line]
    return counts


def measure_bleu(texts: Texts, names: Collection[str]) -> dict[str, Measurement]:
    found = {}
    signature = texts.bleu_signature(texts.nrefs)
    if {"bleu", "bleu2", "ibleu"} & set(names):
        counts = _counts(texts.outputs, texts.references)
        found["bleu"] = Measurement(counts, bleu, signature)
        found["bleu2"] = Measurement(counts, partial(bleu, order=2), f"order:2|{signature}")
    if {"self-bleu", "ibleu"} & set(names):
        counts = _counts(texts.outputs, ([source] for source in texts.sources))
        found["self-bleu"] = Measurement(counts, bleu, texts.bleu_signature("against:source"))
    if "ibleu" in names:
        both = np.concatenate([found["bleu"].statistics, found["self-bleu"].statistics], axis=-1)
        found["ibleu"] = Measurement(both, ibleu, f"alpha:{_ALPHA}|{signature}")
    return found
