"""The difficulty metrics of Kadotani et al. (2021), computed from binarised pairs in chunks."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import editdistance
import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.formats.binarised import BinarisedPairs, Sentences
from fairseq_curriculum.text.pieces import join_pieces
from fairseq_curriculum.text.stored import PIPELINE_FILE, load_pipeline
from fairseq_curriculum.text.symbols import DIRECTION_TAG, EOS

DEFAULT_METRICS = ("edit-distance", "length", "rarity")

# Name -> the settings that its sidecar records.
METRICS: dict[str, dict[str, Any]] = {
    "length": {"side": "source"},
    "rarity": {"side": "source"},
    **{
        f"edit-distance{infix}{suffix}": {"unit": unit, "normalised": bool(suffix)}
        for infix, unit in (("", "token"), ("-word", "word"), ("-char", "char"))
        for suffix in ("", "-normalised")
    },
}

_CHUNK_PAIRS = 8192


def edit_distance(
    source: Sequence[Any], target: Sequence[Any], *, normalised: bool = False
) -> float:
    """Equation 4: the Levenshtein distance, if `normalised` divided by the longer length."""
    distance: int = editdistance.eval(source, target)
    return distance / max(len(source), len(target), 1) if normalised else distance


def rarity(surprisals: Sequence[float]) -> float:
    """Equation 2: -sum ln p(w), summed exactly so that word order cannot break a tie."""
    return math.fsum(surprisals)


@dataclass(frozen=True)
class _Chunk:
    """Sentences without end-of-sentence and tags: `tokens[bounds[i]:bounds[i + 1]]` is one."""

    tokens: NDArray[np.int64]
    bounds: NDArray[np.int64]

    def split(self, per_token: NDArray[Any]) -> list[list[Any]]:
        """Each sentence as a list of `per_token[id]`."""
        flat = per_token[self.tokens].tolist()
        return [flat[start:stop] for start, stop in pairwise(self.bounds.tolist())]


def _read_chunk(side: Sentences, start: int, is_tag: NDArray[np.bool_] | None = None) -> _Chunk:
    stop = min(start + _CHUNK_PAIRS, len(side))
    tokens = side.tokens(start, stop)
    bounds = side.offsets[start : stop + 1] - side.offsets[start]
    filled = np.diff(bounds) > 0
    first, last = bounds[:-1][filled], bounds[1:][filled] - 1
    counted = np.ones(len(tokens), dtype=bool)
    counted[last[tokens[last] == EOS]] = False
    if is_tag is not None:
        counted[first[is_tag[tokens[first]]]] = False
    return _Chunk(tokens[counted], np.concatenate([[0], np.cumsum(counted)])[bounds])


class Difficulties:
    """Computes any of `METRICS` for every pair. Memory holds one chunk and the result."""

    def __init__(self, pairs: BinarisedPairs) -> None:
        self._pairs = pairs
        self._starts = range(0, len(pairs), _CHUNK_PAIRS)
        self._is_tag = np.array([bool(DIRECTION_TAG.fullmatch(s)) for s in pairs.source_symbols])

    def compute(self, name: str) -> NDArray[np.float64]:
        chunks = {"length": self._lengths, "rarity": self._rarities}.get(
            name, lambda: self._edit_distances(**METRICS[name])
        )
        return np.concatenate([np.zeros(0), *(np.asarray(chunk) for chunk in chunks())])

    def _sources(self) -> Iterator[_Chunk]:
        return (_read_chunk(self._pairs.source, start, self._is_tag) for start in self._starts)

    def _lengths(self) -> Iterator[Any]:
        """Equation 1: the number of source tokens."""
        return (np.diff(chunk.bounds) for chunk in self._sources())

    def _rarities(self) -> Iterator[Any]:
        # A dictionary's own counts may be joint, or come from another corpus.
        counts = np.zeros(len(self._is_tag))
        for chunk in self._sources():
            counts += np.bincount(chunk.tokens, minlength=len(counts))
        surprisal = np.log(max(counts.sum(), 1) / np.maximum(counts, 1))
        return (list(map(rarity, chunk.split(surprisal))) for chunk in self._sources())

    @cached_property
    def _join(self) -> Callable[[list[str]], list[str]]:
        """By the prepared folder's pipeline, or else by the marks that the pieces bear."""
        data = self._pairs.folder.resolve()
        if data.name != "bin" or not (data.parent / PIPELINE_FILE).is_file():
            return join_pieces
        pipeline = load_pipeline(data.parent)
        return lambda pieces: pipeline.join(pieces).split()

    def _edit_distances(self, unit: str, normalised: bool) -> Iterator[Any]:
        # By symbol, since two dictionaries give one word different ids.
        source_symbols = np.array(self._pairs.source_symbols, dtype=object)
        target_symbols = np.array(self._pairs.target_symbols, dtype=object)
        for start, source in zip(self._starts, self._sources(), strict=True):
            target = _read_chunk(self._pairs.target, start)
            sides: list[Any] = [source.split(source_symbols), target.split(target_symbols)]
            if unit != "token":
                sides = [map(self._join, side) for side in sides]
            if unit == "char":
                sides = [map(" ".join, side) for side in sides]
            yield [edit_distance(s, t, normalised=normalised) for s, t in zip(*sides, strict=True)]
