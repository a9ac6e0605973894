"""--cpu still starts a rank for each GPU, and they fail to meet over NCCL."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


@contextmanager
def default_to_one(options: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(options, "parse_args_and_arch")
    def _(
        parse: Callable[..., Any], parser: Any, input_args: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        result = parse(parser, input_args, *args, **kwargs)
        parsed = result[0] if isinstance(result, tuple) else result
        # torchrun's ranks learn their number from the environment, later.
        ranks = ("--distributed-w", "--distributed-port", "--distributed-init")
        asked = any(
            word.startswith(ranks) for word in (sys.argv if input_args is None else input_args)
        )
        if (
            getattr(parsed, "cpu", False)
            and hasattr(parsed, "distributed_world_size")
            and not asked
        ):
            parsed.distributed_world_size = 1
        return result
