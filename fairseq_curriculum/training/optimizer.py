"""`--optimizer fused_adam`: fairseq's Adam, with its state and its results, in a few kernels."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from fairseq.optim import register_optimizer
from fairseq.optim.adam import Adam, FairseqAdam, FairseqAdamConfig
from torch import Tensor
from torch.optim.adamw import adamw


class _Adam(Adam):
    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        parameters = [p for group in self.param_groups for p in group["params"]]
        if closure is not None or any(p.dtype != torch.float32 for p in parameters):
            return super().step(closure)
        for group in self.param_groups:
            by_step = defaultdict(list)
            for parameter in (p for p in group["params"] if p.grad is not None):
                state = self.state[parameter]
                if not state:
                    state["exp_avg"] = torch.zeros_like(parameter)
                    state["exp_avg_sq"] = torch.zeros_like(parameter)
                state["step"] = state.get("step", 0) + 1
                by_step[state["step"], parameter.device].append(parameter)
            for (step, _), alike in by_step.items():
                self._update(group, alike, step)
        return None

    def _update(self, group: dict[str, Any], parameters: list[Any], step: int) -> None:
        beta1, beta2 = group["betas"]
        adamw(
            parameters,
            [p.grad for p in parameters],
            [self.state[p]["exp_avg"] for p in parameters],
            [self.state[p]["exp_avg_sq"] for p in parameters],
            [],
            list(parameters[0].new_full((len(parameters),), step - 1).unbind()),
            fused=True,
            amsgrad=False,
            beta1=beta1,
            beta2=beta2,
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            # fairseq adds eps before the bias correction, and torch after it.
            eps=group["eps"] / math.sqrt(1 - beta2**step),
            maximize=False,
        )


@register_optimizer("fused_adam", dataclass=FairseqAdamConfig)
class FusedAdam(FairseqAdam):
    """Scales, measures and updates all the gradients together, not one tensor at a time."""

    def __init__(self, cfg: FairseqAdamConfig, params: Iterable[Tensor]) -> None:
        params = list(params)
        super().__init__(cfg, params)
        if not cfg.tpu and not cfg.fp16_adam_stats:
            self._optimizer = _Adam(params, **self.optimizer_config)

    def _gradients(self) -> list[Tensor]:
        return [p.grad for p in self.params if p.grad is not None]

    def multiply_grads(self, c: Any) -> None:
        if gradients := self._gradients():
            torch._foreach_mul_(gradients, c.to(gradients[0].device) if torch.is_tensor(c) else c)

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> Any:
        gradients = self._gradients()
        if aggregate_norm_fn is not None or {g.dtype for g in gradients} != {torch.float32}:
            return super().clip_grad_norm(max_norm, aggregate_norm_fn)
        norm = torch.stack(torch._foreach_norm(gradients)).norm()
        if max_norm > 0:
            self.multiply_grads((max_norm / (norm + 1e-6)).clamp_(max=1))
        return norm


# fairseq resumes only where this name matches the checkpoint's, and the two are interchangeable.
FusedAdam.__name__ = FairseqAdam.__name__
