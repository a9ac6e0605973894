"""Products by blocks, against torch's own in float64."""

from contextlib import nullcontext

import pytest
import torch
from torch.nn import functional

from fairseq_curriculum.kernels import products


@pytest.mark.parametrize("shape", [(5,), (256,), (600,), (20, 27)])
@pytest.mark.parametrize("in_blocks", ["if this CPU gains", "always"])
def test_linear_and_its_gradients_keep_float32s_precision(shape, in_blocks, monkeypatch):
    if in_blocks == "always":
        monkeypatch.setattr(products, "_onednn_is_quicker", lambda: True)
        monkeypatch.setattr(products, "_onednn", nullcontext)
    torch.manual_seed(0)
    *inputs, above = (torch.randn(size) for size in [(*shape, 64), (96, 64), (96,), (*shape, 96)])
    results = []
    for linear, dtype in [(products.linear, torch.float32), (functional.linear, torch.float64)]:
        given = [tensor.to(dtype).requires_grad_() for tensor in inputs]
        output = linear(*given)
        results.append([output, *torch.autograd.grad(output, given, above.to(dtype))])
    # Rounded to bfloat16, they would be out by about 0.1.
    torch.testing.assert_close(*results, atol=5e-4, rtol=0, check_dtype=False)


def test_other_products_are_left_with_the_users_precision():
    settings = getattr(torch.backends.mkldnn, "matmul", None) or pytest.skip("torch is before 2.9")
    before = settings.fp32_precision
    products.linear(torch.ones(300, 8), torch.ones(4, 8), torch.ones(4))
    assert settings.fp32_precision == before
