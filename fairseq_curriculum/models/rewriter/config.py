"""The rewriter's settings."""

from dataclasses import dataclass

from fairseq.dataclass import FairseqDataclass

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.settings import require_heads_divide_width, require_rate, setting


@dataclass
class RewriterConfig(FairseqDataclass):
    encoder_embed_dim: int = setting(128, "width of the embeddings and of every layer")
    encoder_layers: int = setting(1, "bidirectional LSTM layers")
    encoder_attention_heads: int = setting(4, "heads in the encoder's self-attention")
    dropout: float = setting(0.1, "dropout between the layers")
    token_dropout: float = setting(0.0, "the share of tokens whose whole embedding is dropped")


def check(cfg: RewriterConfig) -> None:
    for name in ("dropout", "token_dropout"):
        require_rate(name, getattr(cfg, name))
    if cfg.encoder_layers < 1:
        raise UserError(f"--encoder-layers is {cfg.encoder_layers}; give at least 1")
    if (width := cfg.encoder_embed_dim) < 2 or width % 2:
        raise UserError(f"--encoder-embed-dim is {width}; give an even number, from 2 up")
    require_heads_divide_width("encoder", heads=cfg.encoder_attention_heads, width=width)
