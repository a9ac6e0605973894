"""T5's and BART's training loss through our dropout and our fused output layer."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from fairseq_curriculum.kernels.dropout import dropout
from fairseq_curriculum.kernels.loss import projected_loss
from fairseq_curriculum.models.pretrained.model import Pretrained
from fairseq_curriculum.text.symbols import PAD

# Those whose logits are known to be what `losses` takes them for.
_KINDS = ("t5", "bart")


class _QuickerCalls(TorchFunctionMode):
    """Our dropout, and sparse gradients for lookups in `head`, which has a dense one already."""

    def __init__(self, head: Tensor) -> None:
        super().__init__()
        self._head = head

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is functional.dropout and kwargs["training"]:
            return dropout(args[0], kwargs["p"])
        if func is functional.embedding and args[1] is self._head and args[1].is_cpu:
            kwargs = kwargs | {"sparse": True}
        return func(*args, **kwargs or {})


def is_supported(model: Any) -> bool:
    return isinstance(model, Pretrained) and model.network.config.model_type in _KINDS


def losses(
    model: Pretrained, source: Tensor, previous: Tensor, target: Tensor, *, epsilon: float
) -> tuple[Tensor, Tensor]:
    """The summed smoothed loss and negative log-likelihood, for targets padded on the right."""
    network, decoder = model.network, model.decoder
    weight = network.get_output_embeddings().weight
    with _QuickerCalls(weight):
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
    head: Any = SimpleNamespace(weight=weight, bias=bias)
    pad = model.base["reserved"][PAD]
    return projected_loss(features, head, decoder.rows[target], epsilon=epsilon, pad=pad)
