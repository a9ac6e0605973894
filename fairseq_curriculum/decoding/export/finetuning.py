"""The way back: from a model folder's weights into a model that is about to be trained."""

import logging
from pathlib import Path
from typing import Any

from fairseq.models import ARCH_MODEL_NAME_REGISTRY

from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.weights import fill_weights, read_weights
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.fingerprint import dictionary_fingerprint, require_same
from fairseq_curriculum.models.family import arch_of, family_of, settings_of
from fairseq_curriculum.options import flag
from fairseq_curriculum.storage.versioned import DamagedError

logger = logging.getLogger(__name__)


def start_from(path: Path, model: Any, cfg: Any, task: Any) -> None:
    """`cfg` holds the flags that `model` was built from."""
    folder = ModelFolder.open(path)
    stored = dictionary_fingerprint([folder.source_symbols, folder.target_symbols])
    symbols = [task.source_dictionary.symbols, task.target_dictionary.symbols]
    require_same(stored, symbols, model=path, data=task.cfg.data)
    settings, given = folder.settings, settings_of(cfg)
    arch, family = arch_of(given), family_of(settings["model"])
    remedy = f"--arch {settings.get('training', {}).get('arch', settings['model'])}"
    if not family or ARCH_MODEL_NAME_REGISTRY.get(arch) != settings["model"]:
        raise UserError(f"{path} holds another kind of model than --arch {arch}; give {remedy}")
    old, new = family.architecture(settings["architecture"]), family.architecture(given)
    family.check_start(path, old, new)
    # Some settings, such as the number of heads, change what the same weights compute.
    free = {*family.adjustable, *getattr(model, "always_on", ())}
    differing = [
        _as_flag(n, value) for n, value in old.items() if n not in free and new.get(n) != value
    ]
    if differing:
        raise UserError(
            f"{path} holds a model of another shape; give {remedy} {' '.join(differing)}"
        )
    weights = read_weights(folder)
    try:
        fill_weights(family.stored(model), weights, folder)
    except DamagedError as error:
        raise UserError(
            f"{path} does not fit the model; give {remedy}, with the flags that it was trained "
            f"with. If you did, then {error}"
        ) from error
    logger.info(f"starting from the weights of {path}")


def _as_flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        return flag(name) if value else f"(and no {flag(name)})"
    return f"{flag(name)} {value}"
