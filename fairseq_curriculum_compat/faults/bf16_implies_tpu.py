"""--bf16 switches --tpu on, so it cannot be used on a GPU or a CPU."""

import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


@contextmanager
def separate(options: ModuleType) -> Iterator[None]:
    yield
    if importlib.util.find_spec("torch_xla") is not None:
        return
    record(__name__)

    @wrap(options, "parse_args_and_arch")
    def _(parse: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        result = parse(*args, **kwargs)
        parsed = result[0] if isinstance(result, tuple) else result
        if getattr(parsed, "bf16", False):
            parsed.tpu = False
        return result
