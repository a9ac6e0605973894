"""Finding the training pairs whose target does not belong with its source.

Each pair is scored on how well its sides fit, and so are pairs that are known to be mismatched,
made by giving each source another pair's target. Half of those fall below their median, where
hardly any true pair does. So twice the share of the real pairs down there estimates how many are
mismatched (Storey 2002). A pair is then set aside where its score is likelier to be one of theirs.
"""

import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.corpora.examples import Example
from fairseq_curriculum.text.scripts import UNSPACED

logger = logging.getLogger(__name__)

Scores = NDArray[np.float64]
Pair = tuple[str, str]

_FEWEST_WORDS = 4  # "brb" and "be right back" have too little in common to be judged
_FEWEST_PAIRS, _SAMPLE = 200, 2000
_FEWEST_FOUND = 10
_SHARES = (0.07, 0.6)
"""Fewer do no harm, and may be true pairs that are very free. If more seem to be mismatched, the
task is one whose sides have little in common."""
_MOST_CAUGHT = 0.99  # a pair that fits better than this share of the shuffled ones always stays
_LONGEST = 500  # characters that are read of a sentence
_WORD = re.compile(rf"{UNSPACED.pattern}|\w+")


def _words(text: str) -> list[str]:
    return _WORD.findall(text)


def _runs(text: str) -> list[str]:
    """Of three characters, which a word shares with its other forms and spellings."""
    spaced = f" {' '.join(_words(text))} "
    return [spaced[i : i + 3] for i in range(len(spaced) - 2)]


class _Vectors:
    """Unit vectors over the features of a sample, weighted by their rarity there."""

    def __init__(self, features: Callable[[str], list[str]], sample: Sequence[Pair]) -> None:
        counts = Counter(f for pair in sample for text in pair for f in {*features(text)})
        self._features, self._ids = features, {f: i for i, f in enumerate(sorted(counts))}
        self._weights = np.log((2 * len(sample) + 1) / np.array([counts[f] for f in self._ids]))

    def __call__(self, texts: Iterable[str]) -> Any:
        from scipy.sparse import csr_array  # slow to import

        ids = self._ids
        rows = [sorted({ids[f] for f in self._features(text) if f in ids}) for text in texts]
        columns = np.array([i for row in rows for i in row], dtype=np.int64)
        ends, shape = list(accumulate(map(len, rows), initial=0)), (len(rows), len(ids))
        vectors = csr_array((self._weights[columns].astype(np.float32), columns, ends), shape)
        return vectors / (np.sqrt(vectors.power(2).sum(axis=1))[:, None] + 1e-9)


class _Fit:
    """How well two sides fit: in their spelling, in their length, and by the other pairs."""

    def __init__(self, sample: Sequence[Pair]) -> None:
        self._spelling, self._wording = _Vectors(_runs, sample), _Vectors(_words, sample)
        self._anchors = [self._wording(side).T.tocsr() for side in zip(*sample, strict=True)]
        self._ratio = np.median([_log_ratio(*pair) for pair in sample])
        shuffled = [(source, sample[i - 1][1]) for i, (source, _) in enumerate(sample)]
        measures = self._measures(shuffled)
        self._null = np.sort(measures, axis=1)
        self.of_mismatched = np.sort(self._combined(measures))

    def __call__(self, pairs: Sequence[Pair]) -> Scores:
        parts = (pairs[start : start + _SAMPLE] for start in range(0, len(pairs), _SAMPLE))
        return np.concatenate([self._combined(self._measures(part)) for part in parts])

    def _measures(self, pairs: Sequence[Pair]) -> Scores:
        sources, targets = zip(*pairs, strict=True)
        spelling = (self._spelling(sources) * self._spelling(targets)).sum(axis=1)
        # A translation may share no word, but then pairs with like sources have like targets.
        near, alike = (
            (self._wording(side) @ anchors).toarray()
            for side, anchors in zip((sources, targets), self._anchors, strict=True)
        )
        others = np.maximum(near, alike) < 0.999  # a pair does not vouch for itself
        near, alike = np.square(near) * others, np.square(alike) * others
        norms = np.linalg.norm(near, axis=1) * np.linalg.norm(alike, axis=1)
        support = np.einsum("ij,ij->i", near, alike) / (norms + 1e-12)
        lengths = [-abs(_log_ratio(*pair) - self._ratio) for pair in pairs]
        return np.array([np.ravel(spelling), support, lengths])

    def _combined(self, measures: Scores) -> Scores:
        """Fisher's sum of -ln p, each p being the share of mismatched pairs that fit as well."""
        size = self._null.shape[1] + 1
        below = np.array(list(map(np.searchsorted, self._null, measures)))
        combined: Scores = -np.log(1 - below / size).sum(axis=0)
        return combined


def _log_ratio(source: str, target: str) -> float:
    return float(np.log((len(target) + 10) / (len(source) + 10)))


def _among(pairs: Sequence[Pair]) -> list[int]:
    distinct = list(dict.fromkeys(pairs))
    if len(distinct) < _FEWEST_PAIRS:
        return []
    sample = random.Random("mismatch").sample(distinct, min(_SAMPLE, len(distinct)))
    fit = _Fit(sample)
    null, scores = fit.of_mismatched, np.sort(fit(sample))
    low = np.searchsorted(scores, np.median(null))
    if (share := 2 * low / len(sample)) > _SHARES[1]:
        logger.warning(
            f"warning: about {min(1, share):.0%} of the training pairs fit no better than shuffled "
            "ones, which is too many to set aside; check that no column has slipped by a row"
        )
    if low < _FEWEST_FOUND or not _SHARES[0] <= share <= _SHARES[1]:
        return []
    # Below a threshold lie `share` times as many mismatched pairs as shuffled ones. The rest of
    # the pairs there are true, and the best threshold has the most of the first over the second.
    shuffled, real = (np.searchsorted(side, scores, side="right") for side in (null, scores))
    gains = np.where(scores < np.quantile(null, _MOST_CAUGHT), 2 * share * shuffled - real, -np.inf)
    return [int(i) for i in np.flatnonzero(fit(pairs) <= scores[gains.argmax()])]


def mismatched(examples: Sequence[Example]) -> set[int]:
    """Their places. Each style is judged by itself, as its rewrites may be freer than another's."""
    styles: defaultdict[str, dict[int, Pair]] = defaultdict(dict)
    for place, (source, (target,), style) in enumerate(examples):
        pair = source[:_LONGEST].casefold(), target[:_LONGEST].casefold()
        longer = max(pair, key=len)
        if longer.count(" ") >= 2 * _FEWEST_WORDS or len(_words(longer)) >= _FEWEST_WORDS:
            styles[style][place] = pair
    found = set[int]()
    for pairs in styles.values():
        found.update(map(list(pairs).__getitem__, _among(list(pairs.values()))))
    return found
