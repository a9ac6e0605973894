"""fairseq's transformer layers over whole sentences, batch first, in fewer operations.

Queries, keys and values come from one product, attention returns no weights,
and no branch depends on the data. States are (batch, time, width).
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.kernels.products import linear

_SHORT = 20  # keys; beyond this torch's fused attention is quicker


def rate(module: Any) -> float:
    """The rate at which a FairseqDropout drops just now."""
    return float(module.p) if module.training or module.apply_during_inference else 0.0


def _apply(module: Any, x: Tensor) -> Tensor:
    return linear(x, module.weight, module.bias)


def _project(x: Tensor, heads: int, *linears: Any) -> tuple[Tensor, ...]:
    """Each projection of x, as (batch, heads, time, width / heads)."""
    weight = torch.cat([module.weight for module in linears])
    bias = torch.cat([module.bias for module in linears])
    joined = linear(x, weight, bias).unflatten(2, (len(linears), heads, -1))
    return tuple(part.transpose(1, 2) for part in joined.unbind(2))


def _attend(
    attention: Any, x: Tensor, memory: Tensor | None = None, visible: Tensor | None = None
) -> Tensor:
    """Over `memory` or else x itself; to the `visible` (batch, time) keys or else causally."""
    heads = attention.num_heads
    if memory is None:
        query, key, value = _project(x, heads, attention.q_proj, attention.k_proj, attention.v_proj)
    else:
        (query,) = _project(x, heads, attention.q_proj)
        key, value = _project(memory, heads, attention.k_proj, attention.v_proj)
    short = x.device.type == "cpu" and key.size(2) <= _SHORT
    attend = _short_attention if short else _fused_attention
    mixed = attend(query, key, value, visible, rate(attention.dropout_module))
    return _apply(attention.out_proj, mixed.transpose(1, 2).flatten(2))


def _fused_attention(
    query: Tensor, key: Tensor, value: Tensor, visible: Tensor | None, dropped: float
) -> Tensor:
    # cuDNN's attention compiles anew for each shape, and batches have hundreds.
    backends = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    mask = None if visible is None else visible[:, None, None]
    with sdpa_kernel(backends) if query.is_cuda else nullcontext():
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask=mask, dropout_p=dropped, is_causal=mask is None
        )


def _short_attention(
    query: Tensor, key: Tensor, value: Tensor, visible: Tensor | None, dropped: float
) -> Tensor:
    """The same, with the keys outermost for the softmax: a few would not fill a CPU's vectors."""
    scores = (key @ query.mT).permute(2, 0, 1, 3)  # (keys, batch, heads, queries)
    if visible is None:
        hidden = scores.new_ones(len(scores), len(scores), dtype=torch.bool).tril(-1)[:, None, None]
    else:
        hidden = ~visible.t()[:, :, None, None]
    mask = scores.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
    weights = mask.add(scores, alpha=query.size(3) ** -0.5).softmax(dim=0)
    return dropout(weights, dropped).permute(1, 2, 3, 0) @ value


def _feed_forward(layer: Any, x: Tensor) -> Tensor:
    activation = functional.relu_ if layer.activation_fn is functional.relu else layer.activation_fn
    hidden = activation(_apply(layer.fc1, x.flatten(0, 1)))  # in place only on what is no view
    output = _apply(layer.fc2, dropout(hidden, rate(layer.activation_dropout_module)))
    return output.view(x.shape)


def _residual(layer: Any, norm: Any, x: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
    before = layer.normalize_before
    x = dropout(block(norm(x) if before else x), rate(layer.dropout_module), plus=x)
    return x if before else norm(x)


def encoder_layer(layer: Any, x: Tensor, real: Tensor) -> Tensor:
    """`real` (batch, time) is false at padding."""
    to_itself = partial(_attend, layer.self_attn, visible=real)
    x = _residual(layer, layer.self_attn_layer_norm, x, to_itself)
    return _residual(layer, layer.final_layer_norm, x, partial(_feed_forward, layer))


def decoder_layer(layer: Any, x: Tensor, source: Tensor, source_real: Tensor) -> Tensor:
    """For targets padded on the right, where the causal mask already hides the padding."""
    x = _residual(layer, layer.self_attn_layer_norm, x, partial(_attend, layer.self_attn))
    to_source = partial(_attend, layer.encoder_attn, memory=source, visible=source_real)
    x = _residual(layer, layer.encoder_attn_layer_norm, x, to_source)
    return _residual(layer, layer.final_layer_norm, x, partial(_feed_forward, layer))
