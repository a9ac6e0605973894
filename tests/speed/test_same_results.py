"""The quick paths against fairseq's own criterion and optimiser."""

import copy
from argparse import Namespace

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary
from fairseq.data.language_pair_dataset import collate
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.optim.adam import FairseqAdam
from fairseq.utils import move_to_cuda
from omegaconf import OmegaConf

from fairseq_curriculum.kernels import layers, loss, transformer
from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.models.rewriter.config import RewriterConfig
from fairseq_curriculum.models.transeq.config import TranseqConfig
from fairseq_curriculum.training.criterion import FusedCrossEntropy
from fairseq_curriculum.training.optimizer import FusedAdam
from models.helper import with_random_blocks
from training.runs import needs_gpu

WORDS = Dictionary()
for number in range(40):
    WORDS.add_symbol(f"w{number}")
TASK = Namespace(source_dictionary=WORDS, target_dictionary=WORDS)
MODELS = [
    ("transformer", {}),
    ("transformer", {"encoder_normalize_before": True, "decoder_normalize_before": True}),
    ("transformer", {"share_all_embeddings": True, "activation_fn": "gelu"}),
    ("transformer", {"layernorm_embedding": True, "decoder_learned_pos": True}),
    ("transformer", {"cross_self_attention": True}),
    ("transformer", {"decoder_output_dim": 8}),
    ("transformer", {"left_pad_target": True}),
    ("transeq", {}),
    ("transeq", {"copy_gate": True, "share_all_embeddings": True}),
    ("transeq_trans", {}),
    ("transeq_seq", {"decoder_attention": True}),
    ("transeq_small", {}),
    ("rewriter", {}),
]
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu, id="gpu")]


def build(arch, **options):
    torch.manual_seed(0)
    options = {
        "encoder_embed_dim": 32, "encoder_ffn_embed_dim": 24, "encoder_layers": 2,
        "encoder_attention_heads": 2, "dropout": 0.0,
    } | options  # fmt: skip
    if arch == "transformer":
        cfg = Namespace(decoder_layers=2, decoder_attention_heads=4, **options)
    elif arch == "rewriter":
        cfg = RewriterConfig(encoder_embed_dim=32, dropout=0.0)
    else:
        cfg = TranseqConfig(**options)
    return with_random_blocks(ARCH_MODEL_REGISTRY[arch].build_model(cfg, TASK)).train()


def sample(rows, longest, device="cpu", left_pad_target=False):
    def sentence():
        words = torch.randint(4, len(WORDS), (int(torch.randint(longest, ())),))
        return torch.cat([words, torch.tensor([WORDS.eos()])])

    pairs = [{"id": i, "source": sentence(), "target": sentence()} for i in range(rows)]
    batch = collate(pairs, WORDS.pad(), WORDS.eos(), left_pad_target=left_pad_target)
    return move_to_cuda(batch) if device == "cuda" else batch


def losses_and_gradients(criterion, model, batches):
    model.zero_grad()
    logs = []
    for batch in batches:
        value, _, log = criterion(model, batch)
        (value * 0.25).backward()
        logs.append(log)
    return logs, {name: p.grad.clone() for name, p in model.named_parameters()}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("arch", "options", "smoothing"),
    [(*model, 0.1) for model in MODELS] + [(*MODELS[i], 0.0) for i in (0, 7, 8)],
)
def test_loss_and_gradients_equal_fairseqs(arch, options, smoothing, device, monkeypatch):
    monkeypatch.setitem(loss._CHUNK_ROWS, device, 16)
    monkeypatch.setattr(layers, "_SHORT", 12)  # so that the batches take both kinds of attention
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    model = build(arch, **options).to(device)
    left = options.get("left_pad_target", False)
    monkeypatch.setattr(TASK, "cfg", Namespace(left_pad_target=left), raising=False)
    batches = [sample(*shape, device, left) for shape in [(9, 11), (3, 30), (10, 11), (9, 11)]]
    criteria = [
        LabelSmoothedCrossEntropyCriterion(TASK, False, smoothing),
        FusedCrossEntropy(TASK, False, smoothing),
    ]
    expected, actual = (losses_and_gradients(c, model, batches) for c in criteria)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)
    quick = (arch, options) not in MODELS[4:7]
    assert criteria[1]._has_quick_layers(model) == quick


