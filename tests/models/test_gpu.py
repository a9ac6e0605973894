import contextlib

import pytest
import torch
from torch.testing import assert_close

from models.helper import (
    PAD,
    VARIANTS,
    accuracy,
    batch,
    build_as_if_trained,
    generate,
    log_probs,
    train,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

GYAFC = "transformer_gyafc --decoder-layers 1 --decoder-embed-dim 16 --decoder-ffn-embed-dim 32"
DTYPES = {"fp32": torch.float32, "amp": torch.float32, "fp16": torch.half, "bf16": torch.bfloat16}
# The last row is a filler: nothing but </s> and padding.
INPUTS = batch([[4, 5, 4], [6, 7, 8, 9, 10, 11], []], [[7, 4, 4, 9], [8], []], columns=8)


def on_gpu():
    return {name: tensor.cuda() for name, tensor in INPUTS.items()}


@pytest.mark.parametrize("precision", DTYPES)
@pytest.mark.parametrize("flags", [*VARIANTS, GYAFC, "rewriter"])
def test_gpu_scores_match_the_cpus_and_gradients_are_finite(flags, precision):
    sizes = {"sizes": "--encoder-embed-dim 16"} if flags == "rewriter" else {}
    model, real = build_as_if_trained(flags, **sizes), INPUTS["prev_output_tokens"] != PAD
    expected = log_probs(model, INPUTS).detach()
    model.to("cuda", DTYPES[precision])
    with torch.autocast("cuda") if precision == "amp" else contextlib.nullcontext():
        scores = log_probs(model, on_gpu()).detach().cpu()
        loss = log_probs(model.train(), on_gpu())[..., 4].mean()
    assert_close(scores[real], expected[real], rtol=0, atol=0.2 if precision == "bf16" else 0.03)
    loss.backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all(), name


@pytest.mark.parametrize("flags", VARIANTS)
def test_gpu_training_never_waits_for_the_device(flags):
    model, inputs = build_as_if_trained(flags).cuda().train(), on_gpu()
    log_probs(model, inputs).mean().backward()  # moves the position table to the device
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = log_probs(model, inputs).mean()
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize(
    ("flags", "precision"),
    [
        ("transeq", "--fp16"),
        ("transeq --copy-gate", "--bf16"),
        ("transeq_seq --decoder-attention", "--amp"),
    ],
)
def test_gpu_training_masters_reversal_in_low_precision(reversal, tmp_path, flags, precision):
    train(reversal, tmp_path, f"{flags} {precision} --distributed-world-size 1", 200)
    decoding = ["--fp16"] if precision == "--fp16" else []
    assert accuracy(generate(reversal, tmp_path, "--beam", 6, *decoding)) >= 0.8
