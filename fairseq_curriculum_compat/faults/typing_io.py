"""antlr 4.8 and the parsers that it generated import typing.io, which Python 3.13 removed."""

import sys
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from fairseq_curriculum_compat.loader import record


@contextmanager
def provide(module: ModuleType) -> Iterator[None]:
    if "typing.io" in sys.modules:
        yield
        return
    record(__name__)
    sys.modules["typing.io"] = typing
    try:
        yield
    finally:
        del sys.modules["typing.io"]
