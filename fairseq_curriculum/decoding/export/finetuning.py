"""The way back: from a model folder's weights into a model that is about to be trained."""

import logging
import re
from pathlib import Path
from typing import Any

from fairseq.models import ARCH_MODEL_NAME_REGISTRY

from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.weights import fill_weights
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.fingerprint import dictionary_fingerprint, require_same
from fairseq_curriculum.storage.versioned import DamagedError
from fairseq_curriculum.text.pretrained.base_model import same_weights

logger = logging.getLogger(__name__)


def start_from(path: Path, model: Any, cfg: Any, task: Any) -> None:
    """`cfg` holds the flags that `model` was built from."""
    folder = ModelFolder.open(path)
    stored = dictionary_fingerprint([folder.source_symbols, folder.target_symbols])
    symbols = [task.source_dictionary.symbols, task.target_dictionary.symbols]
    require_same(stored, symbols, model=path, data=task.cfg.data)
    settings, arch = folder.settings, getattr(cfg, "arch", None) or cfg._name
    remedy = f"--arch {settings.get('training', {}).get('arch', settings['model'])}"
    if ARCH_MODEL_NAME_REGISTRY.get(arch) != settings["model"]:
        raise UserError(f"{path} holds another kind of model than --arch {arch}; give {remedy}")
    shape = dict(settings["architecture"])
    if (base := shape.pop("base_model", None)) and not same_weights(base, cfg.base_model):
        raise UserError(
            f"{path} holds another pretrained model; prepare the pairs with --like {path}"
        )
    # Some settings, such as the number of heads, change what the same weights compute.
    differing = [
        _flag(name, value)
        for name, value in shape.items()
        if getattr(cfg, name, None) != value
        and name not in getattr(model, "always_on", ())
        and not re.search("dropout$|^max_|^plain_", name)
    ]
    if differing:
        raise UserError(
            f"{path} holds a model of another shape; give {remedy} {' '.join(differing)}"
        )
    try:
        fill_weights(model, folder)
    except DamagedError as error:
        raise UserError(
            f"{path} does not fit the model; give {remedy}, with the flags that it was trained "
            f"with. If you did, then {error}"
        ) from error
    logger.info(f"starting from the weights of {path}")


def _flag(name: str, value: object) -> str:
    flag = f"--{name.replace('_', '-')}"
    return (
        {True: flag, False: f"(and no {flag})"}[value]
        if isinstance(value, bool)
        else f"{flag} {value}"
    )
