"""Presets of fairseq's own `transformer` model. A flag on the command line overrides each value."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from fairseq.models import ARCH_MODEL_REGISTRY, register_model_architecture
from fairseq.models.transformer import TransformerModel, base_architecture
from torch import nn

from fairseq_curriculum.models.checks import require_heads_divide_width, require_joint_dictionary
from fairseq_curriculum.models.transeq.embedding import pretrained_rows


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
    defaults = {
        f"{side}_{name}": value
        for side in ("encoder", "decoder")
        for name, value in per_side.items()
    }
    for name, value in (defaults | others).items():
        setattr(args, name, getattr(args, name, value))
    base_architecture(args)
    for side in ("encoder", "decoder"):
        require_heads_divide_width(
            side,
            heads=getattr(args, f"{side}_attention_heads"),
            width=getattr(args, f"{side}_embed_dim"),
        )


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
            cls.initialise(model)
            for side, path in zip((model.encoder, model.decoder), paths, strict=True):
                if path:
                    ids, rows = pretrained_rows(side.dictionary, side.embed_tokens, Path(path))
                    side.embed_tokens.weight[ids] = rows
        return model

    @staticmethod
    def initialise(model: Any) -> None:
        """Keeps fairseq's initialisation."""


class _XavierBuilder(_Builder):
    @staticmethod
    def initialise(model: Any) -> None:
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
ARCH_MODEL_REGISTRY.update(transformer_small=_Builder, transformer_gyafc=_XavierBuilder)
