"""Each encoder layer holds an unused copy of its weights, which stops distributed training.

The copies serve only the path that `fast_path` turns off. They are removed from the layers, and
from the weights and optimiser state of checkpoints that have them. Unpatched fairseq fills them
in when it loads weights that lack them.
"""

from typing import Any

import torch

from fairseq_curriculum_compat.faults.fast_path import has_fast_path
from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import Function, afterwards, wrap

COPIES = [
    f"{layer}_{kind}"
    for layer in ("in_proj", "out_proj", "fc1", "fc2")
    for kind in ("weight", "bias")
]


@afterwards
def remove(transformer_layer: Any) -> None:
    layer_class = transformer_layer.TransformerEncoderLayerBase
    if not has_fast_path(layer_class):
        return
    record(__name__)

    @wrap(layer_class, "__init__")
    def _(init: Function, layer: Any, *args: Any, **kwargs: Any) -> None:
        init(layer, *args, **kwargs)
        layer.removed_copy_sizes = [getattr(layer, name).numel() for name in COPIES]
        for name in COPIES:
            delattr(layer, name)
            # TorchScript compiles the disabled branch too, so the names must remain.
            setattr(layer, name, torch.empty(0))

    def load(layer: Any, weights: dict[str, Any], prefix: str, *args: Any) -> None:
        for name in COPIES:
            weights.pop(prefix + name, None)
        torch.nn.Module._load_from_state_dict(layer, weights, prefix, *args)

    layer_class._load_from_state_dict = load


def _stock_layout(*roots: torch.nn.Module) -> list[tuple[int, bool]]:
    """The size of each parameter that unpatched fairseq optimises, and whether it remains."""
    layout: list[tuple[int, bool]] = []
    seen = set()
    for module in (module for root in roots for module in root.modules()):
        layout += [(size, False) for size in vars(module).get("removed_copy_sizes", [])]
        for parameter in module.parameters(recurse=False):
            if parameter.requires_grad and parameter not in seen:
                seen.add(parameter)
                layout.append((parameter.numel(), True))
    return layout


def migrate_optimizer(checkpoint: Any, trainer: Any) -> None:
    """Drops the copies from the optimiser state of a checkpoint that `trainer` is to resume."""
    optimizer = checkpoint.get("last_optimizer_state") or {}
    has_copies = any(name.endswith(".fc1_weight") for name in checkpoint["model"])
    if not (has_copies and "param_groups" in optimizer):
        return
    layout = _stock_layout(trainer.get_model(), trainer.get_criterion())
    group, states = optimizer["param_groups"][0], optimizer["state"]
    sizes, remains = zip(*layout, strict=True)
    if len(group["params"]) == len(layout):
        kept = [key for key, keep in zip(group["params"], remains, strict=True) if keep]
        optimizer["state"] = {new: states[old] for new, old in enumerate(kept) if old in states}
        group["params"] = list(range(len(kept)))
    elif len(group["params"]) == 1:  # --fp16 optimises one flat vector
        mask = torch.tensor(remains).repeat_interleave(torch.tensor(sizes))
        for state in states.values():
            for name, value in state.items():
                if torch.is_tensor(value) and value.shape == mask.shape:
                    state[name] = value[mask]
