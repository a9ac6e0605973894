"""T5's and BART's training loss through our dropout and our fused output layer."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.kernels.loss import projected_loss
from fairseq_curriculum.models.pretrained.model import Pretrained
from fairseq_curriculum.text.symbols import PAD

# Those whose logits are known to be what `losses` takes them for.
_KINDS = ("t5", "bart")


class _Lookup(torch.autograd.Function):
    """Rows of a table, and the table for its next use, whose gradient takes theirs in place.

    autograd would make a new tensor of the table's size for each lookup, and another for each sum.
    """

    @staticmethod
    def forward(ctx: Any, table: Tensor, ids: Tensor, padding: int | None) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(ids.flatten())
        ctx.padding = -1 if padding is None else padding
        return functional.embedding(ids, table), table.view_as(table)

    @staticmethod
    def backward(ctx: Any, of_rows: Tensor, of_table: Tensor) -> tuple[Tensor, None, None]:
        (ids,) = ctx.saved_tensors
        kept = ids.ne(ctx.padding)
        return of_table.index_add_(0, ids[kept], of_rows.flatten(0, -2)[kept]), None, None


class _QuickerCalls(TorchFunctionMode):
    """Our dropout, and our lookups in `head`. Its last use must be of `self.head`."""

    def __init__(self, head: Tensor) -> None:
        super().__init__()
        self._parameter = self.head = head

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is functional.dropout and kwargs["training"]:
            return dropout(args[0], kwargs["p"])
        # On a GPU, index_add_ adds in no fixed order, so a resumed run would differ.
        if func is functional.embedding and args[1] is self._parameter and args[1].is_cpu:
            rows, self.head = _Lookup.apply(  # type: ignore[no-untyped-call]
                self.head, args[0], kwargs["padding_idx"]
            )
            return rows
        return func(*args, **kwargs or {})


def is_supported(model: Any) -> bool:
    return isinstance(model, Pretrained) and model.network.config.model_type in _KINDS


def losses(
    model: Pretrained, source: Tensor, previous: Tensor, target: Tensor, *, epsilon: float
) -> tuple[Tensor, Tensor]:
    """The summed smoothed loss and negative log-likelihood, for targets padded on the right."""
    network, decoder = model.network, model.decoder
    with _QuickerCalls(network.get_output_embeddings().weight) as calls:
        encoded = model.encoder(source)
        features = network.get_decoder()(
            input_ids=decoder.opened(previous),
            encoder_hidden_states=encoded.states,
            encoder_attention_mask=encoded.real.long(),
            use_cache=False,
        )[0][:, -target.size(1) :]
    if getattr(network.config, "scale_decoder_outputs", False):
        features = features * features.size(2) ** -0.5
    bias = getattr(network, "final_logits_bias", [None])[0]
    head: Any = SimpleNamespace(weight=calls.head, bias=bias)
    pad = model.base["reserved"][PAD]
    return projected_loss(features, head, decoder.rows[target], epsilon=epsilon, pad=pad)
