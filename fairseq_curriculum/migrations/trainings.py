"""Release 0.1.0's defaults for `train`, by which its runs were named."""

from dataclasses import replace

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.stages import budget
from fairseq_curriculum.stages.train_defaults import default_flags


def earlier_defaults(data: PreparedFolder, given: Flags) -> Flags:
    """It trained transeq_small, and fine-tuned for at most 400 updates."""
    flags = default_flags(data, given, replace(budget.PRETRAINED, updates=(50, 400)))
    if (flags | given)["arch"] == "rewriter" and not given.get("finetune-from-model"):
        earlier = {"arch": "transeq_small"}
        return default_flags(data, given | earlier) | earlier
    return flags
