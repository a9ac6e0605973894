"""A GRU that skips padding on either side.

Packed sequences would need the lengths on the host. Here no shape or branch depends on the
data, so a GPU never waits.
"""

import torch
from torch import Tensor, nn


class PaddedGRU(nn.Module):
    """Equations 1 to 4, in torch's form: the reset gate comes after the recurrent matrix."""

    def __init__(self, input_width: int, units: int) -> None:
        super().__init__()
        self.rnn = nn.GRU(input_width, units)
        weights = dict(self.rnn.named_parameters())
        with torch.no_grad():
            # As in TensorFlow, which the paper used: a new GRU leans towards keeping its state.
            weights["bias_hh_l0"][units : 2 * units] += 1

    def forward(
        self, inputs: Tensor, padding: Tensor, start: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """
        Args:
            inputs: (time, batch, input_width)
            padding: (batch, time), true before and after each row's one run of real tokens
            start: (batch, units); zeros by default

        Returns:
            The states (time, batch, units), in the columns of their inputs and meaningless at
            padding; and each row's state after its last real token (batch, units).
        """
        real = (~padding).t().long()
        time = len(real)
        steps = torch.arange(time, device=real.device)[:, None]
        first = real.argmax(dim=0)
        states = self.run(_at(inputs, (steps + first) % time), start)
        last = _at(states, (real.sum(dim=0, keepdim=True) - 1) % time)[0]
        return _at(states, (steps - first) % time), last

    def run(self, inputs: Tensor, start: Tensor | None) -> Tensor:
        """The states (time, batch, units) for inputs that have no padding on their left."""
        if torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda") == torch.bfloat16:
            # Autocast gives cuDNN float16 all the same, where unscaled gradients underflow.
            with torch.autocast("cuda", enabled=False):
                return self.run(inputs.float(), None if start is None else start.float())
        states: Tensor = self.rnn(inputs, None if start is None else start[None].contiguous())[0]
        return states


class BidirectionalGRU(nn.Module):
    """Half of the units read forwards and half backwards. Called as a `PaddedGRU` is."""

    def __init__(self, input_width: int, units: int) -> None:
        super().__init__()
        self.forwards = PaddedGRU(input_width, units - units // 2)
        self.backwards = PaddedGRU(input_width, units // 2)

    def forward(self, inputs: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        ahead, at_end = self.forwards(inputs, padding)
        back, at_start = self.backwards(inputs.flip(0), padding.flip(1))
        return torch.cat([ahead, back.flip(0)], dim=2), torch.cat([at_end, at_start], dim=1)


def _at(sequence: Tensor, steps: Tensor) -> Tensor:
    """result[t, b] = sequence[steps[t, b], b]"""
    return sequence.gather(0, steps[..., None].expand(-1, -1, sequence.size(2)))
