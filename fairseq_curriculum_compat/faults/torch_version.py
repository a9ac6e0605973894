"""The encoder parses torch's version with int(), which fails on builds such as 2.9.0a0."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from fairseq_curriculum_compat.loader import record


class _TorchWithPlainVersion:
    __version__ = ".".join(re.findall(r"\d+", torch.__version__)[:3])

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


@contextmanager
def simplify(module: Any) -> Iterator[None]:
    yield
    if not re.match(r"\d+\.\d+\.\d+($|[+.])", torch.__version__):
        record(__name__)
        module.torch = _TorchWithPlainVersion()
