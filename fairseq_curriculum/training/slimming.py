"""`python -m fairseq_curriculum.training.slimming FILE` drops a checkpoint's optimiser state."""

import sys
from pathlib import Path

import torch


def drop_optimiser_state(path: Path) -> None:
    """What remains is what fairseq's --no-save-optimizer-state writes."""
    # fairseq's own reader converts the settings to a form that it cannot read a second time.
    state = torch.load(path, map_location="cpu", weights_only=False)
    state.pop("last_optimizer_state", None)
    partial = path.with_name(f"{path.name}.tmp")
    torch.save(state, partial)
    partial.replace(path)


if __name__ == "__main__":
    drop_optimiser_state(Path(sys.argv[1]))
