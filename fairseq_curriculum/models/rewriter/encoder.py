"""The rewriter's encoder: bidirectional LSTMs, and self-attention that sees repeated tokens."""

from typing import NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder
from torch import Tensor, nn

from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.models.rewriter.config import RewriterConfig
from fairseq_curriculum.models.rewriter.layers import LSTM, embedded, zeroed
from fairseq_curriculum.models.rewriter.place import moves
from fairseq_curriculum.models.rewriter.spelling import SpeltEmbeddings

SKIP_AT_FIRST, NEVER = -2.0, -20.0  # logits
LSTM_GAIN = 3.0  # its states start far smaller than the embeddings beside them


class Encoded(NamedTuple):
    embeddings: Tensor
    """(vocabulary, width), for the decoder too."""
    tokens: Tensor
    """(batch, source)"""
    states: Tensor
    """(batch, source, width)"""
    keys: Tensor
    """(batch, source, width + 1): a linear map from an output token to its fit to each."""
    moves: Tensor
    """(batch, source, source); see place.py."""


class BidirectionalLSTM(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.forwards, self.backwards = LSTM(width, width // 2), LSTM(width, width // 2)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        """`states` are (source, batch, width), and `real` (batch, source) is false at padding."""
        steps = torch.arange(len(states), device=real.device)[:, None]
        first = real.long().argmax(dim=1)
        ahead = _at(self.forwards(_at(states, steps + first))[0], steps - first)
        mirror = first + real.sum(dim=1) - 1 - steps
        back = _at(self.backwards(_at(states, mirror))[0], mirror)
        output: Tensor = self.norm(states + LSTM_GAIN * torch.cat([ahead, back], dim=2))
        return output


def _at(sequence: Tensor, steps: Tensor) -> Tensor:
    """result[t, b] = sequence[steps[t, b] % time, b], so that each LSTM reads the padding last."""
    time, batch = steps.shape
    rows = steps % time * batch + torch.arange(batch, device=steps.device)
    return sequence.flatten(0, 1).index_select(0, rows.flatten()).view(sequence.shape)


class SelfAttention(nn.Module):
    """Each head adds a weight of its own to the score of any other place with the same token."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.inputs, self.output = nn.Linear(width, 3 * width), zeroed(nn.Linear(width, width))
        self.repeats = nn.Parameter(torch.tensor([4.0] + [0.0] * (heads - 1)))
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, tokens: Tensor, real: Tensor) -> Tensor:
        parts = self.inputs(states).unflatten(2, (3, len(self.repeats), -1))
        query, key, value = parts.permute(2, 1, 3, 0, 4)
        others = ~torch.eye(len(states), dtype=torch.bool, device=tokens.device)
        same = tokens[:, :, None].eq(tokens[:, None]) & others
        scores = query @ key.transpose(2, 3) * query.size(3) ** -0.5
        scores = scores + same[:, None] * self.repeats[:, None, None]
        weights = scores.masked_fill(~real[:, None, None], -torch.inf).softmax(dim=3)
        read = (weights.to(value.dtype) @ value).permute(2, 0, 1, 3).flatten(2)
        output: Tensor = self.norm(states + self.output(read))
        return output


class RewriterEncoder(FairseqEncoder):
    def __init__(self, cfg: RewriterConfig, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        self.cfg, width = cfg, cfg.encoder_embed_dim
        self.embeddings = SpeltEmbeddings(dictionary.symbols, width)
        self.layers = nn.ModuleList(BidirectionalLSTM(width) for _ in range(cfg.encoder_layers))
        self.attention = SelfAttention(width, cfg.encoder_attention_heads)
        self.keys, self.skip = zeroed(nn.Linear(width, width + 1)), zeroed(nn.Linear(width, 1))

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: object
    ) -> Encoded:
        rate, embeddings = self.training * self.cfg.dropout, self.embeddings()
        real = src_tokens.ne(self.dictionary.pad())
        states = embedded(src_tokens.t(), embeddings, self.training * self.cfg.token_dropout)
        for layer in self.layers:
            states = layer(dropout(states, rate), real)
        states = self.attention(states, src_tokens, real)
        states = dropout(states.transpose(0, 1).contiguous(), rate)
        skips = self.skip(states)[..., 0].float() + SKIP_AT_FIRST
        skips = skips.masked_fill(src_tokens.eq(self.dictionary.eos()), NEVER)
        return Encoded(embeddings, src_tokens, states, self.keys(states), moves(skips, real))

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        embeddings, *rows = encoder_out
        return Encoded(embeddings, *(part.index_select(0, new_order) for part in rows))
