"""--amp divides the gradients by the loss scale twice.

fairseq unscales the torch optimiser and then steps its own wrapper of it. The scaler takes those
for two optimisers, and unscales again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import swapped, wrap


@contextmanager
def unscale_once(amp_optimizer: ModuleType) -> Iterator[None]:
    yield
    record(__name__)

    @wrap(amp_optimizer.AMPOptimizer, "clip_grad_norm")
    def _(clip: Callable[..., Any], optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        unscale = optimizer.scaler.unscale_
        with swapped(optimizer.scaler, "unscale_", lambda _: unscale(optimizer.fp32_optimizer)):
            return clip(optimizer, *args, **kwargs)
