"""fairseq's transformer in CTranslate2's form.

CTranslate2's own `FairseqConverter` wants the checkpoint and obeys the paths in it, so only its
functions that copy layers are used.
"""

from collections.abc import Mapping
from typing import Any

_ACTIVATIONS = {
    "relu": "RELU",
    "gelu": "GELU",
    "gelu_accurate": "GELUTanh",
    "gelu_fast": "GELUTanh",
}


def obstacle(settings: Mapping[str, Any]) -> str | None:
    for name in ("attention_heads", "normalize_before"):
        if settings[f"encoder_{name}"] != settings[f"decoder_{name}"]:
            return f"its encoder and decoder differ in {name.replace('_', '-')}"
    if settings["activation_fn"] not in _ACTIVATIONS:
        return f"it uses --activation-fn {settings['activation_fn']}"
    for name in (
        "no_token_positional_embeddings", "no_cross_attention", "cross_self_attention",
        "adaptive_softmax_cutoff", "no_decoder_final_norm",
    ):  # fmt: skip
        if settings.get(name):
            return f"it uses --{name.replace('_', '-')}"
    return None


def transformer_spec(model: Any, settings: Mapping[str, Any]) -> Any:
    from ctranslate2.converters.fairseq import set_transformer_decoder, set_transformer_encoder
    from ctranslate2.specs import Activation, TransformerSpec

    encoder, decoder = model.encoder, model.decoder
    spec = TransformerSpec.from_config(
        (len(encoder.layers), len(decoder.layers)),
        settings["encoder_attention_heads"],
        pre_norm=settings["encoder_normalize_before"],
        activation=getattr(Activation, _ACTIVATIONS[settings["activation_fn"]]),
        layernorm_embedding=settings.get("layernorm_embedding", False),
    )
    set_transformer_encoder(spec.encoder, encoder)
    set_transformer_decoder(spec.decoder, decoder)
    spec.register_source_vocabulary(encoder.dictionary.symbols)
    spec.register_target_vocabulary(decoder.dictionary.symbols)
    spec.config.decoder_start_token = spec.config.eos_token
    spec.config.add_source_eos = True
    return spec
