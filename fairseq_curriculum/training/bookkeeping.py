"""Cuts the fixed cost of an update in fairseq's trainer, which a small model feels."""

from typing import Any

import torch
from omegaconf import DictConfig, ValueNode

_usual_read = DictConfig.__getattr__


def _read(settings: DictConfig, name: str) -> Any:
    """omegaconf looks for a reference to another setting even in a number, and in a whole group."""
    content = vars(settings).get("_content")
    node = content.get(name) if isinstance(content, dict) else None
    if isinstance(node, DictConfig) and isinstance(vars(node)["_content"], dict):
        return node
    if isinstance(node, ValueNode) and isinstance(value := node._value(), int | float):
        return value
    return _usual_read(settings, name)


def trim(trainer: Any) -> None:
    """The settings and the random numbers stay as they were."""
    DictConfig.__getattr__ = _read
    if trainer.device.type == "cpu":  # torch would note a traceback for each kind of idle device
        trainer._set_seed = lambda: torch.default_generator.manual_seed(
            trainer.cfg.common.seed + trainer.get_num_updates()
        )
