"""--bf16 switches --tpu on, so it cannot be used on a GPU or a CPU."""

from importlib.util import find_spec
from typing import Any

from fairseq_curriculum_compat.patching import Function, around


@around("parse_args_and_arch", only_if=lambda _: find_spec("torch_xla") is None)
def separate(parse: Function, *args: Any, **kwargs: Any) -> Any:
    result = parse(*args, **kwargs)
    parsed = result[0] if isinstance(result, tuple) else result
    if getattr(parsed, "bf16", False):
        parsed.tpu = False
    return result
