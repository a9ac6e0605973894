"""Embedding average cosine similarity and greedy matching (Sharma et al. 2017)."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import (
    Array,
    Measurement,
    Metric,
    Unavailable,
    ratio,
    sentence_mean,
)
from fairseq_curriculum.evaluation.metrics.texts import Texts, Tokens
from fairseq_curriculum.formats.vectors import read_vectors

UNKNOWN_WORDS = ("skip", "mean")
_BATCH_WORDS = 2048

Vectors = NDArray[np.float32]


def eacs(first: Vectors, second: Vectors) -> Array:
    """The cosine of two sums of word vectors, each (pairs, width)."""
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return ratio((first * second).sum(axis=-1), lengths)


def gms(cosines: Vectors) -> Array:
    """From (pairs, words, words): each word's best match, averaged, in both directions."""
    return np.asarray((cosines.max(axis=2).mean(axis=1) + cosines.max(axis=1).mean(axis=1)) / 2)


class Embeddings:
    """The vectors of a test set's words. Unknown words are skipped, or given the mean vector."""

    def __init__(self, texts: Texts) -> None:
        self._texts, given = texts, texts.options
        path, member, unknown = given.vectors, given.vectors_member, given.unknown_words
        if path is None:
            raise Unavailable(
                "needs word vectors (--vectors FILE, such as GloVe's glove.6B.300d.txt)"
            )
        words = set(chain.from_iterable(chain(*texts.outputs, *texts.references)))
        read = read_vectors(path, words, member=member, with_mean=unknown == "mean")
        if not read.vectors:
            raise UserError(
                f"{path} has a vector for none of the words to be scored; check its language, "
                "or pass --lowercase if it is uncased"
            )
        self._rows = {word: row for row, word in enumerate(read.vectors)}
        self._mean_row = len(self._rows) if read.mean is not None else None
        table = np.stack([*read.vectors.values(), *([] if read.mean is None else [read.mean])])
        self._norms = np.linalg.norm(table, axis=1)
        self._units = table / np.where(self._norms == 0, 1, self._norms)[:, None]
        name = path.name + (f"/{member}" if member else "")
        cased = [word for word in words if word != word.lower()]
        if self._rows.keys().isdisjoint(cased) and any(w.lower() in self._rows for w in cased):
            texts.warnings.append(
                f"{name} has no vector for any word with a capital letter, so EACS and GMS take "
                "them all as unknown; pass --lowercase, or give cased vectors"
            )
        self._signature = texts.signature(
            texts.nrefs, f"vectors:{name}", f"width:{read.width}", f"unknown:{unknown}"
        )

    def measure(self, column: int) -> Measurement:
        """EACS is column 0, and GMS column 1."""
        measured = sentence_mean(self._values[..., column], self._signature)
        return replace(measured, unknown_words=self._unknown_shares)

    def _unknown_shares(self, runs: slice) -> tuple[float, float]:
        texts = self._texts
        return self._unknown_share(texts.outputs[runs]), self._unknown_share(texts.references)

    def _unknown_share(self, groups: list[list[Tokens]]) -> float:
        counts = Counter(chain.from_iterable(chain.from_iterable(groups)))
        unknown = sum(count for word, count in counts.items() if word not in self._rows)
        return 100 * unknown / max(counts.total(), 1)

    @cached_property
    def _values(self) -> Array:
        groups = self._texts.references
        references = [self._look_up(words) for group in groups for words in group]
        sizes = [len(group) for group in groups]
        starts = np.cumsum([0, *sizes[:-1]])
        values = []
        for run in self._texts.outputs:
            looked_up = zip(map(self._look_up, run), sizes, strict=True)
            outputs = [rows for rows, size in looked_up for _ in range(size)]
            values.append(np.maximum.reduceat(self._compare(outputs, references), starts))
        return np.array(values)

    def _look_up(self, words: Tokens) -> list[int]:
        return [row for w in words if (row := self._rows.get(w, self._mean_row)) is not None]

    def _compare(self, outputs: list[list[int]], references: list[list[int]]) -> Array:
        """EACS and GMS of each pair; 0 where a side has no word with a vector."""
        values = np.zeros((len(outputs), 2))
        for batch in _batches(outputs, references):
            rows = [np.array([side[pair] for pair in batch]) for side in (outputs, references)]
            first, second = self._units[rows[0]], self._units[rows[1]]
            values[batch, 0] = eacs(
                (self._norms[rows[0]][:, None] @ first)[:, 0],
                (self._norms[rows[1]][:, None] @ second)[:, 0],
            )
            values[batch, 1] = gms(first @ second.transpose(0, 2, 1))
        return values


def _batches(outputs: list[list[int]], references: list[list[int]]) -> Iterator[list[int]]:
    """Pairs of the same two lengths, which need no padding."""
    shapes = defaultdict(list)
    for pair, (output, reference) in enumerate(zip(outputs, references, strict=True)):
        if output and reference:
            shapes[len(output), len(reference)].append(pair)
    for shape, pairs in shapes.items():
        size = max(1, _BATCH_WORDS // sum(shape))
        yield from (pairs[start : start + size] for start in range(0, len(pairs), size))


EACS = Metric("eacs", "EACS", lambda texts: texts.shared(Embeddings).measure(0), needs="vectors")
GMS = Metric("gms", "GMS", lambda texts: texts.shared(Embeddings).measure(1), needs="vectors")
