"""A dictionary is saved without its #fairseq:overwrite marks, and then cannot be loaded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


@contextmanager
def keep_marks(module: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(module.Dictionary, "_save")
    def _(save: Callable[..., Any], dictionary: Any, file: Any, entries: Any) -> Any:
        def marked() -> Iterator[tuple[str, object]]:
            seen = set(dictionary.symbols[: dictionary.nspecial])
            for symbol, count in entries:
                yield symbol, f"{count} #fairseq:overwrite" if symbol in seen else count
                seen.add(symbol)

        return save(dictionary, file, marked())
