"""Any Hugging Face encoder-decoder as a model folder, which is made once and kept in a cache."""

import hashlib
import logging
import os
import re
import shutil
from os import PathLike
from pathlib import Path

from fairseq_curriculum import __version__
from fairseq_curriculum.decoding.engines.engine import logging_left_alone
from fairseq_curriculum.decoding.folder import SETTINGS_FILE, ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.hub import loading, require_extra
from fairseq_curriculum.storage.paths import expanded
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.stored import PIPELINE_FILE

logger = logging.getLogger(__name__)

_CONFIG_FILE = "config.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def open_model(model: str | PathLike[str]) -> ModelFolder:
    """A model folder, a Hugging Face model's folder, or a name on the hub such as owner/model."""
    path = expanded(model)
    is_ours = any((path / name).exists() for name in (SETTINGS_FILE, PIPELINE_FILE))
    if (path / _CONFIG_FILE).is_file() and not is_ours:
        files = sorted(file for file in path.iterdir() if file.is_file())
        state = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return _cached(str(path.resolve()), str(state))
    if isinstance(model, str) and _HUB_NAME.fullmatch(model) and not path.parent.exists():
        require_extra("huggingface_hub", f"{model} is not a folder, and a model from the hub")
        from huggingface_hub import hf_hub_download

        with loading(model):
            return _cached(model, Path(hf_hub_download(model, _CONFIG_FILE)).parent.name)
    if not path.exists():
        raise UserError(
            f"{path.absolute()} is not a folder; name one that `fairseq-curriculum train` or "
            "`export` wrote, or a Hugging Face model with its owner, as in google-t5/t5-small"
        )
    return ModelFolder.open(path)


def _cached(name: str, revision: str) -> ModelFolder:
    def key(text: str) -> str:
        return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fairseq-curriculum")
    folder = cache / f"{Path(name).name}-{key(name)}" / key(f"{__version__} {revision}")
    if not (folder / SETTINGS_FILE).is_file():
        from filelock import FileLock

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder.parent}.lock"):
            if not (folder / SETTINGS_FILE).is_file():
                _convert(name, folder)
    return ModelFolder.open(folder)


def _convert(name: str, folder: Path) -> None:
    logger.info(f"converting {name}, which is done once, into {folder.parent}")
    with logging_left_alone():
        from fairseq_curriculum.decoding.export.untrained import write_as_it_is

    shutil.rmtree(folder.parent)  # earlier revisions
    with staged(folder) as scratch:
        scratch.mkdir()
        write_as_it_is(name, scratch)
