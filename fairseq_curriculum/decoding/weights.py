"""A model folder's weights: model.safetensors."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch.nn.modules.module import register_module_parameter_registration_hook

from fairseq_curriculum.decoding.folder import SETTINGS_FILE, WEIGHTS_FILE, ModelFolder, damaged
from fairseq_curriculum.models.family import family_of

_SLACK = 4  # a model that is being built has tensors that it later ties or drops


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
    weights = read_weights(folder)
    try:
        with _no_larger_than(weights):
            model = family.build(name, folder.settings["architecture"], symbols)
    except (ArithmeticError, AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(folder.path / SETTINGS_FILE, error) from error
    fill_weights(family.stored(model), weights, folder)
    return model


@contextmanager
def _no_larger_than(weights: dict[str, torch.Tensor]) -> Iterator[None]:
    """Stops the building of a model that would fill the memory, and not fit the weights anyway."""
    largest = max((tensor.numel() for tensor in weights.values()), default=0)
    made, thread = count(), threading.get_ident()

    def check(module: object, name: str, parameter: torch.Tensor) -> None:
        if threading.get_ident() != thread:
            return
        if next(made) > _SLACK * len(weights) or parameter.numel() > _SLACK * largest:
            raise ValueError(f"it describes a larger model than {WEIGHTS_FILE} holds")

    with register_module_parameter_registration_hook(check):
        yield


def read_weights(folder: ModelFolder) -> dict[str, torch.Tensor]:
    folder.verify(WEIGHTS_FILE)
    try:
        return safetensors.torch.load_file(folder.path / WEIGHTS_FILE)
    except (FileNotFoundError, safetensors.SafetensorError) as error:
        raise damaged(folder.path / WEIGHTS_FILE, error) from error


def fill_weights(model: Any, weights: dict[str, torch.Tensor], folder: ModelFolder) -> None:
    shapes = [{key: t.shape for key, t in side.items()} for side in (weights, _tensors(model))]
    if shapes[0] != shapes[1]:
        raise damaged(folder.path, f"{SETTINGS_FILE} does not describe what {WEIGHTS_FILE} holds")
    # Not fairseq's override, which would take the absent tied weights for an old checkpoint's.
    torch.nn.Module.load_state_dict(model, weights, strict=False)