@pytest.mark.parametrize("gate", [-25.0, 200.0])
def test_a_saturated_copy_gate_has_fairseqs_loss_and_finite_gradients(gate):
    model, batch = build("transeq", copy_gate=True), sample(9, 11)
    torch.nn.init.constant_(model.decoder.copy_gate.bias, gate)
    (expected, _), (actual, gradients) = (
        losses_and_gradients(criterion(TASK, False, 0.1), model, [batch])
        for criterion in (LabelSmoothedCrossEntropyCriterion, FusedCrossEntropy)
    )
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)
    assert all(gradient.isfinite().all() for gradient in gradients.values())


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("arch", ["transeq_small", "rewriter"])
def test_the_copy_loss_in_bfloat16_is_near_the_full_one(arch, autocast):
    model, batch = build(arch), sample(9, 11)
    criterion = FusedCrossEntropy(TASK, False, 0.1)
    expected = criterion(model, batch)[0]
    with torch.autocast("cpu", enabled=autocast):
        actual = criterion(model if autocast else model.bfloat16(), batch)[0]
    actual.backward()
    torch.testing.assert_close(actual, expected, rtol=0.02, atol=0)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_dropout_falls_where_it_does_in_fairseqs_layers(monkeypatch):
    def in_place_of_dropout(x, p, *args, plus=0, **options):
        return plus + x * (1 - p)

    monkeypatch.setattr(torch.nn.functional, "dropout", in_place_of_dropout)
    for module in (layers, transformer):
        monkeypatch.setattr(module, "dropout", in_place_of_dropout)
    model, batch = build("transformer", dropout=0.3, activation_dropout=0.2), sample(9, 11)
    criteria = LabelSmoothedCrossEntropyCriterion, FusedCrossEntropy
    torch.testing.assert_close(*(c(TASK, False, 0.1)(model, batch)[0] for c in criteria))


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_dropout_keeps_the_mean_and_follows_torchs_seed(rate):
    x = torch.ones(301, 333, requires_grad=True)
    torch.manual_seed(3)
    first, second = dropout(x, rate), dropout(x, rate)
    assert (first == 0).float().mean().item() == pytest.approx(rate, abs=0.005)
    assert first.max().item() == pytest.approx(1 / (1 - rate), rel=1e-4)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(rate**2, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    torch.manual_seed(3)
    torch.testing.assert_close(dropout(x, rate, plus=x), first + x)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("place", ["dropout", "attention_dropout", "activation_dropout"])
def test_each_dropout_is_in_force_and_drawn_anew(place, device):
    model, batch = build("transformer", **{place: 0.5}).to(device), sample(9, 11, device)
    criterion = FusedCrossEntropy(TASK, False, 0.1)
    losses = []
    for seed in (1, 2, 1):
        torch.manual_seed(seed)
        losses.append(losses_and_gradients(criterion, model, [batch])[0][0]["loss"].item())
    assert losses[0] == losses[2] != losses[1]


@pytest.mark.parametrize("device", DEVICES)
def test_adam_takes_fairseqs_steps_and_keeps_its_state(device):
    cfg = {"lr": [0.01], "adam_betas": "(0.9, 0.98)", "adam_eps": 1e-3, "weight_decay": 0.1}
    cfg = OmegaConf.create(cfg | {"tpu": False, "fp16_adam_stats": False})
    torch.manual_seed(0)
    stock = [torch.randn(shape, device=device).requires_grad_() for shape in [(5, 3), (7,), (2,)]]
    ours = copy.deepcopy(stock)
    optimizers = FairseqAdam(cfg, stock), FusedAdam(cfg, ours)
    for step in range(12):
        for one, other in zip(stock, ours, strict=True):
            one.grad = torch.randn_like(one) * 0.01 * step
            other.grad = one.grad.clone()
        if step % 3 == 0:
            stock[2].grad = ours[2].grad = None
        norms = []
        for optimizer in optimizers:
            optimizer.multiply_grads(0.5)
            norms.append(optimizer.clip_grad_norm(0.1))
            optimizer.step()
        torch.testing.assert_close(*norms)
    torch.testing.assert_close(ours, stock)
    torch.testing.assert_close(*(optimizer.state_dict()["state"] for optimizer in optimizers))
