"""Replays a training step's forward and backward passes as CUDA graphs.

With short sentences a GPU mostly waits for Python to launch its thousand small kernels; a graph
launches them all at once. A graph has fixed shapes, so batches are padded up to a few dozen.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Batch(NamedTuple):
    source: Tensor
    previous: Tensor
    target: Tensor


Losses = tuple[Tensor, Tensor]

_MOST_GRAPHS = 200


def _round_up(size: int) -> int:
    """To 4, 5, 6 or 7 times a power of two."""
    step = 1 << max(size.bit_length() - 3, 0)
    return -(-size // step) * step


def padded_shape(batch: Batch) -> tuple[int, int, int]:
    """Rows, source columns and target columns. The sides share a length unless far apart."""
    sides = batch.source.size(1), batch.target.size(1)
    longest = _round_up(max(sides))
    source, target = (longest >> ((longest // side).bit_length() - 1) for side in sides)
    return _round_up(len(batch.source)), source, target


def fill(padded: Batch, batch: Batch, *, pad: int, eos: int) -> None:
    """Copies `batch` in. Spare rows get an empty sentence and no target, so they add no loss."""
    for room, tokens in zip(padded, batch, strict=True):
        room.fill_(pad)
        room[: len(tokens), : tokens.size(1)] = tokens
    for room in (padded.source, padded.previous):
        room[len(batch.source) :, 0].fill_(eos)


class _Step(NamedTuple):
    batch: Batch
    losses: Losses
    forward: torch.cuda.CUDAGraph
    backward: torch.cuda.CUDAGraph
    tables: list[Any]


class GraphedLoss:
    """`compute(batch)`, whose `backward()` adds to the gradients of the model's parameters.

    The graphs share their memory, so each call's backward pass must come before the next call.
    """

    def __init__(
        self, compute: Callable[[Batch], Losses], model: nn.Module, *, pad: int, eos: int
    ) -> None:
        gc.collect()  # or it might destroy another model's graphs during a capture
        self._compute, self._model, self._pad, self._eos = compute, model, pad, eos
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.sizes = [p.numel() for p in self.parameters]
        self.gradients = self.parameters[0].new_zeros(sum(self.sizes))
        self.loss_scale = torch.ones((), device=self.gradients.device)
        # Stands for the parameters, which a loss that is still alive would tie to another stream.
        self._anchor = torch.zeros_like(self.loss_scale, requires_grad=True)
        self._steps: dict[tuple[int, int, int], _Step] = {}
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, batch: Batch) -> Losses:
        shape = padded_shape(batch)
        if shape not in self._steps:
            if len(self._steps) == _MOST_GRAPHS:
                return self._compute(batch)
            self._steps[shape] = self._capture(batch, *shape)
        step = self._steps[shape]
        fill(step.batch, batch, pad=self._pad, eos=self._eos)
        losses: Losses = _Replay.apply(self, step, self._anchor)  # type: ignore[no-untyped-call]
        return losses

    def _forward(self, batch: Batch) -> Losses:
        # Autocast's cache of cast weights would outlive the graph.
        with torch.autocast("cuda", enabled=torch.is_autocast_enabled("cuda"), cache_enabled=False):
            return self._compute(batch)

    def _backward(self, loss: Tensor) -> None:
        with torch.autocast("cuda", enabled=False):
            gradients = torch.autograd.grad(
                loss, self.parameters, self.loss_scale, materialize_grads=True
            )
            torch.cat([gradient.reshape(-1) for gradient in gradients], out=self.gradients)

    @contextmanager
    def _recording(self, graph: torch.cuda.CUDAGraph) -> Iterator[None]:
        # "thread_local" lets the data loader's thread go on pinning memory meanwhile.
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        try:
            yield
        finally:
            graph.capture_end()

    def _capture(self, batch: Batch, rows: int, source: int, target: int) -> _Step:
        padded = Batch(*(batch.source.new_empty(rows, n) for n in (source, target, target)))
        fill(padded, batch, pad=self._pad, eos=self._eos)
        forward, backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        # A resumed run captures at other updates, and must still draw the same dropout masks.
        with torch.random.fork_rng([self.gradients.device]), torch.cuda.stream(self._stream):
            self._backward(self._forward(padded)[0])  # libraries set themselves up on first use
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
            with self._recording(forward):
                loss, nll_loss = self._forward(padded)
            with self._recording(backward):
                self._backward(loss)
        torch.cuda.synchronize()
        # Sinusoidal embeddings replace their table when a longer sentence comes.
        tables = [vars(module).get("weights") for module in self._model.modules()]
        return _Step(padded, (loss.detach(), nll_loss.detach()), forward, backward, tables)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, owner: GraphedLoss, step: _Step, anchor: Tensor) -> Losses:
        ctx.owner, ctx.step = owner, step
        step.forward.replay()
        loss, nll_loss = (value.clone() for value in step.losses)
        ctx.mark_non_differentiable(nll_loss)
        return loss, nll_loss

    @staticmethod
    def backward(ctx: Any, loss_scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        owner: GraphedLoss = ctx.owner
        owner.loss_scale.copy_(loss_scale)
        ctx.step.backward.replay()
        # A copy, as the next replay overwrites the buffer while --update-freq still accumulates.
        parts = owner.gradients.clone().split(owner.sizes)
        for parameter, part in zip(owner.parameters, parts, strict=True):
            gradient = part.view(parameter.shape)
            parameter.grad = gradient if parameter.grad is None else parameter.grad.add_(gradient)
        return None, None, None
