"""Keeping a copy of the model folder that a new one replaces."""

import logging
import shutil
from itertools import count
from pathlib import Path

from fairseq_curriculum.decoding.folder import SETTINGS, SETTINGS_FILE, WEIGHTS_FILE, checksums
from fairseq_curriculum.storage.lock import LOCK_FILE
from fairseq_curriculum.storage.staging import staged

logger = logging.getLogger(__name__)

REPLACED = "replaced"


def default_work_dir(model_dir: Path) -> Path:
    """Beside the model folder, which holds only what is to be shipped."""
    named = model_dir if model_dir.name not in ("", "..") else model_dir.resolve()
    return named.parent / f"{named.name}.work"


def keep_replaced(model_dir: Path, new_weights: str, work: Path) -> None:
    """Unless it is an unedited export of the weights whose checksum is `new_weights`."""
    if not (model_dir / SETTINGS_FILE).is_file() or _is_export_of(model_dir, new_weights):
        return
    place = next(p for n in count(1) if not (p := work / REPLACED / str(n)).exists())
    # A copy, so that the folder holds a whole model at every moment.
    with staged(place) as scratch:
        for file in filter(Path.is_file, model_dir.rglob("*")):  # copytree would hide an error
            name = file.relative_to(model_dir)
            if not name.parts[0].startswith((".partial-", "lost+found", LOCK_FILE)):
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, scratch / name)
    logger.warning(f"the earlier model in {model_dir} is kept in {place}")


def _is_export_of(model_dir: Path, weights: str) -> bool:
    if not SETTINGS.is_as_written(model_dir / SETTINGS_FILE):
        return False
    stored = SETTINGS.read(model_dir / SETTINGS_FILE).get("checksums", {})
    return stored.get(WEIGHTS_FILE) == weights and stored == checksums(model_dir)
