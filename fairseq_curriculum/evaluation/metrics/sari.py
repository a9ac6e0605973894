"""SARI (Xu et al. 2016): how well an output adds, keeps and deletes the source's n-grams.

This is the variant that papers report through EASSE: the counts are summed over the corpus, the
text is lower-cased, and deletion is scored by F1 like the other two. A row of statistics holds,
for each order from 1 to 4 and each operation, what is right, what was done and what was wanted.
"""

from collections import Counter

import numpy as np

from fairseq_curriculum.evaluation.metrics.metric import Array, Measurement, Metric, ratio
from fairseq_curriculum.evaluation.metrics.texts import VERSION, NGrams, Texts, Tokens, ngrams

_ORDERS = range(1, 5)


def sari(sums: Array) -> Array:
    """The mean F1 of the three operations at the four orders."""
    right, done, wanted = sums[..., 0::3], sums[..., 1::3], sums[..., 2::3]
    return np.asarray(100 * ratio(2 * right, done + wanted).mean(axis=-1))


def _operations(source: NGrams, output: NGrams, references: NGrams, count: int) -> list[float]:
    """`references` is the sum of `count` references' n-grams.

    Adding an n-gram is right if any reference does so. Keeping or deleting one is right by the
    share of the references that do so.
    """
    added, to_add = output.keys() - source.keys(), references.keys() - source.keys()
    kept = to_keep = rightly_kept = rightly_deleted = 0.0
    for ngram, times in source.items():
        own, theirs = min(output[ngram], times), min(references[ngram] / count, times)
        kept += own
        to_keep += theirs
        rightly_kept += min(own, theirs)
        rightly_deleted += times - max(own, theirs)
    return [
        *(len(added & to_add), len(added), len(to_add)),
        *(rightly_kept, kept, to_keep),
        *(rightly_deleted, source.total() - kept, source.total() - to_keep),
    ]


def _uncased(words: Tokens, order: int) -> NGrams:
    return ngrams([word.lower() for word in words], order)


def _measure(texts: Texts) -> Measurement:
    counts = np.empty((len(texts.outputs), len(texts.sources), len(_ORDERS), 9))
    for index, (source, references, outputs) in enumerate(texts.by_sentence()):
        for order in _ORDERS:
            in_source = _uncased(source, order)
            in_references = Counter(g for r in references for g in _uncased(r, order).elements())
            counts[:, index, order - 1] = [
                _operations(in_source, _uncased(output, order), in_references, len(references))
                for output in outputs
            ]
    signature = f"{texts.nrefs}|level:corpus|delete:f1|case:lc|{texts.tokenizer.tok}|{VERSION}"
    return Measurement(counts.reshape(*counts.shape[:2], -1), sari, signature)


SARI = Metric("sari", "SARI", _measure, default=False, judges_edits=True)
