"""TRANSEQ's GRU decoder (section 3.2), and the attention and copying that the paper lacks."""

from typing import Any

import torch
from fairseq.models import FairseqIncrementalDecoder
from fairseq.modules import FairseqDropout
from torch import Tensor, nn

from fairseq_curriculum.models.copying import copy_mixture, log_frequencies
from fairseq_curriculum.models.transeq.config import TranseqConfig
from fairseq_curriculum.models.transeq.embedding import ScaledEmbedding
from fairseq_curriculum.models.transeq.encoder import Encoded
from fairseq_curriculum.models.transeq.gru import PaddedGRU
from fairseq_curriculum.models.transeq.tracking import (
    CUES,
    copy_cues,
    next_copy_cues,
    selective_read,
)


class Attention(nn.Module):
    """Luong et al. 2015's "general" attention, with scores scaled by 1/sqrt(units).

    Its result is not fed back into the GRU, so training runs the GRU over a target in one call.
    Each cue that holds for a source token adds to its score an amount that the state sets.
    """

    def __init__(self, units: int, *, cues: int = 0) -> None:
        super().__init__()
        self.query = nn.Linear(units, units, bias=False)
        self.combine = nn.Linear(2 * units, units)
        self.cue_weights = nn.Linear(units, cues) if cues else None

    def forward(
        self, states: Tensor, source: Tensor, padding: Tensor, cues: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Features (batch, target, units), and weights (batch, target, source) in float32."""
        scores = (self.query(states) * states.size(2) ** -0.5) @ source.transpose(1, 2)
        if self.cue_weights is not None:
            scores = scores + (self.cue_weights(states)[:, :, None] * cues).sum(dim=3)
        weights = scores.float().masked_fill(padding[:, None], -torch.inf).softmax(dim=2)
        context = weights.to(source.dtype) @ source
        return self.combine(torch.cat([states, context], dim=2)).tanh(), weights


class TranseqDecoder(FairseqIncrementalDecoder):
    """`output_layer(features)` gives the model's logits only where `copy_gate` is None."""

    def __init__(self, cfg: TranseqConfig, embed_tokens: ScaledEmbedding) -> None:
        super().__init__(embed_tokens.dictionary)
        units = cfg.gru_dim or cfg.encoder_embed_dim
        self.embed_tokens = embed_tokens
        self.dropout_module = FairseqDropout(cfg.gru_dropout, type(self).__name__)
        self.tracks = cfg.copy_tracking
        read, cues = (units, CUES) if self.tracks else (0, 0)
        self.gru = PaddedGRU(embed_tokens.embedding_dim + read, units)
        self.attention = Attention(units, cues=cues) if cfg.decoder_attention else None
        self.copy_gate = nn.Linear(units, 1) if cfg.copy_gate else None
        self.output_projection = nn.Linear(units, len(self.dictionary))
        nn.init.normal_(self.output_projection.weight, std=units**-0.5)
        self.output_projection.bias = nn.Parameter(log_frequencies(self.dictionary))
        if cfg.share_all_embeddings:
            self.output_projection.weight = embed_tokens.weight

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: dict[str, Any] | None = None,
        features_only: bool = False,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Logits (batch, target, vocabulary).

        The copy gate's log-probabilities are logits too, so every criterion, the temperature
        and ensembles treat them rightly without knowing of the gate.
        """
        features, extra = self.extract_features(prev_output_tokens, encoder_out, incremental_state)
        if features_only:
            return features, extra
        logits = self.output_layer(features)
        if self.copy_gate is not None:
            gate = self.copy_gate(features)
            logits = copy_mixture(logits, gate, extra["attn"][0], encoder_out.tokens)
        return logits, extra

    def extract_features(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Features (batch, target, units); only the newest column once a state is carried."""
        pad, eos = self.dictionary.pad(), self.dictionary.eos()
        carried = self.get_incremental_state(incremental_state, "gru")
        tokens = prev_output_tokens if carried is None else prev_output_tokens[:, -1:]
        inputs, source, cues = self.embed_tokens(tokens.t()), encoder_out.tokens, None
        if self.tracks:
            read = selective_read(tokens, source, encoder_out.states)
            inputs = torch.cat([inputs, read.transpose(0, 1)], dim=2)
            if carried is None:
                cues = copy_cues(tokens, source, pad=pad, eos=eos)
            else:
                cues = next_copy_cues(prev_output_tokens, source, carried["cues"], pad=pad, eos=eos)
        inputs = self.dropout_module(inputs)
        if carried is None:
            states, last = self.gru(inputs, tokens.eq(pad), encoder_out.summary)
        else:
            states = self.gru.run(inputs, carried["state"])
            last = states[-1]
        carried = {"state": last} if cues is None else {"state": last, "cues": cues[:, -1:]}
        self.set_incremental_state(incremental_state, "gru", carried)

        features = states.transpose(0, 1)
        if self.attention is None:
            return self.dropout_module(features), {"attn": None}
        features, weights = self.attention(features, encoder_out.states, source.eq(pad), cues)
        projection = self.output_projection.weight, self.output_projection.bias
        return self.dropout_module(features), {"attn": [weights], "projection": projection}

    def output_layer(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output_projection(features)
        return logits

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if carried := self.get_incremental_state(incremental_state, "gru"):
            carried |= {name: rows.index_select(0, new_order) for name, rows in carried.items()}
