"""A trigram model of the training targets' words, which helps to choose among a beam's hypotheses.

The network spells words from pieces, and may write one that does not exist. This knows which do,
and in what company. It is smoothed by absolute discounting (Ney et al. 1994), and holds hashes.
"""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice, pairwise, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.decoding.folder import LANGUAGE_MODEL_FILE, damaged
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.scripts import UNSPACED

if TYPE_CHECKING:
    from fairseq_curriculum.corpora.prepared import PreparedFolder

Array = NDArray[Any]

_VERSION, _ORDER, _DISCOUNT, _UNKNOWN = 1, 3, 0.8, 1e-9
_FEWEST = (1, 2, 2)
"""For each order, how often a run of words must occur to be kept. Those that occur once add
nothing to BLEU, and would give away whole sentences."""
_MOST_PAIRS, _BEAMS_AT_ONCE = 100_000, 100
_FACTOR = np.uint32(2654435761)  # odd, and so loses no bit of a hash
_WORD = re.compile(rf"{UNSPACED.pattern}|\w+|\S")
_DIGITS = re.compile(r"\d+")


@lru_cache(100_000)
def _hash(word: str) -> int:
    """All numbers are one word, since a number is not wrong for being new."""
    return zlib.crc32(_DIGITS.sub("0", word).encode(errors="replace"))


def _hashes(sentences: Iterable[tuple[str, str]]) -> tuple[Array, Array]:
    """(order, words): the hash of the run of words that ends at each; and the sentences' lengths.

    Each sentence is a style and a text. It gets two words that name its style, and one to end it.
    """
    words, lengths = [], []
    for style, text in sentences:
        row = [*[_hash(f" {style}")] * (_ORDER - 1), *map(_hash, _WORD.findall(text)), _hash("")]
        words += row
        lengths.append(len(row))
    runs = np.array([words], np.uint32).repeat(_ORDER, axis=0)
    for order in range(1, _ORDER):
        runs[order, 1:] += (runs[order - 1, :-1] + np.uint32(order)) * _FACTOR
    return runs, np.array(lengths)


def _is_predicted(lengths: Array) -> Array:
    predicted = np.ones(lengths.sum(), bool)
    predicted[(lengths.cumsum() - lengths)[:, None] + np.arange(_ORDER - 1)] = False
    return predicted


@dataclass(frozen=True)
class LanguageModel:
    """P(word | context) = `shares` of both + `backoffs` of the context × P(word | less context)."""

    keys: Array
    shares: Array
    backoffs: Array

    @classmethod
    def learn(cls, sentences: Iterable[tuple[str, str]]) -> Self:
        runs, lengths = _hashes(sentences)
        at, tables = np.flatnonzero(_is_predicted(lengths)), []
        for order, fewest in enumerate(_FEWEST):
            keys, first, counts = np.unique(runs[order, at], return_index=True, return_counts=True)
            before = runs[order - 1, at[first] - 1] if order else np.zeros_like(keys)
            contexts, context = np.unique(before, return_inverse=True)
            kept = counts >= fewest
            shares = kept * (counts - _DISCOUNT) / np.bincount(context, counts)[context]
            left = 1 - np.bincount(context, shares)
            tables.append((keys[kept], shares[kept], contexts[left < 1], left[left < 1]))
        keys = np.unique(np.concatenate([part for table in tables for part in table[::2]]))
        model = cls(keys, np.zeros(len(keys), np.float32), np.ones(len(keys), np.float32))
        for order, (own, shares, contexts, left) in enumerate(tables):
            model.shares[keys.searchsorted(own)] = shares
            if order:
                model.backoffs[keys.searchsorted(contexts)] = left
        return model

    @classmethod
    def of(cls, data: "PreparedFolder") -> Self | None:
        """None if the folder's training text has been deleted."""
        if not (file := data.references("train")[0]).is_file():
            return None
        styles = LineReader().lines(path) if (path := data.style("train")) else repeat("")
        stride = -(-data.counts("train")["pairs"] // _MOST_PAIRS)
        targets = islice(zip(styles, LineReader().lines(file), strict=False), 0, None, stride)
        return cls.learn((style, " ".join(data.pipeline.tokenize(text))) for style, text in targets)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            with np.load(path := folder / LANGUAGE_MODEL_FILE) as stored:
                if stored["version"] > _VERSION:
                    raise ValueError("a newer fairseq-curriculum wrote it")
                return cls(stored["keys"], stored["shares"], stored["backoffs"])
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise damaged(path, error) from error

    def write(self, folder: Path) -> None:
        np.savez(folder / LANGUAGE_MODEL_FILE, version=_VERSION, **vars(self))

    def log_probabilities(self, sentences: Iterable[tuple[str, str]]) -> tuple[Array, Array]:
        """Of each text in its style; and its number of words, with its end."""
        runs, lengths = _hashes(sentences)
        places = self.keys.searchsorted(runs) % len(self.keys)
        is_known = self.keys.take(places) == runs
        shares = self.shares.take(places) * is_known
        backoffs = np.where(is_known, self.backoffs.take(places), 1)
        chances = shares[0] + _UNKNOWN
        for order in range(1, _ORDER):
            chances[1:] = shares[order, 1:] + backoffs[order - 1, :-1] * chances[1:]
        each = np.log(chances) * _is_predicted(lengths)
        return np.add.reduceat(each, lengths.cumsum() - lengths), lengths - (_ORDER - 1)

    def gains(self, beams: Sequence[tuple[str, Sequence[str]]]) -> Iterator[list[float]]:
        """How much likelier each text is than its beam's first, beyond what its length explains.

        A beam is a style and its texts. A shorter text gains nothing, or the way to gain would be
        to leave out a rare word.
        """
        for start in range(0, len(beams), _BEAMS_AT_ONCE):
            some = beams[start : start + _BEAMS_AT_ONCE]
            found = self.log_probabilities((style, t) for style, texts in some for t in texts)
            totals, words = (column.tolist() for column in found)
            for first, last in pairwise(accumulate((len(texts) for _, texts in some), initial=0)):
                yield _gains(totals[first:last], words[first:last])


def _gains(totals: Sequence[float], words: Sequence[int]) -> list[float]:
    usual, gains = sum(totals) / sum(words), []
    for total, count in zip(totals, words, strict=True):
        gain = total - totals[0] - (count - words[0]) * usual
        gains.append(min(gain, 0) if count < words[0] else gain)
    return gains
