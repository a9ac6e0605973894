"""chrF (Popović 2015), counted by sacreBLEU.

A row of statistics holds, for each order of character n-grams from 1 to 6, the output's n-grams,
the best reference's, and their matches.
"""

import numpy as np
import sacrebleu

from fairseq_curriculum.evaluation.metrics.metric import Array, Measurement, Metric, ratio
from fairseq_curriculum.evaluation.metrics.texts import Texts


def chrf(sums: Array) -> Array:
    """F2 of the mean precision and the mean recall, over the orders that both sides have."""
    output, reference, matches = sums[..., 0::3], sums[..., 1::3], sums[..., 2::3]
    orders = ((output > 0) & (reference > 0)).sum(axis=-1)
    precision = ratio(ratio(matches, output).sum(axis=-1), orders)
    recall = ratio(ratio(matches, reference).sum(axis=-1), orders)
    weight = sacrebleu.CHRF.BETA**2
    return 100 * ratio((1 + weight) * precision * recall, weight * precision + recall)


def _measure(texts: Texts) -> Measurement:
    counting = sacrebleu.CHRF()
    counts = np.empty((len(texts.outputs), len(texts.sources), 3 * counting.order))
    for index, references in enumerate(texts.cased.references):
        # sacreBLEU's public methods give only the score, and the bootstrap needs the counts.
        ngrams = counting._extract_reference_info(references)
        outputs = (run[index] for run in texts.cased.outputs)
        counts[:, index] = [counting._compute_segment_statistics(o, ngrams) for o in outputs]
    settings = f"eff:yes|nc:{counting.char_order}|nw:0|space:no|version:{sacrebleu.__version__}"
    return Measurement(counts, chrf, f"{texts.nrefs}|{texts.tokenizer.case}|{settings}")


CHRF = Metric("chrf", "chrF", _measure, default=False)
