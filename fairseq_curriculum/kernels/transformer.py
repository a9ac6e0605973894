"""The decoder's features for fairseq's own `transformer` model, through the quicker layers."""

from typing import Any

from torch import Tensor

from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.kernels.layers import decoder_layer, encoder_layer, rate

# Options of fairseq's transformer that `features` does not implement.
_OTHER_OPTIONS = (
    "encoder_layerdrop",
    "decoder_layerdrop",
    "checkpoint_activations",
    "cross_self_attention",
    "no_cross_attention",
    "quant_noise_pq",
    "base_layers",
    "scale_attn",
    "scale_heads",
    "scale_fc",
    "scale_resids",
    "encoder_xformers_att_config",
    "decoder_xformers_att_config",
)


def is_supported(model: Any) -> bool:
    decoder = model.decoder
    resized = decoder.project_in_dim is not None or decoder.project_out_dim is not None
    return not resized and not any(getattr(model.args, name, None) for name in _OTHER_OPTIONS)


def _embed(side: Any, tokens: Tensor) -> Tensor:
    x = side.embed_tokens(tokens) * side.embed_scale
    if side.embed_positions is not None:
        x = x + side.embed_positions(tokens)
    if side.layernorm_embedding is not None:
        x = side.layernorm_embedding(x)
    return dropout(x, rate(side.dropout_module))


def features(model: Any, source_tokens: Tensor, previous_tokens: Tensor) -> Tensor:
    """(batch, target, width): what the output projection is applied to."""
    encoder, decoder = model.encoder, model.decoder
    real = source_tokens.ne(encoder.padding_idx)
    source = _embed(encoder, source_tokens)
    for layer in encoder.layers:
        source = encoder_layer(layer, source, real)
    if encoder.layer_norm is not None:
        source = encoder.layer_norm(source)
    x = _embed(decoder, previous_tokens)
    for layer in decoder.layers:
        x = decoder_layer(layer, x, source, real)
    return x if decoder.layer_norm is None else decoder.layer_norm(x)
