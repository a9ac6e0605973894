"""Everything that this package registers with fairseq. Importing a module registers it."""

from importlib import import_module

import fairseq_curriculum.training.criterion
import fairseq_curriculum.training.optimizer
import fairseq_curriculum.training.task
import fairseq_curriculum.training.tokenizer  # noqa: F401
from fairseq_curriculum.models.catalogue import FAMILIES

for module in FAMILIES.values():
    import_module(module)
