"""Products by blocks: their values, and which of them oneDNN gets."""

from contextlib import contextmanager

import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from fairseq_curriculum.kernels import products


def output_and_gradients(linear, x, weight, bias, above):
    given = [tensor.clone().requires_grad_() for tensor in (x, weight, bias)]
    output = linear(*given)
    return [output, *torch.autograd.grad(output, given, above)]


class Products(TorchDispatchMode):
    """Stands in for oneDNN on any CPU, and notes each product's size and library."""

    def __init__(self):
        super().__init__()
        self.library, self.seen = "usual", []

    @contextmanager
    def onednn(self):
        self.library = "oneDNN"
        yield
        self.library = "usual"

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.overloadpacket.__name__ in ("mm", "addmm", "addmm_"):
            self.seen.append((self.library, max(args[-2].shape)))
        return func(*args, **kwargs or {})


@pytest.fixture
def spy(monkeypatch):
    spy = Products()
    monkeypatch.setattr(products, "_onednn_is_quicker", lambda: True)
    monkeypatch.setattr(products, "_onednn", spy.onednn)
    return spy


@pytest.mark.parametrize(
    ("shape", "parts"),
    [
        ((255,), [("usual", 255)]),
        ((256,), [("oneDNN", 256)]),
        ((600,), [("oneDNN", 512), ("usual", 88)]),
        ((20, 27), [("oneDNN", 512), ("usual", 28)]),
    ],
)
def test_whole_blocks_go_to_onednn_and_every_row_is_counted_once(spy, shape, parts):
    # Sums of small whole numbers are exact in float32, in any order.
    torch.manual_seed(0)
    sizes = [(*shape, 4), (6, 4), (6,), (*shape, 6)]
    tensors = [torch.randint(-9, 10, size).float() for size in sizes]
    with spy:
        actual = output_and_gradients(products.linear, *tensors)
    expected = output_and_gradients(functional.linear, *tensors)
    torch.testing.assert_close(actual, expected, atol=0, rtol=0)
    assert sorted(spy.seen) == sorted(3 * parts)  # the output, and two gradients


@pytest.mark.parametrize("autocast", [False, True])
def test_products_in_bfloat16_are_left_to_torch(spy, autocast):
    dtype = torch.float32 if autocast else torch.bfloat16
    with torch.autocast("cpu", enabled=autocast), spy:
        output = products.linear(*(torch.ones(n, dtype=dtype) for n in [(256, 4), (6, 4), 6]))
    assert (output.dtype, spy.seen) == (torch.bfloat16, [("usual", 256)])
    assert output.eq(5).all()


def test_this_cpus_library_keeps_every_bit_of_float32():
    # bfloat16 would round this to 1. An identity matrix adds nothing but zeros to it.
    x = torch.full((600, 64), 1 + 2**-20)
    output, of_x, *_ = output_and_gradients(products.linear, x, torch.eye(64), torch.zeros(64), x)
    assert torch.equal(output, x)
    assert torch.equal(of_x, x)


def test_other_products_are_left_with_the_users_precision():
    settings = getattr(torch.backends.mkldnn, "matmul", None) or pytest.skip("torch is before 2.9")
    before = settings.fp32_precision
    with pytest.raises(RuntimeError), products._onednn():
        assert settings.fp32_precision == "bf16"
        raise RuntimeError
    assert settings.fp32_precision == before != "bf16"
