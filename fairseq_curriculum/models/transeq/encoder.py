"""TRANSEQ's stacked encoders (Egonmwan and Chali 2019, section 3.1)."""

from typing import NamedTuple

from fairseq.models import FairseqEncoder
from fairseq.models.transformer.transformer_config import EncDecBaseConfig, TransformerConfig
from fairseq.modules import FairseqDropout, LayerNorm, SinusoidalPositionalEmbedding
from fairseq.modules.transformer_layer import TransformerEncoderLayerBase
from torch import Tensor, nn

from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.kernels.layers import encoder_layer, rate
from fairseq_curriculum.models.settings import require_heads_divide_width
from fairseq_curriculum.models.transeq.config import TranseqConfig
from fairseq_curriculum.models.transeq.embedding import ScaledEmbedding
from fairseq_curriculum.models.transeq.gru import BidirectionalGRU, PaddedGRU

_GLOVE_ROOT_MEAN_SQUARE = 0.37


class Encoded(NamedTuple):
    summary: Tensor
    """(batch, units): the decoder's first state."""
    states: Tensor
    """(batch, source, units); with no columns where the decoder does not attend."""
    tokens: Tensor
    """(batch, source)"""


class TransformerStack(nn.Module):
    """Section 3.1.1: pre-norm layers over embeddings and sinusoidal positions.

    The words must outweigh the positions and the blocks' first, random outputs, or the GRU above
    learns little from them. So each block starts by adding nothing, and the embeddings get the
    size that tensor2tensor's factor, sqrt(width), gives to GloVe.
    """

    def __init__(self, cfg: TranseqConfig, pad: int) -> None:
        super().__init__()
        width, heads = cfg.encoder_embed_dim, cfg.encoder_attention_heads
        require_heads_divide_width("encoder", heads=heads, width=width)
        layer = TransformerConfig(
            dropout=cfg.dropout,
            attention_dropout=cfg.attention_dropout,
            activation_dropout=cfg.activation_dropout,
            encoder=EncDecBaseConfig(
                embed_dim=width,
                ffn_embed_dim=cfg.encoder_ffn_embed_dim,
                attention_heads=heads,
                normalize_before=True,
            ),
        )
        self.embed_positions = SinusoidalPositionalEmbedding(width, pad)
        self.embed_positions._float_tensor.zero_()  # else checkpoints hold uninitialised memory
        self.dropout_module = FairseqDropout(cfg.embedding_dropout, type(self).__name__)
        self.layers = nn.ModuleList(
            TransformerEncoderLayerBase(layer) for _ in range(cfg.encoder_layers)
        )
        self.layer_norm = LayerNorm(width)
        self.gain = _GLOVE_ROOT_MEAN_SQUARE * width**0.5
        self.amplifies = True
        for name, parameter in self.layers.named_parameters():
            if name.split(".")[-2] in ("out_proj", "fc2"):
                nn.init.zeros_(parameter)

    def forward(self, embedded: Tensor, tokens: Tensor, padding: Tensor) -> Tensor:
        """(source, batch, width) in and out; `tokens` and `padding` are (batch, source)."""
        words = embedded * self.gain if self.amplifies else embedded
        states = self.embed_positions(tokens) + words.transpose(0, 1)
        states, real = dropout(states, rate(self.dropout_module)), ~padding
        for layer in self.layers:
            states = encoder_layer(layer, states, real)
        output: Tensor = self.layer_norm(states).transpose(0, 1)
        return output


class TranseqEncoder(FairseqEncoder):
    """A transformer and then a GRU. Each ablation leaves one of them out."""

    def __init__(
        self, cfg: TranseqConfig, embed_tokens: ScaledEmbedding, *, transformer: bool, gru: bool
    ) -> None:
        super().__init__(embed_tokens.dictionary)
        width, units = cfg.encoder_embed_dim, cfg.gru_dim or cfg.encoder_embed_dim
        self.keeps_states = cfg.decoder_attention
        self.embed_tokens = embed_tokens
        self.transformer = TransformerStack(cfg, self.dictionary.pad()) if transformer else None
        self.dropout_module = FairseqDropout(cfg.gru_dropout, type(self).__name__)
        recurrent = BidirectionalGRU if cfg.bidirectional_gru else PaddedGRU
        self.gru = recurrent(width, units) if gru else None
        self.bridge = nn.Identity() if gru or units == width else nn.Linear(width, units)

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: object
    ) -> Encoded:
        padding = src_tokens.eq(self.dictionary.pad())
        states = self.embed_tokens(src_tokens.t())
        if self.transformer is not None:
            states = self.transformer(states, src_tokens, padding)
        if self.gru is not None:
            states, summary = self.gru(self.dropout_module(states), padding)
        else:
            states = self.bridge(states)
            summary = _mean_over_real_tokens(states, padding)
        # Beam search copies this at every step, so it holds only what the decoder reads.
        kept = states if self.keeps_states else states[:0].detach()
        return Encoded(summary, kept.transpose(0, 1), src_tokens)

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        return Encoded(*(part.index_select(0, new_order) for part in encoder_out))


def _mean_over_real_tokens(states: Tensor, padding: Tensor) -> Tensor:
    real = (~padding).t()[..., None]
    return ((states.float() * real).sum(dim=0) / real.sum(dim=0)).to(states.dtype)
