"""The model families, listed where neither torch nor fairseq is needed to ask about them."""

import re

# A family's name -> the module that registers its models with fairseq. Each `--arch` of a family
# is its name, or begins with its name and an underscore.
FAMILIES = {
    "transformer": "fairseq_curriculum.models.presets",
    "transeq": "fairseq_curriculum.models.transeq.model",
    "pretrained": "fairseq_curriculum.models.pretrained.model",
}

# fairseq names other models as if they were presets of its transformer.
_NAMESAKES = re.compile(r"transformer_(u?lm(_.*)?|.*align|.*pipeline_parallel|from_pretrained_xlm)")


def family_name(arch: str) -> str | None:
    if _NAMESAKES.fullmatch(arch):
        return None
    return next((name for name in FAMILIES if f"{arch}_".startswith(f"{name}_")), None)


def can_export(arch: str) -> bool:
    """Whether a model folder can hold a model of this `--arch`."""
    return family_name(arch) is not None
