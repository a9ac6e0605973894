"""As a program, drops the optimiser's state from the checkpoint that its argument names."""

import sys
from pathlib import Path

import torch

from fairseq_curriculum.storage.staging import staged, writing


def drop_optimiser_state(path: Path) -> None:
    """What remains is what fairseq's --no-save-optimizer-state writes."""
    # fairseq's own reader converts the settings to a form that it cannot read a second time.
    state = torch.load(path, map_location="cpu", weights_only=True)
    state.pop("last_optimizer_state", None)
    with writing(path), staged(path) as scratch, scratch.open("wb") as stream:
        torch.save(state, stream)


if __name__ == "__main__":
    drop_optimiser_state(Path(sys.argv[1]))
