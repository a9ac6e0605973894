"""From raw difficulty values to scores in (0, 1], and the pool that a competence admits."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

ORDERS = ("easy-first", "hard-first")
TIES = ("rank", "cdf")


class Ranking:
    """The order in which pairs enter the pool.

    With `ties="rank"` a pair's score is its position in that order over N, ties being shuffled.
    With `"cdf"` it is the share of pairs whose value is at or below its own.
    """

    def __init__(
        self, values: NDArray[Any], *, order: str = ORDERS[0], ties: str = TIES[0], seed: int = 1
    ) -> None:
        keys = np.asarray(values, dtype=np.float64) * (-1 if order == "hard-first" else 1)
        shuffled = np.random.default_rng(seed).permutation(len(keys))
        self.order: NDArray[np.int64] = shuffled[np.argsort(keys[shuffled], kind="stable")]
        self._pool_sizes: Any = range(1, len(keys) + 1)
        if ties == "cdf":
            self._pool_sizes = np.cumsum(np.unique(keys, return_counts=True)[1])

    def pool_size(self, competence: float) -> int:
        """How many pairs score at most `competence`: at least the easiest pair or group."""
        total = len(self.order)
        admitted = bisect_right(self._pool_sizes, competence, key=lambda size: size / total)
        return int(self._pool_sizes[max(admitted, 1) - 1])
