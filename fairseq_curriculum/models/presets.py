"""Presets of fairseq's own `transformer` model. A flag on the command line overrides each value."""

from argparse import Namespace

from fairseq.models import register_model_architecture
from fairseq.models.transformer import base_architecture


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


@register_model_architecture("transformer", "transformer_small")
def transformer_small(args: Namespace) -> None:
    """A model that trains in minutes on a CPU.

    It works with one dictionary or two. With 4,000 joint types and `--share-all-embeddings` it
    has 1.4M parameters.
    """
    _pre_norm_transformer(
        args, layers=2, width=128, heads=4, feed_forward=512, share_decoder_input_output_embed=True
    )
