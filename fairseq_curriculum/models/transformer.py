"""fairseq's own `transformer`: our presets, whose values any flag overrides, and its family."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from fairseq.models import ARCH_MODEL_REGISTRY, register_model_architecture
from fairseq.models.transformer import TransformerModel, base_architecture
from torch import nn

from fairseq_curriculum.models.family import Family, NoCTranslate2Error, Settings, arch_of
from fairseq_curriculum.models.settings import require_heads_divide_width, require_joint_dictionary
from fairseq_curriculum.models.transeq.embedding import pretrained_rows
from fairseq_curriculum.options import flag

_SIDES = ("encoder", "decoder")
# By their names in CTranslate2.
_ACTIVATIONS = {
    "relu": "RELU",
    "gelu": "GELU",
    "gelu_accurate": "GELUTanh",
    "gelu_fast": "GELUTanh",
}
_NOT_IN_CTRANSLATE2 = (
    "no_token_positional_embeddings", "no_cross_attention", "cross_self_attention",
    "adaptive_softmax_cutoff", "no_decoder_final_norm",
)  # fmt: skip


def _pre_norm_transformer(
    args: Namespace, *, layers: int, width: int, heads: int, feed_forward: int, **others: object
) -> None:
    per_side = {
        "layers": layers,
        "embed_dim": getattr(args, "encoder_embed_dim", width),
        "attention_heads": heads,
        "ffn_embed_dim": feed_forward,
        "normalize_before": True,
    }
    defaults = {f"{side}_{name}": value for side in _SIDES for name, value in per_side.items()}
    for name, value in (defaults | others).items():
        setattr(args, name, getattr(args, name, value))
    base_architecture(args)
    for side in _SIDES:
        heads, width = (getattr(args, f"{side}_{n}") for n in ("attention_heads", "embed_dim"))
        require_heads_divide_width(side, heads=heads, width=width)


@register_model_architecture("transformer", "transformer_small")
def transformer_small(args: Namespace) -> None:
    """A model that trains in minutes on a CPU.

    It works with one dictionary or two. With 4,000 joint types and `--share-all-embeddings` it
    has 1.4M parameters.
    """
    _pre_norm_transformer(
        args, layers=2, width=128, heads=4, feed_forward=512, share_decoder_input_output_embed=True
    )


@register_model_architecture("transformer", "transformer_gyafc")
def transformer_gyafc(args: Namespace) -> None:
    """The model of Kadotani et al. 2021. With 15,836 types it has 37,535,744 parameters."""
    _pre_norm_transformer(
        args,
        layers=4,
        width=512,
        heads=4,
        feed_forward=2048,
        share_all_embeddings=True,
        dropout=0.2,
        attention_dropout=0.2,
        activation_dropout=0.2,
    )


class _Builder(TransformerModel):
    """Builds fairseq's own transformer, but reads word vectors with this package's reader."""

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> Any:
        if args.share_all_embeddings:
            require_joint_dictionary(task, "--share-all-embeddings (part of transformer_gyafc)")
        paths = args.encoder_embed_path, args.decoder_embed_path
        # `args` goes into the checkpoint, which must not need the files.
        args.encoder_embed_path = args.decoder_embed_path = None
        model = TransformerModel.build_model(args, task)
        with torch.no_grad():
            if arch_of(vars(args)) == "transformer_gyafc":
                _initialise_by_xavier(model)
            for side, path in zip((model.encoder, model.decoder), paths, strict=True):
                if path:
                    ids, rows = pretrained_rows(side.dictionary, side.embed_tokens, Path(path))
                    side.embed_tokens.weight[ids] = rows
        return model


def _initialise_by_xavier(model: Any) -> None:
    """As Kadotani et al. did."""
    layers = [*model.encoder.layers, *model.decoder.layers]
    for module in (module for layer in layers for module in layer.modules()):
        if isinstance(module, nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            nn.init.zeros_(module.bias)
    for table in dict.fromkeys([model.encoder.embed_tokens, model.decoder.embed_tokens]):
        nn.init.xavier_uniform_(table.weight)
        table.weight[table.padding_idx] = 0


# A preset can set sizes but not how the model is built. Its model name stays `transformer`, which
# is what converters look up.
ARCH_MODEL_REGISTRY.update(transformer_small=_Builder, transformer_gyafc=_Builder)


class _Transformers(Family):
    def architecture(self, given: Settings) -> dict[str, Any]:
        shape, cutoff = super().architecture(given), "adaptive_softmax_cutoff"
        if shape.get(cutoff):  # fairseq would eval() a string
            shape[cutoff] = [int(n) for n in str(shape[cutoff]).strip("[]()").split(",")]
        return shape

    def ctranslate2_spec(self, model: Any) -> Any:
        """Its own `FairseqConverter` obeys the paths in a checkpoint, so only parts of it serve."""
        from ctranslate2.converters.fairseq import set_transformer_decoder, set_transformer_encoder
        from ctranslate2.specs import Activation, TransformerSpec

        settings = {name: getattr(model.args, name, None) for name in self.settings}
        encoder, decoder = model.encoder, model.decoder
        for name in ("attention_heads", "normalize_before"):
            if settings[f"encoder_{name}"] != settings[f"decoder_{name}"]:
                raise NoCTranslate2Error(f"its encoder and decoder differ in {flag(name)[2:]}")
        if settings["activation_fn"] not in _ACTIVATIONS:
            raise NoCTranslate2Error(f"it uses --activation-fn {settings['activation_fn']}")
        for name in filter(settings.get, _NOT_IN_CTRANSLATE2):
            raise NoCTranslate2Error(f"it uses {flag(name)}")
        spec = TransformerSpec.from_config(
            (len(encoder.layers), len(decoder.layers)),
            settings["encoder_attention_heads"],
            pre_norm=settings["encoder_normalize_before"],
            activation=getattr(Activation, _ACTIVATIONS[settings["activation_fn"]]),
            layernorm_embedding=settings["layernorm_embedding"],
        )
        set_transformer_encoder(spec.encoder, encoder)
        set_transformer_decoder(spec.decoder, decoder)
        spec.register_source_vocabulary(encoder.dictionary.symbols)
        spec.register_target_vocabulary(decoder.dictionary.symbols)
        spec.config.decoder_start_token = spec.config.eos_token
        spec.config.add_source_eos = True
        return spec


FAMILY = _Transformers(
    models=["transformer"],
    settings=(
        *(
            f"{side}_{name}"
            for side in _SIDES
            for name in ("layers", "embed_dim", "ffn_embed_dim", "attention_heads",
                         "normalize_before", "learned_pos")
        ),
        "activation_fn", "decoder_input_dim", "decoder_output_dim", "max_source_positions",
        "max_target_positions", "share_all_embeddings", "share_decoder_input_output_embed",
        "no_scale_embedding", "layernorm_embedding", "adaptive_softmax_factor",
        "tie_adaptive_weights", "tie_adaptive_proj", *_NOT_IN_CTRANSLATE2,
    ),
    adjustable=["max_source_positions", "max_target_positions"],
)  # fmt: skip
