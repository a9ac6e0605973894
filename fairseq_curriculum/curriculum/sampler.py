"""Line 11 of Algorithm 1: draws length-grouped batches uniformly from the pool.

Picture the pool in a row, longest pairs first. The row is cut into segments, each with a
capacity: the batch size that its longest pair allows. A segment of n pairs and capacity b holds
n/b batches, and is picked in proportion to that; the batch is a window of b places in it, taken
at random around a circle. Every place is then equally likely to be in the batch.

Pairs of equal source and target length form a cell, and the places of a cell are dealt to its
pairs afresh for each batch. Only the cells' counts depend on the pool, so a draw takes time in
proportion to the number of distinct lengths, not of pairs.
"""

from dataclasses import dataclass, replace
from typing import Any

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


def _coarse(lengths: NDArray[np.int32]) -> NDArray[np.int32]:
    """Exact up to 64 and within 3% beyond, which bounds the number of cells."""
    every = np.arange(lengths.max() + 1)
    step = 2 ** np.maximum(np.frexp(every)[1] - 6, 0)
    levels = np.unique(every // step * step, return_inverse=True)[1]
    return levels.astype(np.int32)[lengths]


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
        self._limits, self._baseline_tokens = limits, baseline_tokens
        source, target = (side.astype(np.int32)[order] for side in (source_lengths, target_lengths))
        source_level, target_level = _coarse(source), _coarse(target)
        level = np.maximum(source_level, target_level)
        top = int(level.max())
        # Within a level, by the gap between the sides. Alternate levels run in opposite
        # directions, so that a batch which spans two of them joins pairs of like shape.
        gap = np.where(level % 2, source_level - target_level, target_level - source_level)
        key = (top - level) * (2 * top + 1) + gap + top
        used = np.bincount(key) > 0
        self._cell = cell = (np.cumsum(used) - 1).astype(np.min_scalar_type(used.sum()))[key]
        sizes = np.bincount(cell)

        # Each cell's count at every so many ranks; a draw counts only the ranks since then.
        self._stride = max(1024, len(sizes))
        blocks = np.split(cell, range(0, len(cell), self._stride))
        self._counts = np.cumsum([np.bincount(b, minlength=len(sizes)) for b in blocks], axis=0)
        self._ids_by_cell = order[np.argsort(self._cell, kind="stable")]
        self._cell_starts = np.cumsum(sizes) - sizes
        self._cell_tokens = np.bincount(cell, weights=target) / sizes
        cell_level = np.flatnonzero(used) // (2 * top + 1)
        self._level_last_cell = np.flatnonzero(np.diff(cell_level, append=-1))
        longest = np.zeros(top + 1, dtype=np.int32)
        np.maximum.at(longest, top - level, np.maximum(source, target))
        self._level_length = np.maximum(longest[cell_level[self._level_last_cell]], 1, dtype=int)

    def draw(self, pool_size: int, rng: np.random.Generator) -> Ids:
        """One batch of distinct ids. A pool smaller than a batch is returned whole."""
        row, rest = divmod(pool_size, self._stride)
        counts = self._counts[row].copy()
        np.add.at(counts, self._cell[pool_size - rest : pool_size], 1)
        ends = np.cumsum(counts)
        tokens = float(counts @ self._cell_tokens)
        sizes, capacities = self._segments(ends[self._level_last_cell], tokens)
        batches = np.cumsum(sizes / capacities)
        segment = np.searchsorted(batches, rng.random() * batches[-1])
        start, size, capacity = sizes[:segment].sum(), sizes[segment], capacities[segment]

        places = start + (rng.integers(size) + np.arange(capacity)) % size
        cells = np.searchsorted(ends, places, side="right")
        members = places - (ends - counts)[cells]
        taken = np.bincount(cells, minlength=len(counts))
        for cell in np.flatnonzero((taken > 0) & (taken < counts)):
            members[cells == cell] = rng.choice(counts[cell], taken[cell], replace=False)
        ids: Ids = self._ids_by_cell[self._cell_starts[cells] + members]
        return ids

    def _segments(self, level_ends: Ids, pool_tokens: float) -> tuple[Ids, Ids]:
        limits = self._limits
        # Where --batch-size binds too, a lower budget takes a few rounds to have its effect.
        for _ in range(_MOST_ROUNDS):
            sizes, capacities = _cut(level_ends, limits.capacity(self._level_length))
            tokens = pool_tokens / (sizes / capacities).sum()
            excess = tokens / (self._baseline_tokens or tokens or 1)
            if excess < _TOLERANCE or not limits.max_tokens:
                break
            limits = replace(limits, max_tokens=max(1, int(limits.max_tokens / excess)))
        return sizes, capacities


def _cut(level_ends: Ids, level_capacities: Ids) -> tuple[Ids, Ids]:
    """The segments' sizes and capacities: what remains of a level or, if more, one batch."""
    sizes, capacities, start = [], [], 0
    for end, capacity in zip(level_ends.tolist(), level_capacities.tolist(), strict=True):
        if end > start:
            size = end - start if end - start > capacity else capacity
            sizes.append(size)
            capacities.append(capacity)
            start += size
    if overhang := start - int(level_ends[-1]):
        sizes[-1] = capacities[-1] = sizes[-1] - overhang
        if len(sizes) > 1 and sizes[-1] <= capacities[-2]:
            # The last few pairs join their neighbours rather than make a thin batch.
            sizes[-2:], capacities[-1:] = [sum(sizes[-2:])], []
    return np.array(sizes), np.array(capacities)
