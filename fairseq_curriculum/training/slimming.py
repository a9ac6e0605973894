"""`python -m fairseq_curriculum.training.slimming FILE` drops a checkpoint's optimiser state."""

import sys
from pathlib import Path

import torch
from fairseq.checkpoint_utils import load_checkpoint_to_cpu


def drop_optimiser_state(path: Path) -> None:
    """What remains is what fairseq's --no-save-optimizer-state writes."""
    state = load_checkpoint_to_cpu(str(path))
    state.pop("last_optimizer_state", None)
    partial = path.with_name(f"{path.name}.tmp")
    torch.save(state, partial)
    partial.replace(path)


if __name__ == "__main__":
    drop_optimiser_state(Path(sys.argv[1]))
