"""What people who normalise text report: word and character error rates, and exact matches.

As in jiwer, words are what spaces separate, and case and punctuation count. Of several references,
the nearest counts.
"""

from collections.abc import Callable, Sequence
from functools import partial

import editdistance
import numpy as np

from fairseq_curriculum.evaluation.metrics.metric import Measurement, Metric, ratio, sentence_mean
from fairseq_curriculum.evaluation.metrics.texts import VERSION, Texts


def _signature(texts: Texts) -> str:
    return "|".join([texts.nrefs, texts.tokenizer.case, VERSION])


def _error_rate(units: Callable[[str], Sequence[str]], texts: Texts) -> Measurement:
    """The edits of all sentences over the length of all their references."""
    _, references, outputs = texts.cased.edited(units)
    counts = [
        [
            min((editdistance.eval(output, wanted), len(wanted)) for wanted in group)
            for output, group in zip(run, references, strict=True)
        ]
        for run in outputs
    ]
    statistics = np.array(counts, np.float64)
    return Measurement(statistics, lambda s: 100 * ratio(s[..., 0], s[..., 1]), _signature(texts))


def _exact(texts: Texts) -> Measurement:
    _, references, outputs = texts.cased.edited(str.split)
    matches = [list(map(list.__contains__, references, run)) for run in outputs]
    return sentence_mean(np.array(matches, np.float64), _signature(texts))


WER = Metric("wer", "WER", partial(_error_rate, str.split), lower_is_better=True, default=False)
CER = Metric("cer", "CER", partial(_error_rate, str.strip), lower_is_better=True, default=False)
EXACT = Metric("exact", "exact", _exact, default=False)
