"""Each update on a CPU seeds every kind of device, and torch notes a traceback for each."""

from typing import Any

import torch

from fairseq_curriculum_compat.patching import Function, around


@around("Trainer._set_seed")
def seed_the_cpu_alone(seed_all: Function, trainer: Any) -> None:
    if trainer.device.type == "cpu":
        torch.default_generator.manual_seed(trainer.cfg.common.seed + trainer.get_num_updates())
    else:
        seed_all(trainer)
