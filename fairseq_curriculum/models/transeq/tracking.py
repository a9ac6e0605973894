"""Where the decoder has got to in its source, read from the tokens that it has written.

Input feeding would tell it the same through the last step's attention, at the price of running
the GRU one step at a time. These need only the tokens, so training stays one call.
"""

import torch
from torch import Tensor
from torch.nn import functional

_LONGEST_RUN = 3
CUES = _LONGEST_RUN + 1


def selective_read(previous: Tensor, source: Tensor, states: Tensor) -> Tensor:
    """The mean of the encoder's states where the source has the token just written, or zeros.

    After Gu et al. 2016, who weigh those places by attention.

    Args:
        previous: (batch, target), the decoder's input tokens
        source: (batch, source), the tokens
        states: (batch, source, units)
    """
    same = previous[:, :, None].eq(source[:, None]).to(states.dtype)
    return same / same.sum(dim=2, keepdim=True).clamp(min=1) @ states


def copy_cues(previous: Tensor, source: Tensor, *, pad: int, eos: int) -> Tensor:
    """(batch, target, source, CUES), each true or false.

    Cue n - 1 says that the n tokens just written stand directly before that source token, so that
    copying it would continue them. The last cue says that the token has been written already.
    """
    # The decoder starts from </s>, which therefore stands before the source's first token too.
    before = functional.pad(source, (1, -1), value=pad)
    before = before.masked_fill(before.eq(pad), eos)
    follows = previous[:, :, None].eq(before[:, None]) & source.ne(pad)[:, None]
    runs = [follows]
    while len(runs) < _LONGEST_RUN:
        runs.append(follows & functional.pad(runs[-1], (1, -1, 1, -1)))
    written = previous[:, :, None].eq(source[:, None]).cumsum(dim=1) > 0
    return torch.stack([*runs, written], dim=3)


def next_copy_cues(previous: Tensor, source: Tensor, last: Tensor, *, pad: int, eos: int) -> Tensor:
    """`copy_cues` for the newest token alone, from `last`, those of the token before it.

    A search would otherwise go over its whole output again at each step.
    """
    cues = copy_cues(previous[:, -_LONGEST_RUN:], source, pad=pad, eos=eos)[:, -1:]
    cues[..., -1] |= last[..., -1]
    return cues
