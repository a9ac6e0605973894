"""A model folder's weights: model.safetensors."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from fairseq_curriculum.decoding.folder import SETTINGS_FILE, WEIGHTS_FILE, ModelFolder, damaged
from fairseq_curriculum.models.family import family_of


def _tensors(model: Any) -> dict[str, torch.Tensor]:
    """Tied weights once, and not the uninitialised buffers with which fairseq marks a dtype."""
    distinct = {name for name, _ in [*model.named_parameters(), *model.named_buffers()]}
    return {
        name: tensor
        for name, tensor in model.state_dict().items()
        if name in distinct and not name.endswith("._float_tensor")
    }


def save_weights(model: Any, folder: Path) -> None:
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(_tensors(model), {"format": "pt"}))


def load_model(folder: ModelFolder) -> Any:
    name, symbols = folder.settings["model"], [folder.source_symbols, folder.target_symbols]
    if not (family := family_of(name)):
        raise damaged(folder.path / SETTINGS_FILE, f"this release knows no model {name!r}")
    try:
        model = family.build(name, folder.settings["architecture"], symbols)
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(folder.path / SETTINGS_FILE, error) from error
    fill_weights(family.stored(model), folder)
    return model


def fill_weights(model: Any, folder: ModelFolder) -> None:
    path = folder.path / WEIGHTS_FILE
    try:
        weights = safetensors.torch.load_file(path)
    except (FileNotFoundError, safetensors.SafetensorError) as error:
        raise damaged(path, error) from error
    shapes = [{key: t.shape for key, t in side.items()} for side in (weights, _tensors(model))]
    if shapes[0] != shapes[1]:
        raise damaged(path, f"its tensors are not those that {SETTINGS_FILE} describes")
    # Not fairseq's override, which would take the absent tied weights for an old checkpoint's.
    torch.nn.Module.load_state_dict(model, weights, strict=False)
