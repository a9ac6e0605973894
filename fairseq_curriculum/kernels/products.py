"""float32 matrix products through oneDNN, on the CPUs where torch's usual library is slow.

MKL does not use AVX-512 on AMD's processors, and oneDNN does. torch hands it a float32 product only
when it may round to bfloat16, which oneDNN then does only with Intel's AMX. So without AMX that
permission changes the library and not the precision.

oneDNN compiles a kernel for each shape, so it gets whole blocks of rows, and MKL gets the rest.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 256


@contextmanager
def _onednn() -> Iterator[None]:
    settings: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, settings.fp32_precision = settings.fp32_precision, "bf16"
    try:
        yield
    finally:
        settings.fp32_precision = before


@cache
def _onednn_is_quicker() -> bool:
    """Of the CPUs with AVX-512's bfloat16 and no AMX, nearly all are AMD's."""
    if not hasattr(torch.backends.mkldnn, "matmul"):  # before torch 2.9
        return False
    if torch.cpu._is_amx_tile_supported() or not torch.cpu._is_avx512_bf16_supported():
        return False
    unroundable = torch.full((BLOCK, BLOCK), 1 + 2**-20)
    with _onednn():
        return torch.equal(unroundable @ torch.eye(BLOCK), unroundable)


def _gains(x: Tensor) -> bool:
    plain = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return plain and _onednn_is_quicker()


def library_for(rows: Tensor) -> AbstractContextManager[None]:
    """The context in which products with this matrix are quickest."""
    return _onednn() if len(rows) % BLOCK == 0 and _gains(rows) else nullcontext()


def _parts(rows: int) -> list[slice]:
    cut = rows - rows % BLOCK
    return [part for part in (slice(0, cut), slice(cut, rows)) if part.start < part.stop]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        output = x.new_empty(len(x), len(weight))
        for part in _parts(len(x)):
            with library_for(x[part]):
                torch.addmm(bias, x[part], weight.t(), out=output[part])
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        of_x, of_weight = x.new_empty(x.shape), torch.zeros_like(weight)
        for part in _parts(len(x)):
            with library_for(x[part]):
                torch.mm(grad[part], weight, out=of_x[part])
                of_weight.addmm_(grad[part].t(), x[part])
        return of_x, of_weight, grad.sum(dim=0)


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """torch's `linear`. For a matrix x, the result is no view."""
    rows = x.flatten(0, -2)
    if len(rows) < BLOCK or not _gains(x):
        return functional.linear(x, weight, bias)
    output: Tensor = _Linear.apply(rows, weight, bias)  # type: ignore[no-untyped-call]
    return output if x.dim() == 2 else output.unflatten(0, x.shape[:-1])
