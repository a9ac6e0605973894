import os
from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from fairseq import options, tasks
from torch.utils._python_dispatch import TorchDispatchMode

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.training import precision
from training.runs import binarise, random_pairs, train

CPU = torch.device("cpu")
FUSED = "--criterion fused_cross_entropy"
SIZES = "--encoder-embed-dim 32 --encoder-layers 1"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return binarise(tmp_path_factory.mktemp("data"), random_pairs(40), "--joined-dictionary")


def common(**given):
    return SimpleNamespace(**{"fp16": False, "bf16": False, "amp": False} | given)


class Products(TorchDispatchMode):
    """Counts the multiplications in matrix products, by the type that they come out in."""

    def __init__(self):
        super().__init__()
        self.work = Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        output = func(*args, **kwargs or {})
        if func.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.addmm):
            self.work[output.dtype] += output.numel() * args[-1].shape[0]
        return output


def step(data, flags):
    """One batch's loss and gradient, and the share of its products' work done in bfloat16."""
    words = f"{data} --task curriculum_translation {SIZES} --dropout 0 --arch {flags}".split()
    args = options.parse_args_and_arch(options.get_training_parser(), words)
    task = tasks.setup_task(args)
    task.load_dataset("valid")
    torch.manual_seed(1)
    model = task.build_model(args)
    trainer = SimpleNamespace(cfg=SimpleNamespace(common=args), get_model=lambda: model, device=CPU)
    task._choose_precision(trainer)
    sample = task.dataset("valid").collater(list(task.dataset("valid")))
    optimizer = SimpleNamespace(backward=torch.Tensor.backward)
    with Products() as products:
        loss, *_ = task.train_step(sample, model, task.build_criterion(args), optimizer, 0)
    share = products.work[torch.bfloat16] / products.work.total()
    return loss.item(), torch.cat([p.grad.flatten() for p in model.parameters()]), share


@pytest.mark.parametrize(
    "flags",
    [
        f"transformer_small {FUSED}",
        "transformer_small",
        f"transeq --encoder-attention-heads 2 {FUSED}",
        f"transeq_seq --copy-gate {FUSED}",
        "transeq_trans --encoder-attention-heads 2 --copy-gate",
        "lstm --decoder-embed-dim 32 --decoder-out-embed-dim 32",
    ],
)
def test_bfloat16_products_give_nearly_the_float32_loss_and_gradient(data, flags):
    loss, gradient, share = step(data, flags)
    mixed_loss, mixed_gradient, mixed_share = step(data, f"{flags} --mixed-precision bf16")
    assert (share, mixed_share, mixed_gradient.dtype) == (0, 1, torch.float32)
    # bfloat16 keeps 8 bits, so a value is within 0.4%.
    assert mixed_loss == pytest.approx(loss, rel=0.01)
    assert (mixed_gradient - gradient).norm() < 0.1 * gradient.norm()


def test_weights_and_optimiser_state_stay_in_float32_and_the_log_says_what_was_chosen(
    data, tmp_path
):
    run = train(
        data, tmp_path, "--difficulty none --batch-size 8 --max-update 1 --mixed-precision bf16"
    )
    states = run.checkpoint["last_optimizer_state"]["state"].values()
    tensors = [*run.checkpoint["model"].values(), *(state["exp_avg"] for state in states)]
    assert {tensor.dtype for tensor in tensors} == {torch.float32}
    assert "| mixed precision: bf16 (" in run.result.stdout


@pytest.mark.parametrize(
    ("native", "width", "given", "chosen"),
    [
        (True, 300, {}, True),
        (True, 128, {}, False),
        (False, 300, {}, False),
        (True, 300, {"amp": True}, False),
    ],
)
def test_auto_takes_bfloat16_only_where_it_can_gain(monkeypatch, native, width, given, chosen):
    monkeypatch.setattr(precision, "has_native_bfloat16", lambda device: native)
    model = torch.nn.Sequential(torch.nn.Linear(width, 4 * width), torch.nn.Linear(4 * width, 1))
    assert precision.choose("auto", common(**given), model, CPU)[0] == chosen


def test_it_is_refused_beside_fairseqs_own_low_precision():
    with pytest.raises(UserError, match="replaces fairseq's --fp16"):
        precision.choose("bf16", common(fp16=True), torch.nn.Linear(1, 1), CPU)


def test_bfloat16_on_a_cpu_limits_the_kept_kernels_unless_the_user_has(data, monkeypatch):
    monkeypatch.setattr(os, "environ", {"LRU_CACHE_CAPACITY": "500"})
    step(data, "transformer_small --mixed-precision off")
    assert "ONEDNN_PRIMITIVE_CACHE_CAPACITY" not in os.environ
    step(data, "transformer_small --mixed-precision bf16")
    assert os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] == "64"
    assert os.environ["LRU_CACHE_CAPACITY"] == "500"
