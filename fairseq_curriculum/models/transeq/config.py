"""The settings of TRANSEQ and its ablations. The defaults are the paper's, for Quora."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Optional

from fairseq.dataclass import FairseqDataclass

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.settings import require_rate, setting
from fairseq_curriculum.options import flag


# ruff: noqa: UP045
@dataclass
class TranseqConfig(FairseqDataclass):
    encoder_embed_dim: int = setting(300, "width of the source embeddings and the transformer")
    encoder_layers: int = setting(6, "transformer layers")
    encoder_attention_heads: int = setting(6, "heads in each transformer layer")
    encoder_ffn_embed_dim: int = setting(2048, "width of the feed-forward blocks")
    decoder_embed_dim: Optional[int] = setting(
        None, "width of the target embeddings (default: --encoder-embed-dim)"
    )
    gru_dim: Optional[int] = setting(None, "units in each GRU (default: --encoder-embed-dim)")
    share_all_embeddings: bool = setting(
        False, "one table for source, target and output; needs a joint dictionary"
    )

    dropout: float = setting(0.7, "dropout on the output of each transformer block")
    embedding_dropout: float = setting(0.0, "dropout on the transformer's input")
    attention_dropout: float = setting(0.0, "dropout on the transformer's attention weights")
    activation_dropout: float = setting(0.0, "dropout inside the feed-forward blocks")
    gru_dropout: float = setting(0.0, "dropout on both GRUs' inputs and the decoder's output")

    word_vectors: Optional[str] = setting(
        None,
        "GloVe or word2vec text (plain, .gz or .zip) that starts the source embeddings",
        argparse_alias="--encoder-embed-path",
    )
    word_vectors_member: Optional[str] = setting(None, "the file to read within a .zip")
    freeze_word_vectors: bool = setting(False, "do not train the source embeddings")

    decoder_attention: bool = setting(False, "let the decoder attend to the encoder's states")
    copy_gate: bool = setting(
        False, "let the decoder copy source tokens; turns attention on, needs a joint dictionary"
    )
    copy_tracking: bool = setting(
        False, "tell the decoder where in the source its last tokens stand; turns copying on"
    )
    bidirectional_gru: bool = setting(
        False, "let half of the GRU encoder's units read the source backwards"
    )


def _changed(name: str, default: object) -> Any:
    return field(default=default, metadata=TranseqConfig.__dataclass_fields__[name].metadata)


@dataclass
class TranseqSmallConfig(TranseqConfig):
    encoder_embed_dim: int = _changed("encoder_embed_dim", 128)
    encoder_layers: int = _changed("encoder_layers", 2)
    encoder_attention_heads: int = _changed("encoder_attention_heads", 4)
    encoder_ffn_embed_dim: int = _changed("encoder_ffn_embed_dim", 256)
    dropout: float = _changed("dropout", 0.2)
    embedding_dropout: float = _changed("embedding_dropout", 0.2)
    gru_dropout: float = _changed("gru_dropout", 0.2)


def resolved(given: TranseqConfig, *, always_on: Iterable[str] = ()) -> TranseqConfig:
    """A plain copy with the defaults that depend on other settings filled in, and checked."""
    cfg = TranseqConfig(**{f.name: getattr(given, f.name) for f in fields(TranseqConfig)})
    for name in always_on:
        setattr(cfg, name, True)
    for name in ("decoder_embed_dim", "gru_dim"):
        if getattr(cfg, name) is None:
            setattr(cfg, name, cfg.encoder_embed_dim)
    cfg.copy_gate |= cfg.copy_tracking
    cfg.decoder_attention |= cfg.copy_gate
    _check(cfg)
    return cfg


def _check(cfg: TranseqConfig) -> None:
    for name, value in vars(cfg).items():
        least = 4 if name == "encoder_embed_dim" else 1  # two frequencies of sinusoid
        if name.endswith("dropout"):
            require_rate(name, value)
        if name.endswith(("_dim", "_layers", "_heads")) and value < least:
            raise UserError(f"{flag(name)} is {value}; give at least {least}")
    if not cfg.word_vectors and (cfg.freeze_word_vectors or cfg.word_vectors_member):
        raise UserError(
            "--freeze-word-vectors and --word-vectors-member need a file; add --word-vectors FILE"
        )
    if cfg.bidirectional_gru and cfg.gru_dim == 1:
        raise UserError("--bidirectional-gru needs a unit for each direction; raise --gru-dim")
    widths = (cfg.encoder_embed_dim, cfg.decoder_embed_dim, cfg.gru_dim)
    if cfg.share_all_embeddings and len(set(widths)) > 1:
        raise UserError(
            "--share-all-embeddings needs --encoder-embed-dim, --decoder-embed-dim and --gru-dim "
            f"to be equal, but they are {widths}; give only the first"
        )
