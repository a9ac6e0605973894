"""The rewriter's decoder: an LSTM that reads at its place in the source, and copies or writes."""

from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor, nn
from torch.nn import functional

from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.models.copying import copy_mixture, log_frequencies
from fairseq_curriculum.models.rewriter.config import RewriterConfig
from fairseq_curriculum.models.rewriter.encoder import Encoded
from fairseq_curriculum.models.rewriter.layers import LSTM, embedded, zeroed
from fairseq_curriculum.models.rewriter.place import advance, follow

# Logits at the start of training: a token fits its copy, and is seldom anything else.
AT_FIRST, FOR_A_COPY, LARGEST = -5.0, 7.0, 15.0
FAR = 1e-4  # attention can still reach a token that is this unlikely to be the place
WRITTEN_GAIN = 3.0


class RewriterDecoder(FairseqIncrementalDecoder):
    def __init__(self, cfg: RewriterConfig, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        self.cfg, width = cfg, cfg.encoder_embed_dim
        self.insert = zeroed(nn.Linear(width, 1))
        self.lstm = LSTM(2 * width, width)
        self.query = nn.Linear(width, width, bias=False)
        self.cue_weights = zeroed(nn.Linear(width, 3))
        with torch.no_grad():
            self.cue_weights.bias[0] = 1  # attention starts at the token that has been reached
        self.combine = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.copy_gate = nn.Linear(width, 1)
        self.bias = nn.Parameter(log_frequencies(dictionary))

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: dict[str, Any] | None = None,
        features_only: bool = False,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Log-probabilities (batch, target, vocabulary), which serve as logits."""
        features, extra = self.extract_features(prev_output_tokens, encoder_out, incremental_state)
        if features_only:
            return features, extra
        logits, gate = functional.linear(features, *extra["projection"]), self.copy_gate(features)
        return copy_mixture(logits, gate, extra["attn"][0], encoder_out.tokens), extra

    def extract_features(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Features (batch, target, width); only the newest column once a state is carried."""
        source, rate = encoder_out.states, self.training * self.cfg.dropout
        carried = self.get_incremental_state(incremental_state, "state")
        tokens = prev_output_tokens if carried is None else prev_output_tokens[:, -1:]
        inputs = embedded(tokens, encoder_out.embeddings, self.training * self.cfg.token_dropout)
        same = tokens[:, :, None].eq(encoder_out.tokens[:, None])
        place, reached = self._places(inputs, same, encoder_out, carried)
        written = same.cumsum(dim=1) > 0 if carried is None else same | carried["written"]

        inputs = torch.cat([dropout(inputs, rate), reached.to(source.dtype) @ source], dim=2)
        start = carried and (carried["hidden"][None], carried["cell"][None])
        states, (hidden, cell) = self.lstm(inputs.transpose(0, 1), start)
        states = dropout(states.transpose(0, 1).contiguous(), rate)
        last = {"place": place[:, -1:], "reached": reached[:, -1:], "written": written[:, -1:]}
        last |= {"hidden": hidden[0], "cell": cell[0]}
        self.set_incremental_state(incremental_state, "state", last)

        cues = (reached + FAR).log(), (place + FAR).log(), written * WRITTEN_GAIN
        scores = (self.query(states) * source.size(2) ** -0.5 @ source.transpose(1, 2)).float()
        for weight, cue in zip(self.cue_weights(states).split(1, dim=2), cues, strict=True):
            scores = scores + weight * cue
        padding = encoder_out.tokens.eq(self.dictionary.pad())
        attention = scores.masked_fill(padding[:, None], -torch.inf).softmax(dim=2)
        features = self.combine(torch.cat([states, attention.to(source.dtype) @ source], dim=2))
        extra = {"attn": [attention], "projection": (encoder_out.embeddings, self.bias)}
        return dropout(features, rate), extra

    def _places(
        self, inputs: Tensor, same: Tensor, encoded: Encoded, carried: dict[str, Tensor] | None
    ) -> tuple[Tensor, Tensor]:
        """As `follow` gives them, after each of the `inputs`, the first of which is </s>."""
        keys, real = encoded.keys, encoded.tokens.ne(self.dictionary.pad())
        fits = functional.pad(inputs * inputs.size(2) ** -0.5, (0, 1), value=1) @ keys.mT
        usable = real & encoded.tokens.ne(self.dictionary.eos())
        uses = chance(fits + FOR_A_COPY * same) * usable[:, None]
        inserts = chance(self.insert(inputs))
        with torch.autocast(inputs.device.type, enabled=False):
            if carried is None:
                start = (real & real.cumsum(dim=1).eq(1)).float()[:, None]
                return follow(start, encoded.moves, uses[:, 1:], inserts[:, 1:])
            place, _ = advance(carried["place"], carried["reached"], uses, inserts)
            return place, place @ encoded.moves

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if carried := self.get_incremental_state(incremental_state, "state"):
            carried |= {name: rows.index_select(0, new_order) for name, rows in carried.items()}


def chance(logits: Tensor) -> Tensor:
    """Never 0, so that no output is impossible from every place."""
    return (logits.float() + AT_FIRST).clamp(-LARGEST, LARGEST).sigmoid()
