"""As a program, drops the optimiser's state from the checkpoint that its argument names."""

import sys
from pathlib import Path

import torch


def drop_optimiser_state(path: Path) -> None:
    """What remains is what fairseq's --no-save-optimizer-state writes."""
    # fairseq's own reader converts the settings to a form that it cannot read a second time.
    state = torch.load(path, map_location="cpu", weights_only=True)
    state.pop("last_optimizer_state", None)
    partial = path.with_name(f"{path.name}.tmp")
    torch.save(state, partial)
    partial.replace(path)


if __name__ == "__main__":
    drop_optimiser_state(Path(sys.argv[1]))
