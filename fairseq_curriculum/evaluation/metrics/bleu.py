"""BLEU (Papineni et al. 2002) as sacreBLEU counts it, self-BLEU and iBLEU (Sun and Zhou 2012).

A row of statistics is sacreBLEU's: the output's length, the closest reference's length, the
matches of each order from 1 to 4, and the output's n-grams of each order.
"""

from collections.abc import Callable
from functools import partial, reduce
from operator import or_

import numpy as np
import sacrebleu
from sacrebleu.metrics.helpers import extract_all_word_ngrams

from fairseq_curriculum.evaluation.metrics.metric import (
    Array,
    Measurement,
    Metric,
    Unavailable,
    ratio,
)
from fairseq_curriculum.evaluation.metrics.texts import NGrams, Texts, Tokenizer, Tokens

_COLUMNS = 10
_ALPHA = 0.8


def bleu(sums: Array, *, order: int = 4, effective: bool = False) -> Array:
    """sacreBLEU's formula with its `exp` smoothing, for a thousand resamples at once.

    With `effective`, as in its sentence BLEU, the orders that an output is too short for are
    left out.
    """
    matches, totals = sums[..., 2 : 2 + order], sums[..., 6 : 6 + order]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    if effective:
        product = np.where(totals > 0, ratio(smoothed, totals), 1).prod(axis=-1)
        precision = product ** (1 / np.maximum((totals > 0).sum(axis=-1), 1))
    else:
        precision = ratio(smoothed, totals).prod(axis=-1) ** (1 / order)
    brevity = np.exp(np.minimum(0, 1 - ratio(sums[..., 1], sums[..., 0])))
    return np.where(matches[..., 0] > 0, 100 * brevity * precision, 0.0)


def ibleu(sums: Array, *, effective: bool = False) -> Array:
    """Rows hold the counts against the references, then those against the source."""
    own = partial(bleu, effective=effective)
    return _ALPHA * own(sums[..., :_COLUMNS]) - (1 - _ALPHA) * own(sums[..., _COLUMNS:])


def _row(output: Tokens, references: list[Tokens], ngrams: NGrams, allowed: NGrams) -> list[int]:
    length = len(output)
    totals = [max(length - order, 0) for order in range(4)]
    matches = totals
    if ngrams is not allowed:
        matches = [0] * 4
        for ngram, count in ngrams.items():
            if limit := allowed.get(ngram):
                matches[len(ngram) - 1] += count if count < limit else limit
    _, closest = min((abs(len(words) - length), len(words)) for words in references)
    return [length, closest, *matches, *totals]


def _counts(texts: Texts) -> Array:
    """Against the references, then against the source.

    sacreBLEU would extract a sentence's n-grams again for each comparison, at twice the cost.
    """
    counts = np.empty((len(texts.outputs), len(texts.sources), 2 * _COLUMNS))
    for index, (source, references, outputs) in enumerate(texts.by_sentence()):
        lines = [" ".join(words) for words in [source, *references, *outputs]]
        distinct = {line: extract_all_word_ngrams(line, 1, 4)[0] for line in set(lines)}
        in_source, *rest = (distinct[line] for line in lines)
        in_references = reduce(or_, rest[: len(references)])
        counts[:, index] = [
            _row(output, references, ngrams, in_references)
            + _row(output, [source], ngrams, in_source)
            for output, ngrams in zip(outputs, rest[len(references) :], strict=True)
        ]
    return counts


def _measured(
    texts: Texts, columns: slice, formula: Callable[..., Array], settings: str
) -> Measurement:
    """Its signature is what sacreBLEU prints for the same settings."""
    counts, case, tok = (
        texts.shared(_counts)[..., columns],
        texts.tokenizer.case,
        texts.tokenizer.tok,
    )
    signature = f"{settings}|{case}|eff:no|{tok}|smooth:exp|version:{sacrebleu.__version__}"
    return Measurement(counts, formula, signature, by_sentence=formula(counts, effective=True))


def _bleu(texts: Texts) -> Measurement:
    return _measured(texts, slice(_COLUMNS), bleu, texts.nrefs)


def _bleu2(texts: Texts) -> Measurement:
    return _measured(texts, slice(_COLUMNS), partial(bleu, order=2), f"order:2|{texts.nrefs}")


def _self_bleu(texts: Texts) -> Measurement:
    return _measured(texts, slice(_COLUMNS, None), bleu, "against:source")


def _ibleu(texts: Texts) -> Measurement:
    return _measured(texts, slice(None), ibleu, f"alpha:{_ALPHA}|{texts.nrefs}")


def _length_ratio(texts: Texts) -> Measurement:
    """As in the brevity penalty: the outputs' words for 100 of the closest references'."""
    lengths, signature = texts.shared(_counts)[..., :2], texts.signature(texts.nrefs)
    return Measurement(lengths, lambda sums: 100 * ratio(sums[..., 0], sums[..., 1]), signature)


def _tokenised_bleu(texts: Texts) -> Measurement:
    """Over the words that the model was trained on, as many papers count it."""
    if not (pipeline := texts.pipeline):
        raise Unavailable("needs a prepared folder's tokeniser (--prepared)")
    sources, references, outputs = texts.raw.edited(lambda line: " ".join(pipeline.tokenize(line)))
    return _bleu(Texts(sources, references, outputs, Tokenizer("none", lowercase=False)))


BLEU4 = Metric("bleu", "BLEU-4", _bleu)
BLEU2 = Metric("bleu2", "BLEU-2", _bleu2)
SELF_BLEU = Metric("self-bleu", "self-BLEU", _self_bleu, descriptive=True)
IBLEU = Metric("ibleu", "iBLEU", _ibleu)
LENGTH_RATIO = Metric(
    "length-ratio", "length ratio", _length_ratio, descriptive=True, default=False
)
TOKENISED_BLEU = Metric(
    "tokenised-bleu", "BLEU-4, tokenised", _tokenised_bleu, default=False, needs="prepared"
)
