"""How long to train, in what batches, and how often to validate, from the data's size alone.

Only the number of ranks depends on the machine, so a run on one device resumes on any other.
"""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs

logger = logging.getLogger(__name__)

_FULL_SIZE = 20_000
_FEWEST_PAIRS_A_BATCH = 16
_VALIDATIONS = (4, 10)
_TRAINED_FOR_EACH_DEV_TOKEN = 5


@dataclass(frozen=True, kw_only=True)
class BudgetRule:
    """How much training a kind of start needs."""

    passes: int
    updates: tuple[int, int]
    """The fewest, and the most for up to 20,000 pairs. The most grows with the root of the size."""
    batch: tuple[int, int]
    """In tokens: the usual, and the most that long sentences raise it to."""
    warmup: int


REWRITER = BudgetRule(passes=25, updates=(400, 12_000), batch=(1024, 4096), warmup=200)
FROM_SCRATCH = BudgetRule(passes=16, updates=(400, 5000), batch=(1024, 4096), warmup=200)
GOING_ON = BudgetRule(passes=8, updates=(100, 5000), batch=(1024, 4096), warmup=100)
PRETRAINED = BudgetRule(passes=3, updates=(50, 2000), batch=(768, 768), warmup=20)


@dataclass(frozen=True, kw_only=True)
class Size:
    """Of a split's pairs that fit the model. A pair counts as its longer side, as in a batch."""

    pairs: int = 0
    tokens: int = 0
    longest: int = 0

    @classmethod
    def of(cls, data: PreparedFolder, split: str, limits: Mapping[str, int]) -> Self:
        if split not in data.splits:
            return cls()
        pairs = BinarisedPairs(data.bin, "src", "tgt", split)
        source, target = np.diff(pairs.source.offsets), np.diff(pairs.target.offsets)
        fits = (source <= limits["src"]) & (target <= limits["tgt"])
        lengths = np.maximum(source, target)[fits]
        longer = f"longer than the model's {min(limits.values()):,} tokens"
        if not fits.any():
            raise UserError(
                f"every pair in {split} is {longer}; split the texts into sentences, or give "
                "--max-source-words, --max-target-words and --overlong cut"
            )
        if count := int((~fits).sum()):
            logger.warning(
                f"warning: {count:,} of {len(fits):,} pairs in {split} are {longer}, and are "
                "left out"
            )
        return cls(pairs=len(lengths), tokens=int(lengths.sum()), longest=int(lengths.max()))


def most_ranks(pairs: int) -> int:
    """Each rank takes a whole batch, and so they divide the updates among them.

    This many leave a run as many updates as 20,000 pairs would get. To split one batch instead
    would gain nothing, since it does not fill a GPU.
    """
    return int(_growth(pairs))


def _growth(pairs: int) -> float:
    return math.sqrt(max(1, pairs / _FULL_SIZE))


def budget(rule: BudgetRule, train: Size, dev: Size, given: Flags, ranks: int = 1) -> Flags:
    """Flags of fairseq-train. They follow the updates and the batch that the user has `given`."""
    usual, largest = rule.batch
    wanted = min(largest, _FEWEST_PAIRS_A_BATCH * train.tokens // train.pairs)
    batch = whole_flag(given, "max-tokens") or max(usual, wanted, train.longest)

    fewest, most = rule.updates
    growth = _growth(train.pairs)
    tokens = min(max(rule.passes * train.tokens, fewest * usual), most * usual * growth)
    updates = whole_flag(given, "max-update") or _rounded(tokens / batch / ranks)

    warmup = min(rule.warmup, math.ceil(updates / 5))
    if given.get("time-limit"):  # the task fits the updates and the validations to the clock
        return {"max-tokens": batch, "warmup-updates": warmup}

    affordable = updates * batch // (_TRAINED_FOR_EACH_DEV_TOKEN * max(1, dev.tokens))
    validations = min(max(affordable, _VALIDATIONS[0]), _VALIDATIONS[1])
    interval = "validate-interval-updates" if dev.pairs else "save-interval-updates"
    return {
        "max-tokens": batch,
        "max-update": updates,
        "warmup-updates": warmup,
        interval: math.ceil(updates / validations),
    }


def whole_flag(flags: Flags, name: str) -> int:
    """0 if it is left out."""
    if not (value := str(flags.get(name) or 0)).isdecimal():
        raise UserError(f"--{name} is {value}; give a whole number")
    return int(value)


def _rounded(updates: float) -> int:
    """To two significant digits."""
    return max(1, int(float(f"{updates:.2g}")))
