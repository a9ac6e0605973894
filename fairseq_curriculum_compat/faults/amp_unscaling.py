"""--amp divides the gradients by the loss scale twice.

fairseq unscales the torch optimiser and then steps its own wrapper of it. The scaler takes those
for two optimisers, and unscales again.
"""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around, swapped


@around("AMPOptimizer.clip_grad_norm")
def unscale_once(clip: Function, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    unscale = optimizer.scaler.unscale_
    with swapped(optimizer.scaler, "unscale_", lambda _: unscale(optimizer.fp32_optimizer)):
        return clip(optimizer, *args, **kwargs)
