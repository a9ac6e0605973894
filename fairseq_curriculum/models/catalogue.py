"""The model families, listed where neither torch nor fairseq is needed to ask about them."""

import re

# A family's name, with which each of its `--arch` begins, and the module that registers its models
# with fairseq and defines `FAMILY`.
FAMILIES = {
    "rewriter": "fairseq_curriculum.models.rewriter.model",
    "transformer": "fairseq_curriculum.models.transformer",
    "transeq": "fairseq_curriculum.models.transeq.model",
    "pretrained": "fairseq_curriculum.models.pretrained.family",
}

# fairseq names other models as if they were presets of its transformer.
_NAMESAKES = re.compile(r"transformer_(u?lm(_.*)?|.*align|.*pipeline_parallel|from_pretrained_xlm)")


def can_export(arch: str) -> bool:
    """Whether a model folder can hold a model of this `--arch`."""
    return arch.startswith(tuple(FAMILIES)) and not _NAMESAKES.fullmatch(arch)
