"""GLEU for grammar correction (Napoles et al. 2015, as revised in 2016).

It is BLEU against one reference, less the n-grams that the output shares with the source where
that reference has none of them. The score is the mean over draws of one reference a sentence.

A row of statistics holds the output's length, a reference's length, the net matches of each order
from 1 to 4, and the output's n-grams of each order.
"""

import random

import numpy as np

from fairseq_curriculum.evaluation.inputs.artefacts import tokenised_share
from fairseq_curriculum.evaluation.metrics.metric import Array, Measurement, Metric, ratio
from fairseq_curriculum.evaluation.metrics.texts import Texts, Tokenizer, Tokens, ngrams

_ORDERS = range(1, 5)
# As in the JFLEG corpus's script, whose draws these then are.
_DRAWS, _SEED_STEP = 500, 101


def gleu(sums: Array) -> Array:
    precision = ratio(sums[..., 2:6], sums[..., 6:10]).prod(axis=-1) ** (1 / len(_ORDERS))
    brevity = np.exp(np.minimum(0, 1 - ratio(sums[..., 1], sums[..., 0])))
    return np.asarray(100 * brevity * precision)


def _rows(source: Tokens, references: list[Tokens], outputs: tuple[Tokens, ...]) -> Array:
    """(references, runs, columns)"""
    rows = np.empty((len(references), len(outputs), 2 + 2 * len(_ORDERS)))
    rows[..., 0] = [len(output) for output in outputs]
    rows[..., 1] = [[len(reference)] for reference in references]
    for order in _ORDERS:
        in_source, in_outputs = ngrams(source, order), [ngrams(o, order) for o in outputs]
        rows[..., 5 + order] = [found.total() for found in in_outputs]
        for number, reference in enumerate(references):
            right = ngrams(reference, order)
            wrong = in_source.keys() - right.keys()
            for run, found in enumerate(in_outputs):
                uncorrected = sum(min(found[ngram], in_source[ngram]) for ngram in wrong)
                rows[number, run, 1 + order] = max((found & right).total() - uncorrected, 0)
    return rows


def _mean_over_draws(by_sentence: list[Array]) -> Array:
    """Each run's score."""
    rows, counts = np.concatenate(by_sentence), [len(rows) for rows in by_sentence]
    starts = np.cumsum([0, *counts[:-1]])
    scores = []
    for draw in range(_DRAWS if max(counts) > 1 else 1):
        chosen = list(map(random.Random(_SEED_STEP * draw).randrange, counts))
        scores.append(gleu(rows[starts + chosen].sum(axis=0)))
    return np.asarray(np.mean(scores, axis=0))


def _as_published(texts: Texts) -> Texts:
    """Corpora of corrections come tokenised, and 13a would split some of their words again."""
    if texts.options.tokenize or tokenised_share([g[0] for g in texts.raw.references]) <= 0.5:
        return texts
    return Texts(*texts.raw, Tokenizer("none", lowercase=texts.tokenizer.lowercase))


def _measure(texts: Texts) -> Measurement:
    texts = _as_published(texts)
    by_sentence = [_rows(*sentence) for sentence in texts.by_sentence()]
    # For a single sentence, the script counts every zero as one.
    alone = [gleu(np.maximum(rows, 1)).mean(axis=0) * (rows[0, :, 0] > 0) for rows in by_sentence]
    return Measurement(
        # Resampling every draw would cost 500 times as much, so the bootstrap takes the counts
        # that a draw has on average.
        np.stack([rows.mean(axis=0) for rows in by_sentence], axis=1),
        gleu,
        texts.signature(texts.nrefs, f"draws:{_DRAWS}"),
        exact=_mean_over_draws(by_sentence),
        by_sentence=np.stack(alone, axis=1),
    )


GLEU = Metric("gleu", "GLEU", _measure, default=False, judges_edits=True)
