"""A model folder's weights: model.safetensors."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch

import fairseq_curriculum.plugin  # noqa: F401
from fairseq_curriculum.decoding.folder import SETTINGS_FILE, WEIGHTS_FILE, ModelFolder, damaged
from fairseq_curriculum.models.families import FAMILIES, build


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
    name = folder.settings["model"]
    if name not in FAMILIES:
        raise damaged(folder.path / SETTINGS_FILE, f"this release knows no model {name!r}")
    try:
        architecture = folder.settings["architecture"]
        model = build(name, architecture, folder.source_symbols, folder.target_symbols)
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(folder.path / SETTINGS_FILE, error) from error
    fill_weights(model, folder)
    return model


def fill_weights(model: Any, folder: ModelFolder) -> None:
    path, model = folder.path / WEIGHTS_FILE, FAMILIES[folder.settings["model"]].stored(model)
    try:
        weights = safetensors.torch.load_file(path)
    except (FileNotFoundError, safetensors.SafetensorError) as error:
        raise damaged(path, error) from error
    shapes = [{key: t.shape for key, t in side.items()} for side in (weights, _tensors(model))]
    if shapes[0] != shapes[1]:
        raise damaged(path, f"its tensors are not those that {SETTINGS_FILE} describes")
    # Not fairseq's override, which would take the absent tied weights for an old checkpoint's.
    torch.nn.Module.load_state_dict(model, weights, strict=False)
