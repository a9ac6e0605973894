"""Presets of fairseq's own `transformer` model. A flag on the command line overrides each value."""

from argparse import Namespace
from typing import Any

import torch
from fairseq.models import ARCH_MODEL_REGISTRY, register_model_architecture
from fairseq.models.transformer import TransformerModel, base_architecture
from torch import nn

from fairseq_curriculum.models.checks import require_heads_divide_width, require_joint_dictionary


def _pre_norm_transformer(
    args: Namespace, *, layers: int, width: int, heads: int, feed_forward: int, **others: object
) -> None:
    per_side = {
        "layers": layers,
        "embed_dim": width,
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


class _XavierBuilder(TransformerModel):
    """Builds fairseq's own transformer, then draws its weights as the authors did."""

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> Any:
        if args.share_all_embeddings:
            require_joint_dictionary(task, "--arch transformer_gyafc")
        model = TransformerModel.build_model(args, task)
        tables = [model.encoder.embed_tokens, model.decoder.embed_tokens]
        layers = [*model.encoder.layers, *model.decoder.layers]
        with torch.no_grad():
            for module in (module for layer in layers for module in layer.modules()):
                if isinstance(module, nn.Linear):
                    nn.init.xavier_uniform_(module.weight)
                    nn.init.zeros_(module.bias)
            if not args.encoder_embed_path:
                for table in dict.fromkeys(tables):
                    nn.init.xavier_uniform_(table.weight)
                    table.weight[table.padding_idx] = 0
        return model


# A preset can set sizes but not the initialisation. The preset's model name stays `transformer`,
# which is what converters look up.
ARCH_MODEL_REGISTRY["transformer_gyafc"] = _XavierBuilder
