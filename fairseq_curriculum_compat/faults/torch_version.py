"""The encoder parses torch's version with int(), which fails on builds such as 2.9.0a0."""

import re
from typing import Any

import torch

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import afterwards


class _TorchWithPlainVersion:
    __version__ = ".".join(re.findall(r"\d+", torch.__version__)[:3])

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


@afterwards
def simplify(module: Any) -> None:
    if not re.match(r"\d+\.\d+\.\d+($|[+.])", torch.__version__):
        record(__name__)
        module.torch = _TorchWithPlainVersion()
