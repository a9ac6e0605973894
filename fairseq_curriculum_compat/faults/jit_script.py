"""torch 2.16 has no torch.jit.script, which decorates some of fairseq's functions."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import torch

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import swapped


@contextmanager
def provide(module: ModuleType) -> Iterator[None]:
    if hasattr(torch.jit, "script"):
        yield
        return
    record(__name__)
    with swapped(torch.jit, "script", lambda function: function):
        yield
