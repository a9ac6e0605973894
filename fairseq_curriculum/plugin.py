"""Everything that this package registers with fairseq. Importing a module registers it."""

import fairseq_curriculum.models.presets
import fairseq_curriculum.models.pretrained.model
import fairseq_curriculum.models.transeq.model
import fairseq_curriculum.training.criterion
import fairseq_curriculum.training.optimizer
import fairseq_curriculum.training.task
import fairseq_curriculum.training.tokenizer  # noqa: F401
