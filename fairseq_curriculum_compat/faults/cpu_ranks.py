"""--cpu still starts a rank for each GPU, and they fail to meet over NCCL."""

import sys
from typing import Any

from fairseq_curriculum_compat.patching import Function, around

# torchrun's ranks learn their number from the environment, later.
_RANK_FLAGS = ("--distributed-w", "--distributed-port", "--distributed-init")


@around("parse_args_and_arch")
def default_to_one(
    parse: Function, parser: Any, input_args: Any = None, *args: Any, **kwargs: Any
) -> Any:
    result = parse(parser, input_args, *args, **kwargs)
    parsed = result[0] if isinstance(result, tuple) else result
    words = sys.argv if input_args is None else input_args
    asked = any(word.startswith(_RANK_FLAGS) for word in words)
    if getattr(parsed, "cpu", False) and hasattr(parsed, "distributed_world_size") and not asked:
        parsed.distributed_world_size = 1
    return result
