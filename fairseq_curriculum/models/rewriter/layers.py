"""The small parts that the rewriter's encoder and decoder share."""

import torch
from torch import Tensor, nn


def zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def embedded(tokens: Tensor, embeddings: Tensor, dropped: float) -> Tensor:
    """With a root mean square near 1, and with a share of the tokens `dropped` whole."""
    rows: Tensor = nn.functional.embedding(tokens, embeddings) * embeddings.size(1) ** 0.5
    return rows * (torch.rand_like(rows[..., :1]) >= dropped) if dropped else rows


class LSTM(nn.Module):
    """On a CPU, torch has a fused kernel for it, and none for a GRU."""

    def __init__(self, input_width: int, units: int) -> None:
        super().__init__()
        self.rnn = nn.LSTM(input_width, units)
        with torch.no_grad():  # a new one leans towards keeping its state
            self.rnn.get_parameter("bias_hh_l0")[units : 2 * units] += 1

    def forward(
        self, inputs: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        # Asked for bfloat16, autocast gives cuDNN float16, where unscaled gradients underflow.
        with torch.autocast(inputs.device.type, enabled=False):
            states, last = self.rnn(inputs.to(self.rnn.get_parameter("bias_hh_l0").dtype), state)
        return states, last
