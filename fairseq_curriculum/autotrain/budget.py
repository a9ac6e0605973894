"""How long to train, in what batches, and how often to validate, from the data's size alone.

Nothing here asks the machine, so a run that began on one machine resumes on another.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.formats.binarised import BinarisedPairs

_FULL_SIZE = 20_000
_FEWEST_PAIRS_A_BATCH = 16
_VALIDATIONS = (4, 10)
_TRAINED_FOR_EACH_DEV_TOKEN = 5


@dataclass(frozen=True, kw_only=True)
class Appetite:
    """How much training a kind of start wants."""

    passes: int
    updates: tuple[int, int]
    """The fewest, and the most for up to 20,000 pairs. The most grows with the root of the size."""
    batch: tuple[int, int]
    """In tokens: the usual, and the most that long sentences raise it to."""
    warmup: int


FROM_SCRATCH = Appetite(passes=16, updates=(400, 5000), batch=(1024, 4096), warmup=200)
GOING_ON = Appetite(passes=8, updates=(100, 5000), batch=(1024, 4096), warmup=100)
PRETRAINED = Appetite(passes=3, updates=(50, 400), batch=(768, 768), warmup=20)


@dataclass(frozen=True, kw_only=True)
class Size:
    """Of a split's pairs that fit the model. A pair counts as its longer side, as in a batch."""

    pairs: int
    tokens: int
    longest: int
    too_long: int = 0

    @classmethod
    def of(cls, data: PreparedFolder, split: str, limits: Mapping[str, int]) -> Self:
        if split not in data.splits:
            return cls(pairs=0, tokens=0, longest=0)
        pairs = BinarisedPairs(data.bin, "src", "tgt", split)
        source, target = np.diff(pairs.source.offsets), np.diff(pairs.target.offsets)
        fits = (source <= limits["src"]) & (target <= limits["tgt"])
        lengths = np.maximum(source, target)[fits]
        return cls(
            pairs=len(lengths),
            tokens=int(lengths.sum()),
            longest=int(lengths.max(initial=0)),
            too_long=int((~fits).sum()),
        )


def budget(appetite: Appetite, train: Size, dev: Size, given: Flags) -> Flags:
    """Flags of fairseq-train. They follow the updates and the batch that the user has `given`."""
    usual, largest = appetite.batch
    wanted = min(largest, _FEWEST_PAIRS_A_BATCH * train.tokens // train.pairs)
    batch = int(given.get("max-tokens", max(usual, wanted, train.longest)))

    fewest, most = appetite.updates
    growth = math.sqrt(max(1, train.pairs / _FULL_SIZE))
    tokens = min(max(appetite.passes * train.tokens, fewest * usual), most * usual * growth)
    updates = int(given.get("max-update", _rounded(tokens / batch)))

    affordable = updates * batch // (_TRAINED_FOR_EACH_DEV_TOKEN * max(1, dev.tokens))
    validations = min(max(affordable, _VALIDATIONS[0]), _VALIDATIONS[1])
    interval = "validate-interval-updates" if dev.pairs else "save-interval-updates"
    return {
        "max-tokens": batch,
        "max-update": updates,
        "warmup-updates": min(appetite.warmup, math.ceil(updates / 5)),
        interval: math.ceil(updates / validations),
    }


def _rounded(updates: float) -> int:
    """To two significant digits."""
    return max(1, int(float(f"{updates:.2g}")))
