"""`--mixed-precision`: products in bfloat16, over weights and optimiser state in float32.

bfloat16 has float32's range, so there is no loss scale, and nothing that a checkpoint lacks.
"""

import platform
from itertools import accumulate
from typing import Any

import torch

from fairseq_curriculum.errors import UserError

CHOICES = ("off", "bf16", "auto")

# Casting costs in proportion to a matrix's side, and the product saves in proportion to its
# square. At width 128 bfloat16 was a loss on some CPUs, and at 300 a gain.
_LEAST_WIDTH = 256


def has_native_bfloat16(device: torch.device) -> bool:
    """Elsewhere torch emulates it, which is slower than float32."""
    if device.type == "cuda":
        return torch.version.hip is None and torch.cuda.get_device_capability(device)[0] >= 8
    if not (torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        return False
    if platform.machine() in ("aarch64", "arm64"):
        return True
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def typical_width(model: torch.nn.Module) -> int:
    """The shorter side of the matrix that the median weight belongs to."""
    sides = sorted((min(p.shape), p.numel()) for p in model.parameters() if p.dim() == 2)
    half = sum(size for _, size in sides) / 2
    totals = accumulate(size for _, size in sides)
    return next((side for (side, _), total in zip(sides, totals, strict=True) if total >= half), 0)


def choose(
    asked: str, common: Any, model: torch.nn.Module, device: torch.device
) -> tuple[bool, str]:
    """Whether to use bfloat16, and why. `common` holds fairseq's own flags for low precision."""
    own = next((f"--{name}" for name in ("fp16", "bf16", "amp") if getattr(common, name)), None)
    if common.amp and callable(refuse := getattr(model, "refuse_float16", None)):
        refuse()
    if asked == "off":
        return False, "as asked"
    if own and asked == "bf16":
        raise UserError(f"--mixed-precision bf16 replaces fairseq's {own}; give only one of them")
    if own:
        return False, f"{own} was given"
    if not has_native_bfloat16(device):
        lack = "this device has no bfloat16 instructions"
        return (True, f"as asked, but {lack}, so it is slow") if asked == "bf16" else (False, lack)
    if asked == "auto" and (width := typical_width(model)) < _LEAST_WIDTH:
        return False, f"a model of width {width} may gain less than the casts cost"
    return True, "this device has bfloat16 instructions"
