"""A --user-dir that records, from outside the task, which ids reach the model in which update."""

import json
import os

from fairseq import metrics
from fairseq.criterions import register_criterion
from fairseq.criterions.cross_entropy import CrossEntropyCriterion, CrossEntropyCriterionConfig
from torch.optim.optimizer import register_optimizer_step_post_hook

seen = {"updates": 0, "batches": 0}


def count_update(optimizer, args, kwargs):
    seen["updates"] += 1


register_optimizer_step_post_hook(count_update)


@register_criterion("recording", dataclass=CrossEntropyCriterionConfig)
class RecordingCriterion(CrossEntropyCriterion):
    def __init__(self, task, sentence_avg):
        super().__init__(task, sentence_avg)
        seen.update(updates=int(os.environ.get("RESUMED_AT", 0)), batches=0)

    def forward(self, model, sample, reduce=True):
        seen["batches"] += model.training
        if model.training and seen["batches"] in json.loads(os.environ.get("OUT_OF_MEMORY", "[]")):
            raise RuntimeError("out of memory")
        sides = [sample["net_input"]["src_tokens"], sample["target"]]
        record = {
            "update": seen["updates"],
            "training": model.training,
            "ids": sample["id"].tolist(),
            "tokens": sample["ntokens"],
            "padded": [side.numel() for side in sides],
            "real": sum(int(side.ne(self.padding_idx).sum()) for side in sides),
        }
        with open(f"{os.environ['RECORD']}.{os.environ.get('RANK', 0)}", "a") as stream:  # noqa: PTH123
            print(json.dumps(record), file=stream)
        return super().forward(model, sample, reduce)

    @staticmethod
    def reduce_metrics(logging_outputs):
        CrossEntropyCriterion.reduce_metrics(logging_outputs)
        # A validation score that never improves.
        metrics.log_scalar("worsening", seen["updates"])
