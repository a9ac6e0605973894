"""The output projection joined with label-smoothed cross-entropy.

With fairseq's smoothing, each of the V - 1 wrong words has the share s = epsilon / (V - 1), so

    loss = -(1 - epsilon - s) log p(target) - s sum(log p)
    d loss / d logits = p - s - (1 - epsilon - s) onehot(target).

The gradient is taken chunk by chunk with the loss, so a batch's logits are never all in memory.
The terms in s are linear in the weights, so they need only the weights' sum, and no pass over the
logits.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_curriculum.kernels.products import BLOCK, library_for

# On a CPU, few enough for a chunk's logits to stay in the cache.
_CHUNK_ROWS = {"cpu": BLOCK, "cuda": 2048}


class _ProjectedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        real: Tensor,
        epsilon: float,
    ) -> tuple[Tensor, Tensor]:
        share = epsilon / (len(weight) - 1)
        peak = 1 - epsilon - share
        rows = _CHUNK_ROWS.get(features.device.type, len(features))
        normalisers, chosen, feature_grads = [], [], []
        weight_grad, bias_grad = (
            torch.zeros_like(tensor) if tensor is not None and needed else None
            for tensor, needed in zip((weight, bias), ctx.needs_input_grad[1:], strict=False)
        )
        for x, y, counts in zip(*(t.split(rows) for t in (features, target, real)), strict=True):
            with library_for(x):
                logits = functional.linear(x, weight, bias)
            p = logits.softmax(dim=1, dtype=torch.float32)
            # log p = logit - normaliser, taken at the likeliest word, whose p cannot underflow.
            normalisers.append(logits.amax(dim=1, keepdim=True) - p.amax(dim=1, keepdim=True).log())
            chosen.append(logits.gather(1, y))
            grad = p.scatter_add_(1, y, torch.full_like(normalisers[-1], -peak)).to(x.dtype)
            with library_for(x):
                feature_grads.append(grad @ weight)
                if weight_grad is not None:
                    weight_grad.addmm_(grad.t(), x * counts)
            if bias_grad is not None:
                bias_grad.addmv_(grad.t(), counts[:, 0].to(x.dtype))
        grads = torch.cat(feature_grads), weight_grad, bias_grad
        logit_sum: Any = 0
        if share:
            weight_sum, tokens = weight.sum(dim=0, dtype=torch.float32), real.sum()
            feature_sum = (features * real).sum(dim=0, dtype=torch.float32)
            logit_sum = feature_sum @ weight_sum
            logit_sum += 0 if bias is None else tokens * bias.float().sum()
            for part, total in zip(grads, (weight_sum, feature_sum, tokens), strict=True):
                if part is not None:
                    part.sub_((share * total).to(part.dtype))
        ctx.save_for_backward(grads[0].mul_(real), weight_grad, bias_grad)
        normaliser = torch.cat(normalisers) * real
        nll_loss = (normaliser - torch.cat(chosen) * real).sum()
        smooth_loss = len(weight) * normaliser.sum() - logit_sum
        ctx.mark_non_differentiable(nll_loss)
        return peak * nll_loss + share * smooth_loss, nll_loss

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        scaled = (None if saved is None else saved * grad for saved in ctx.saved_tensors)
        return *scaled, None, None, None


def projected_loss(
    features: Tensor, projection: nn.Linear, target: Tensor, *, epsilon: float, pad: int
) -> tuple[Tensor, Tensor]:
    """The summed smoothed loss and negative log-likelihood of `target` (batch, time).

    `features` are (batch, time, width).
    """
    features, target = features.flatten(0, 1), target.reshape(-1, 1)
    device = features.device.type
    if device == "cpu":  # a GPU would have to wait to learn the shape
        kept = target[:, 0].ne(pad).nonzero()[:, 0]
        features, target = features.index_select(0, kept), target[kept]
    inputs: list[Tensor | None] = [features, projection.weight, projection.bias]
    if torch.is_autocast_enabled(device):
        inputs = [t if t is None else t.to(torch.get_autocast_dtype(device)) for t in inputs]
    with torch.autocast(device, enabled=False):
        losses: tuple[Tensor, Tensor] = _ProjectedLoss.apply(  # type: ignore[no-untyped-call]
            *inputs, target, target.ne(pad), epsilon
        )
    return losses
