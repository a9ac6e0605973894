"""Sharing `--time-limit` out among the stages.

Training gets what the later stages will probably not need. They then fit themselves to what is
really left, by tuning on fewer dev sentences and, at worst, by scoring fewer test sentences.
"""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.stages.export import ExportOptions
from fairseq_curriculum.stages.training_run import TrainingRun
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline


class _Costs(NamedTuple):
    """Rough estimates, for a CPU."""

    starting: float
    """Seconds of fairseq-train's that its clock does not count."""
    exporting: float
    token: float
    """Seconds to decode a source token with the usual beam."""
    trained_tokens: float
    """As many as take that long to train on, by which the cost follows the machine's speed."""
    trials: float
    """How many such decodings the choices of `export` amount to."""


_FROM_SCRATCH = _Costs(starting=6, exporting=9, token=0.0004, trained_tokens=3, trials=4)
_PRETRAINED = _Costs(starting=12, exporting=18, token=0.003, trained_tokens=2, trials=6)
_LATER_STAGES = (0.07, 0.3)  # the least and the most of the limit, beyond their fixed costs
_LEAST_TRAINING, _FEWEST_DEV_SENTENCES = 0.1, 30


@dataclass(frozen=True)
class Clock:
    limit: float
    started: float = field(default_factory=time.monotonic)

    @property
    def left(self) -> float:
        return self.limit - (time.monotonic() - self.started)

    def for_training(self, data: PreparedFolder) -> float:
        costs, (least, most) = _costs(data), (share * self.limit for share in _LATER_STAGES)
        decoding = costs.token * _tokens(data, scored_splits(data))
        later = costs.starting + costs.exporting + min(most, least + decoding)
        return max(self.left - later, _LEAST_TRAINING * self.limit)

    def dev_sentences(self, data: PreparedFolder, run: TrainingRun) -> int:
        """As many as `export` can use, and leave the test sentences their time."""
        points = run.curve.points
        if "valid" not in data.splits or not points:
            return ExportOptions.dev_sentences
        costs = _costs(data)
        token = costs.trained_tokens * max(1, run.history.seconds) / max(1, points[-1].tokens)
        spare = self.left - costs.exporting - token * _tokens(data, scored_splits(data))
        each = costs.trials * token * _tokens(data, ["valid"]) / data.counts("valid")["sources"]
        return min(ExportOptions.dev_sentences, max(_FEWEST_DEV_SENTENCES, int(spare / each)))


def scored_splits(data: PreparedFolder) -> list[str]:
    """The test splits, or else valid, or none."""
    return data.test_splits or [name for name in data.splits if name == "valid"]


def _costs(data: PreparedFolder) -> _Costs:
    return _PRETRAINED if isinstance(data.pipeline, PretrainedPipeline) else _FROM_SCRATCH


def _tokens(data: PreparedFolder, splits: list[str]) -> int:
    return sum(int(BinarisedPairs(data.bin, "src", "tgt", s).source.offsets[-1]) for s in splits)
