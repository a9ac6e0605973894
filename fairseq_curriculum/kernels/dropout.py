"""Dropout whose CPU masks come from raw random bits, since torch draws a double for each unit."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_LEVELS = 2**16


def dropout(x: Tensor, rate: float, *, plus: Tensor | None = None) -> Tensor:
    """`plus + dropout(x)`. On a CPU the rate is rounded to a multiple of 1/65,536."""
    dropped = round(rate * _LEVELS)
    if x.device.type != "cpu" or not 0 < dropped < _LEVELS:
        x = functional.dropout(x, rate)
        return x if plus is None else plus + x
    # Seeded from torch's generator, which fairseq resets at each update for exact resuming.
    source = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = source.random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
    mask = np.multiply(bits >= dropped, _LEVELS / (_LEVELS - dropped), dtype=np.float32)
    scaled = torch.from_numpy(mask).view(x.shape).to(x.dtype)
    return x * scaled if plus is None else torch.addcmul(plus, x, scaled)
