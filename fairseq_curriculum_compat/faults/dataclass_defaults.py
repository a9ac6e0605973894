"""Config instances are dataclass defaults, which Python 3.11 refuses as mutable.

Python takes an unhashable default to be mutable, so the default's class is hashable for the
moment in which the field is checked. The defaults stay instances, as fairseq expects.
"""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import swapped


@contextmanager
def allow(module: ModuleType) -> Iterator[None]:
    get_field = dataclasses._get_field  # type: ignore[attr-defined]

    def get_field_leniently(cls: type, name: str, *args: Any, **kwargs: Any) -> Any:
        default = getattr(cls, name, None)
        kind: Any = type(default.default if isinstance(default, dataclasses.Field) else default)
        concerned = cls.__module__.partition(".")[0] in ("fairseq", "hydra")
        if not (concerned and kind.__hash__ is None and dataclasses.is_dataclass(kind)):
            return get_field(cls, name, *args, **kwargs)
        record(__name__)
        with swapped(kind, "__hash__", object.__hash__):
            return get_field(cls, name, *args, **kwargs)

    with swapped(dataclasses, "_get_field", get_field_leniently):
        yield
