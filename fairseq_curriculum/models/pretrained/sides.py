"""The network's two halves as fairseq's encoder and decoder.

fairseq's ids, padding and start symbol turn into the network's here, and nowhere else.
"""

from typing import Any, NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder, FairseqIncrementalDecoder
from torch import Tensor, nn
from torch.nn import functional

from fairseq_curriculum.text.pretrained.base_model import BaseModel, dictionary_rows
from fairseq_curriculum.text.symbols import PAD

_UNLIMITED = 1_000_000


class Encoded(NamedTuple):
    states: Tensor
    """(batch, source, width), padded on the right"""
    real: Tensor
    """(batch, source), false at padding"""


class _Side(nn.Module):
    rows: Tensor

    def attach(self, network: Any, base: BaseModel, **frame: list[int]) -> None:
        # The model alone registers the network, so that a checkpoint names each weight once.
        vars(self)["network"] = network
        for name, rows in {"rows": dictionary_rows(base), **frame}.items():
            self.register_buffer(name, torch.tensor(rows, dtype=torch.long), persistent=False)

    def _limit(self, side: str, taken: int) -> int:
        """`taken` special tokens stand where fairseq counts one."""
        config = vars(self)["network"].config
        both = getattr(config, "max_position_embeddings", _UNLIMITED)
        return int(getattr(config, f"max_{side}_position_embeddings", both)) - taken + 1


def _real_first(tokens: Tensor) -> Tensor:
    """The order of columns that moves padding to the right, where BART's positions need it."""
    return tokens.eq(PAD).byte().argsort(dim=1, stable=True)


class PretrainedEncoder(_Side, FairseqEncoder):
    network: Any
    before: Tensor
    after: Tensor

    def __init__(self, dictionary: Dictionary, network: Any, base: BaseModel) -> None:
        FairseqEncoder.__init__(self, dictionary)
        self.attach(network, base, before=base["before"], after=base["after"])

    def framed(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The network's ids (batch, source) as its tokeniser gives them, and which are real."""
        batch, words = len(tokens), tokens.ne(PAD).sum(dim=1, keepdim=True) - 1  # less </s>
        moved = functional.pad(
            tokens.gather(1, _real_first(tokens)), (0, len(self.after)), value=PAD
        )
        places = words + torch.arange(len(self.after), device=tokens.device)
        ids = self.rows[moved[:, :-1]].scatter(1, places, self.after.expand(batch, -1))
        ids = torch.cat([self.before.expand(batch, -1), ids], dim=1)
        lengths = len(self.before) + words + len(self.after)
        return ids, torch.arange(ids.size(1), device=tokens.device) < lengths

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None) -> Encoded:
        ids, real = self.framed(src_tokens)
        encoder = self.network.get_encoder()
        return Encoded(encoder(input_ids=ids, attention_mask=real.long())[0], real)

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        return Encoded(*(part.index_select(0, new_order) for part in encoder_out))

    def max_positions(self) -> int:
        return self._limit("encoder", len(self.before) + len(self.after))


class PretrainedDecoder(_Side, FairseqIncrementalDecoder):
    network: Any
    opening: Tensor

    def __init__(self, dictionary: Dictionary, network: Any, base: BaseModel) -> None:
        FairseqIncrementalDecoder.__init__(self, dictionary)
        self.attach(network, base, opening=base["opening"])
        self._reorders = bool(self.rows.ne(torch.arange(len(self.rows))).any())

    def opened(self, previous: Tensor) -> Tensor:
        """The network's ids for tokens that are padded on the right, and begin with </s>."""
        return torch.cat(
            [self.opening.expand(len(previous), -1), self.rows[previous[:, 1:]]], dim=1
        )

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Logits (batch, target, vocabulary); only the newest column once a cache is carried."""
        from transformers.modeling_outputs import BaseModelOutput

        carried = self.get_incremental_state(incremental_state, "network")
        order = _real_first(prev_output_tokens)
        if carried is None:
            ids = self.opened(prev_output_tokens.gather(1, order))
        else:
            ids = self.rows[prev_output_tokens[:, -1:]]
        output = self.network(
            encoder_outputs=BaseModelOutput(encoder_out.states),  # type: ignore[arg-type]
            attention_mask=encoder_out.real.long(),
            decoder_input_ids=ids,
            use_cache=incremental_state is not None,
            **(carried or {}),
        )
        logits = output.logits
        self.set_incremental_state(incremental_state, "network", {"cache": output.cache})
        if carried is None:
            batch = torch.arange(len(order), device=order.device)[:, None]
            logits = logits[batch, order.argsort(dim=1) + len(self.opening) - 1]
        return logits.index_select(2, self.rows) if self._reorders else logits, {"attn": None}

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if carried := self.get_incremental_state(incremental_state, "network"):
            carried["cache"].reorder_cache(new_order)

    def max_positions(self) -> int:
        return self._limit("decoder", len(self.opening))
