"""Writing a transformer as a CTranslate2 model.

CTranslate2's own `FairseqConverter` wants the checkpoint and obeys the paths in it, so only its
functions that copy layers are used.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ctranslate2
from ctranslate2.converters import Converter
from ctranslate2.converters.fairseq import set_transformer_decoder, set_transformer_encoder
from ctranslate2.specs import Activation, TransformerSpec

from fairseq_curriculum.decoding.export.checkpoint import log_probabilities

_ACTIVATIONS = {
    "relu": "RELU",
    "gelu": "GELU",
    "gelu_accurate": "GELUTanh",
    "gelu_fast": "GELUTanh",
}
_TOLERANCE = 0.005  # in one token's log-probability


class _FromModel(Converter):
    def __init__(self, model: Any, architecture: Mapping[str, Any]) -> None:
        self._model, self._architecture = model, architecture

    def _load(self) -> Any:
        encoder, decoder, settings = self._model.encoder, self._model.decoder, self._architecture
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


def _obstacle(settings: Mapping[str, Any]) -> str | None:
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


def convert(model: Any, architecture: Mapping[str, Any], out: Path, weights: str) -> str | None:
    """Returns the reason, if CTranslate2 cannot compute what the model computes."""
    if obstacle := _obstacle(architecture):
        return obstacle
    converter = _FromModel(model, architecture)
    converter.convert(str(out))
    length = min(8, *(n - 1 for n in model.max_positions()))
    source, target = (s.dictionary.symbols[4:][:length] for s in (model.encoder, model.decoder))
    theirs = ctranslate2.Translator(str(out), intra_threads=1).score_batch([source], [target])[0]
    both = zip(log_probabilities(model, (source, target)), theirs.log_probs, strict=True)
    if not all(abs(one - other) < _TOLERANCE for one, other in both):
        return "the converted model gives other probabilities"
    if weights != "float32":
        converter.convert(str(out), quantization=weights, force=True)
    return None
