"""The decoder's place in its source, as a hidden Markov model over the edits made so far.

The place is the first source token that has not been used. Before each output token the model may
skip some. Then the output token either uses up the one that it has reached, as a copy or as a
replacement, or it is inserted. The forward algorithm gives a distribution over places. That needs
the output tokens but none of the decoder's states, so training still runs the LSTM in one call.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

JUMP = 0.02  # to anywhere, which lets the model reorder, and find its place again when lost
LEAST_LOG = -30.0


def moves(skips: Tensor, real: Tensor) -> Tensor:
    """(batch, place, reached): how likely each source token is to be reached from each place.

    Args:
        skips: (batch, source), the logit of skipping each token
        real: (batch, source), false at padding
    """
    skipped = functional.logsigmoid(skips)
    before = skipped.cumsum(dim=1) - skipped
    onward = (before + functional.logsigmoid(-skips))[:, None] - before[:, :, None]
    jump = JUMP / real.sum(dim=1)[:, None, None]
    return (onward.clamp(LEAST_LOG, 0).exp().triu() + jump) * real[:, None]


def advance(place: Tensor, reached: Tensor, uses: Tensor, inserts: Tensor) -> tuple[Tensor, Tensor]:
    """The place after one more output token, and the sum by which it was normalised.

    Args:
        place, reached: (batch, 1, source), before that token
        uses: (batch, 1, source), how well the token fits each source token; 0 at </s> and padding
        inserts: (batch, 1, 1), how well it fits none
    """
    after = torch.addcmul((reached * uses).roll(1, 2), place, inserts)
    total = after.sum(dim=2, keepdim=True)
    return after / total, total


def _steps(rows: Tensor) -> tuple[Tensor, ...]:
    """A view (batch, 1, columns) for each output token."""
    return rows[:, :, None].unbind(dim=1)


class _Follow(torch.autograd.Function):
    """Spares autograd from recording so many small steps."""

    @staticmethod
    def forward(
        ctx: Any, place: Tensor, moves: Tensor, uses: Tensor, inserts: Tensor
    ) -> tuple[Tensor, Tensor]:
        places, reached, totals = [place], [place.bmm(moves)], [place[..., :1]]
        for use, insert in zip(_steps(uses), _steps(inserts), strict=True):
            place, total = advance(place, reached[-1], use, insert)
            places.append(place)
            reached.append(place.bmm(moves))
            totals.append(total)
        found = [torch.cat(steps, dim=1) for steps in (places, reached, totals)]
        ctx.save_for_backward(moves, uses, inserts, *found)
        return found[0], found[1]

    @staticmethod
    def backward(ctx: Any, of_places: Tensor, of_reached: Tensor) -> tuple[Tensor | None, ...]:
        moves, uses, inserts, places, reached, totals = ctx.saved_tensors
        of_places, of_reached, of_sums = of_places.clone(), of_reached.clone(), places.clone()
        back = moves.transpose(1, 2)
        of_place, of_reach, of_sum = map(_steps, (of_places, of_reached, of_sums))
        place, total, use, insert = map(_steps, (places, totals, uses, inserts))
        for t in range(uses.size(1), 0, -1):
            whole = torch.baddbmm(of_place[t], of_reach[t], back)
            torch.div(whole - (whole * place[t]).sum(dim=2, keepdim=True), total[t], out=of_sum[t])
            of_place[t - 1].addcmul_(of_sum[t], insert[t - 1])
            of_reach[t - 1].addcmul_(of_sum[t].roll(-1, 2), use[t - 1])
        return (
            None,
            places.transpose(1, 2) @ of_reached,
            of_sums[:, 1:].roll(-1, 2) * reached[:, :-1],
            (of_sums[:, 1:] * places[:, :-1]).sum(dim=2, keepdim=True),
        )


def follow(start: Tensor, moves: Tensor, uses: Tensor, inserts: Tensor) -> tuple[Tensor, Tensor]:
    """The place, and the token reached from it, at the `start` and after each output token.

    Both are (batch, 1 + tokens, source). The arguments are those of `advance`, for all the tokens.
    """
    found: tuple[Tensor, Tensor] = _Follow.apply(start, moves, uses, inserts)  # type: ignore[no-untyped-call]
    return found
