"""The batches of an epoch that starts while competence is below 1."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.curriculum.ranking import Ranking
from fairseq_curriculum.curriculum.sampler import PoolSampler


@dataclass(frozen=True)
class Ramp:
    competence: Competence
    ranking: Ranking
    sampler: PoolSampler
    seed: int

    def pool_size(self, updates: int) -> int:
        return self.ranking.pool_size(self.competence(updates))


@dataclass(frozen=True, kw_only=True)
class RampEpoch(Dataset[Any]):
    """One rank's batches, indexed by (position in the epoch, update).

    A batch depends on nothing else, so loader workers can draw ahead, and a resumed run needs no
    saved random state.
    """

    ramp: Ramp
    pairs: Any
    epoch: int
    rank: int

    def __getitem__(self, index: tuple[int, int]) -> Any:
        position, update = index
        rng = np.random.default_rng([self.ramp.seed, self.epoch, self.rank, position])
        ids = self.ramp.sampler.draw(self.ramp.pool_size(update), rng)
        return self.pairs.collater([self.pairs[i] for i in ids])

    def batches(
        self, positions: range, *, update_freq: int, updates_done: Callable[[], int], workers: int
    ) -> Iterator[Any]:
        """Prefetches on the guess that no further update is skipped, and redraws where one was.

        fairseq skips an update on an fp16 overflow or when memory runs out.
        """
        start, guessed = updates_done(), deque[int]()

        def plan() -> Iterator[tuple[int, int]]:
            for i, position in enumerate(positions):
                guessed.append(start + i // update_freq)
                yield position, guessed[-1]

        loader = DataLoader(
            self,
            batch_size=None,
            sampler=plan(),
            num_workers=workers,
            pin_memory=torch.cuda.is_available(),
            generator=torch.Generator(),  # or the loader draws from the model's
        )
        for i, (position, batch) in enumerate(zip(positions, loader, strict=True)):
            update = updates_done()
            start = update - i // update_freq
            yield batch if guessed.popleft() == update else self[position, update]
