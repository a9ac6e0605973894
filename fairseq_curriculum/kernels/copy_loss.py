"""Label-smoothed cross-entropy under a copy gate, without building the mixed distribution.

With P(w) = g p(w) + (1 - g) (the attention on w), a word that the source lacks has
log P(w) = log g + log p(w). So the sum over the vocabulary that smoothing needs is

    V log g + sum(log p) + the sum over the source's distinct words of log(P(w) / (g p(w))),

and P itself is needed only at the target and at the source's words. Only there does it get the
floor that the model puts under every probability. The sum of the logits needs only the sum of the
weights.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from fairseq_curriculum.kernels.products import linear

# Keeps the logarithm and its gradient finite, also under fp16's loss scale.
LEAST_PROBABILITY = 1e-20


class _Normalised(torch.autograd.Function):
    """Of each row of logits, in float32: the entries at `ids`, and the log of the softmax's sum."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        p = logits.softmax(dim=1, dtype=torch.float32)
        ctx.save_for_backward(p, ids)
        # Taken at the likeliest word, whose p cannot underflow.
        normaliser = logits.amax(dim=1, keepdim=True) - p.amax(dim=1, keepdim=True).log()
        return logits.gather(1, ids).float(), normaliser

    @staticmethod
    def backward(ctx: Any, picked: Tensor, normaliser: Tensor) -> tuple[Tensor, None]:
        p, ids = ctx.saved_tensors  # p is used up, so torch refuses a second backward pass
        return p.mul_(normaliser).scatter_add_(1, ids, picked), None


def copy_loss(
    features: Tensor,
    projection: tuple[Tensor, Tensor],
    target: Tensor,
    *,
    gate: Tensor,
    attention: Tensor,
    source: Tensor,
    epsilon: float,
    pad: int,
) -> tuple[Tensor, Tensor]:
    """The summed smoothed loss and negative log-likelihood of `target` (batch, time).

    Args:
        features: (batch, time, width)
        projection: the output layer's weight and bias
        gate: (batch, time, 1), the logit of g
        attention: (batch, time, source), in float32
        source: (batch, source), the tokens
    """
    with torch.autocast(features.device.type, enabled=False):
        same = source[:, :, None].eq(source[:, None]).float()
        on_target = (attention * target[..., None].eq(source[:, None])).sum(dim=2, keepdim=True)
        attended = torch.cat([on_target, attention @ same], dim=2)
    words = source[:, None].expand_as(attention)
    repeats = same.sum(dim=1, keepdim=True).expand_as(attention)
    ids = torch.cat([target[..., None], words], dim=2)

    rows = [part.flatten(0, 1) for part in (features, gate.float(), attended, repeats, ids)]
    if features.device.type == "cpu":  # a GPU would have to wait to learn the shape
        kept = target.flatten().ne(pad).nonzero()[:, 0]
        rows = [part.index_select(0, kept) for part in rows]
    features, gate, attended, repeats, ids = rows

    weight, bias = projection
    picked, normaliser = _Normalised.apply(linear(features, weight, bias), ids)  # type: ignore[no-untyped-call]
    offset, size = functional.logsigmoid(gate) - normaliser, len(weight)
    total = (features * weight.sum(dim=0, dtype=torch.float32)).sum(dim=1, keepdim=True)
    total, generated = total + bias.sum(dtype=torch.float32), offset + picked
    mixed = (generated.exp() + (-gate).sigmoid() * attended + LEAST_PROBABILITY).log()
    gained = ((mixed - generated)[:, 1:] / repeats).sum(dim=1, keepdim=True)
    real = ids[:, :1].ne(pad)
    nll, smooth = (-(part * real).sum() for part in (mixed[:, :1], size * offset + total + gained))
    share = epsilon / (size - 1)
    return (1 - epsilon - share) * nll + share * smooth, nll.detach()
