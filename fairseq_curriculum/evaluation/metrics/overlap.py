"""Sentence-level word overlap: ROUGE-L with the references, PINC and copies with the source."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fairseq_curriculum.evaluation.metrics.metric import Array, Measurement, Metric, sentence_mean
from fairseq_curriculum.evaluation.metrics.texts import Texts, Tokens

_COCO_BETA = 1.2
_PINC_ORDER = 4


def lcs_length(first: Tokens, second: Tokens) -> int:
    """The longest common subsequence, with a row of the table in one integer (Hyyrö 2004)."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = full = (1 << len(first)) - 1
    for word in second:
        if matched := row & places.get(word, 0):
            row = ((row + matched) | (row - matched)) & full
    return len(first) - row.bit_count()


def f_measure(precision: float, recall: float, *, beta: float = 1.0) -> float:
    if not precision or not recall:
        return 0.0
    return (1 + beta**2) * precision * recall / (recall + beta**2 * precision)


def rouge_l(output: Tokens, references: list[Tokens]) -> tuple[float, float]:
    """Lin (2004) in two variants: the best reference's F1, and the COCO caption scorer's F."""
    common = [lcs_length(output, reference) for reference in references]
    precisions = [length / (len(output) or 1) for length in common]
    recalls = [n / (len(words) or 1) for n, words in zip(common, references, strict=True)]
    return (
        max(map(f_measure, precisions, recalls)),
        f_measure(max(precisions), max(recalls), beta=_COCO_BETA),
    )


def pinc(output: Tokens, source: Tokens) -> float:
    """Chen and Dolan (2011): the share of new n-grams, over the orders that the output has."""
    if not output or output == source:
        return 0.0
    orders = min(len(output), _PINC_ORDER)
    shifted = [[words[start:] for start in range(orders)] for words in (output, source)]
    total = 0.0
    for order in range(1, orders + 1):
        ngrams = set(zip(*shifted[0][:order], strict=False))
        total += len(ngrams.difference(zip(*shifted[1][:order], strict=False))) / len(ngrams)
    return total / orders


def _rouge_values(texts: Texts) -> Array:
    return np.array([list(map(rouge_l, run, texts.references)) for run in texts.outputs])


def _rouge(variant: int, settings: str, texts: Texts) -> Measurement:
    values = texts.shared(_rouge_values)[..., variant]
    return sentence_mean(values, texts.signature(texts.nrefs, settings))


def _to_source(
    compare: Callable[[Tokens, Tokens], float], settings: str, texts: Texts
) -> Measurement:
    values = np.array([list(map(compare, run, texts.sources)) for run in texts.outputs], np.float64)
    return sentence_mean(values, texts.signature(settings))


ROUGE_L = Metric("rouge-l", "ROUGE-L", partial(_rouge, 0, "beta:1|best:f"))
ROUGE_L_COCO = Metric(
    "rouge-l-coco", "ROUGE-L-coco", partial(_rouge, 1, f"beta:{_COCO_BETA}|best:p,r")
)
PINC = Metric(
    "pinc",
    "PINC",
    partial(_to_source, pinc, f"against:source|order:{_PINC_ORDER}"),
    descriptive=True,
)
COPY_RATE = Metric(
    "copy-rate", "copy rate", partial(_to_source, list.__eq__, "against:source"), descriptive=True
)
