"""The quick paths through fairseq-train."""

import pytest
import torch

from training.runs import assert_same_weights, binarise, needs_gpu, random_pairs, train, two_ranks

COMMON = "--max-tokens 300 --competence-steps 12 --label-smoothing 0.1"
STOCK = f"{COMMON} --criterion label_smoothed_cross_entropy --optimizer adam"
FUSED = f"{COMMON} --criterion fused_cross_entropy --optimizer fused_adam"
MIXED = "--mixed-precision bf16"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return binarise(tmp_path_factory.mktemp("data"), random_pairs(200), "--joined-dictionary")


def valid_loss(run):
    return float(run.logged("valid")[-1]["valid_loss"])


def on_gpu(*precisions):
    return [pytest.param(True, flag, marks=needs_gpu, id=f"gpu{flag}") for flag in precisions]


@pytest.mark.parametrize(
    ("gpu", "precision"), [(False, ""), (False, MIXED), *on_gpu("", "--bf16", "--amp", MIXED)]
)
def test_resuming_stays_exact(data, tmp_path, gpu, precision):
    # --bf16 keeps master weights that fairseq does not save, unless it is told to keep none.
    flags = f"{FUSED} {precision.replace('--bf16', '--memory-efficient-bf16')} --update-freq 2"
    flags += " --fp16-init-scale 1"  # nor does it save the scale, so avoid an overflow
    whole = train(data, tmp_path / "whole", f"{flags} --max-update 14", gpu=gpu)
    train(data, tmp_path / "parts", f"{flags} --max-update 3", gpu=gpu)
    assert_same_weights(whole, train(data, tmp_path / "parts", f"{flags} --max-update 14", gpu=gpu))


def test_a_run_may_change_between_the_stock_and_the_fused_parts(data, tmp_path):
    stock = train(data, tmp_path / "stock", f"{STOCK} --dropout 0 --max-update 15")
    for flags, stop in [(STOCK, 5), (FUSED, 12), (STOCK, 15)]:
        mixed = train(data, tmp_path / "mixed", f"{flags} --dropout 0 --max-update {stop}")
    assert valid_loss(mixed) == pytest.approx(valid_loss(stock), abs=0.002)


@pytest.mark.parametrize(("gpu", "precision"), on_gpu("--fp16", "--bf16", "--amp", MIXED))
@pytest.mark.parametrize("model", ["transformer_small", "transeq", "rewriter"])
def test_half_precision_reaches_the_stock_loss(data, tmp_path, gpu, precision, model):
    flags = f"{precision} --dropout 0 --max-update 40"
    both = {"stock": f"{STOCK} {flags}", "fused": f"{FUSED} {flags}"}
    stock, fused = (
        valid_loss(train(data, tmp_path / name, parts, gpu=gpu, arch=model))
        for name, parts in both.items()
    )
    assert fused == pytest.approx(stock, abs=0.05)


@pytest.mark.parametrize("backend", ["pytorch_ddp", "legacy_ddp"])
def test_two_ranks_equal_one_rank_with_twice_the_batches(data, tmp_path, backend):
    flags = "--difficulty none --batch-size 25 --required-batch-size-multiple 1 --dropout 0"
    flags += " --max-epoch 2 --adam-eps 1e-4"
    one = train(data, tmp_path / "one", f"{STOCK} {flags} --max-tokens 999 --update-freq 2")
    flags += f" --max-tokens 999 --ddp-backend {backend}"
    two = train(data, tmp_path / "two", f"{FUSED} {flags}", launch=two_ranks)
    name = "encoder.layers.0.fc1.weight"
    torch.testing.assert_close(
        *(run.checkpoint["model"][name] for run in (one, two)), atol=1e-4, rtol=0
    )
