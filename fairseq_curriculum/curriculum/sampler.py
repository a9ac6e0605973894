"""Line 11 of Algorithm 1: draws length-grouped batches uniformly from the pool.

Picture the pool in a row, longest pairs first. The row is cut into segments, each with a
capacity: the batch size that its longest pair allows. A segment of n pairs and capacity b holds
n/b batches, and is picked in proportion to that; the batch is a window of b places in it, taken
at random around a circle. Every place is then equally likely to be in the batch.

Pairs of equal source and target length form a cell, and the places of a cell are dealt to its
pairs afresh for each batch. Only the cells' counts depend on the pool, so a draw takes time in
proportion to the number of distinct lengths, not of pairs.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]

_TOLERANCE, _MOST_ROUNDS = 1.02, 12


@dataclass(frozen=True, kw_only=True)
class BatchLimits:
    """fairseq's `--max-tokens`, `--batch-size` and `--required-batch-size-multiple`."""

    max_tokens: int | None = None
    max_sentences: int | None = None
    multiple: int = 1

    def capacity(self, lengths: Ids) -> Ids:
        """How many pairs of each padded length fit in a batch."""
        fit = np.maximum((self.max_tokens or 2**62) // lengths, 1)
        fit = np.minimum(fit, self.max_sentences or 2**62)
        return np.where(fit < self.multiple, fit, fit - fit % self.multiple)


class _Segment(NamedTuple):
    start: int
    size: int
    capacity: int


def _coarse(lengths: Ids) -> Ids:
    """Exact up to 64 and within 3% beyond, which bounds the number of cells."""
    every = np.arange(lengths.max() + 1)
    step = 2 ** np.maximum(np.frexp(every)[1] - 6, 0)
    levels: Ids = np.unique(every // step * step, return_inverse=True)[1]
    return levels[lengths]


class PoolSampler:
    """Batches from the first `pool_size` pairs of `order`.

    `source_lengths` and `target_lengths` are indexed by id. If batches would hold more real
    target tokens than `baseline_tokens` on average, the token budget shrinks until they do not:
    pairs that are easy by edit distance have sides of like length, and so pack better.
    """

    def __init__(
        self,
        order: Ids,
        source_lengths: NDArray[Any],
        target_lengths: NDArray[Any],
        limits: BatchLimits,
        *,
        baseline_tokens: float | None = None,
    ) -> None:
        self._order, self._limits, self._baseline_tokens = order, limits, baseline_tokens
        source, target = (side[order].astype(np.int64) for side in (source_lengths, target_lengths))
        source_level, target_level = _coarse(source), _coarse(target)
        level = np.maximum(source_level, target_level)
        top = int(level.max())
        # Within a level, by the gap between the sides. Alternate levels run in opposite
        # directions, so that a batch which spans two of them joins pairs of like shape.
        gap = np.where(level % 2, source_level - target_level, target_level - source_level)
        key = (top - level) * (2 * top + 1) + gap + top
        used = np.bincount(key) > 0
        cell = (np.cumsum(used) - 1)[key]
        sizes = np.bincount(cell)

        # cell * N + rank, sorted: one binary search counts a cell's pairs below any rank.
        self._keys = np.sort(cell * len(order) + np.arange(len(order)))
        self._cell_keys = np.arange(len(sizes)) * len(order)
        self._cell_starts = np.cumsum(sizes) - sizes
        self._cell_tokens = np.bincount(cell, weights=target) / sizes
        cell_level = np.flatnonzero(used) // (2 * top + 1)
        self._level_last_cell = np.flatnonzero(np.diff(cell_level, append=-1))
        longest = np.zeros(top + 1, dtype=np.int64)
        np.maximum.at(longest, top - level, np.maximum(source, target))
        self._level_length = np.maximum(longest[cell_level[self._level_last_cell]], 1)

    def draw(self, pool_size: int, rng: np.random.Generator) -> Ids:
        """One batch of distinct ids. A pool smaller than a batch is returned whole."""
        counts = np.searchsorted(self._keys, self._cell_keys + pool_size) - self._cell_starts
        ends = np.cumsum(counts)
        tokens = float(counts @ self._cell_tokens)
        segments = self._segments(ends[self._level_last_cell].tolist(), tokens)
        batches = np.cumsum([segment.size / segment.capacity for segment in segments])
        start, size, capacity = segments[np.searchsorted(batches, rng.random() * batches[-1])]

        places = start + (rng.integers(size) + np.arange(capacity)) % size
        cells = np.searchsorted(ends, places, side="right")
        members = places - (ends - counts)[cells]
        taken = np.bincount(cells, minlength=len(counts))
        for cell in np.flatnonzero((taken > 0) & (taken < counts)):
            members[cells == cell] = rng.choice(counts[cell], taken[cell], replace=False)
        ranks = self._keys[self._cell_starts[cells] + members] - self._cell_keys[cells]
        ids: Ids = self._order[ranks]
        return ids

    def _segments(self, level_ends: list[int], pool_tokens: float) -> list[_Segment]:
        limits = self._limits
        # Where --batch-size binds too, a lower budget takes a few rounds to have its effect.
        for _ in range(_MOST_ROUNDS):
            segments = _cut(level_ends, limits.capacity(self._level_length).tolist())
            tokens = pool_tokens / sum(segment.size / segment.capacity for segment in segments)
            excess = tokens / (self._baseline_tokens or tokens or 1)
            if excess < _TOLERANCE or not limits.max_tokens:
                break
            limits = replace(limits, max_tokens=max(1, int(limits.max_tokens / excess)))
        return segments


def _cut(level_ends: list[int], capacities: list[int]) -> list[_Segment]:
    """Each segment is what remains of a level or, if that is less, exactly one batch."""
    segments: list[_Segment] = []
    start, total = 0, level_ends[-1]
    while start < total:
        level = bisect_right(level_ends, start)
        capacity = capacities[level]
        size = min(max(level_ends[level] - start, capacity), total - start)
        if size < capacity and segments and size <= segments[-1].capacity:
            # The last few pairs join their neighbours rather than make a thin batch.
            segments[-1] = segments[-1]._replace(size=segments[-1].size + size)
        else:
            segments.append(_Segment(start, size, min(capacity, size)))
        start += size
    return segments
