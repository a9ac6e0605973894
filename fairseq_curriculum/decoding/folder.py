"""A folder that `export` wrote; docs/paraphrasing.md describes its format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import open_text
from fairseq_curriculum.text.moses import RESERVED, TextPipeline

SETTINGS_FILE, WEIGHTS_FILE, CTRANSLATE2_FOLDER = "model.json", "model.safetensors", "ctranslate2"
DICTIONARY_FILES = ("dict.src.txt", "dict.tgt.txt")
FORMAT, VERSION = "fairseq-curriculum model folder", 1
MODES = ("paraphrase", "rewrite")

_REQUIRED = {
    "mode": str,
    "model": str,
    "architecture": dict,
    "max_source_tokens": int,
    "max_target_tokens": int,
    "dictionary_sizes": list,
}


def damaged(path: Path, cause: object) -> UserError:
    return UserError(f"{path} is damaged ({cause}); copy or export the model folder again")


def read_symbols(path: Path) -> list[str]:
    """A fairseq dictionary's symbols in the order of their ids: the commonest come first."""
    with open_text(path) as lines:
        return [*RESERVED, *(line.rpartition(" ")[0] for line in lines if line.strip())]


def read_settings(folder: Path) -> dict[str, Any]:
    path = folder / SETTINGS_FILE
    if not path.is_file():
        problem = f"holds no {SETTINGS_FILE}" if folder.is_dir() else "is not a folder"
        raise UserError(
            f"{folder} {problem}; make a model folder with "
            "`fairseq-curriculum export CHECKPOINT PREPARED MODEL_DIR`"
        )
    try:
        settings: dict[str, Any] = json.loads(path.read_bytes())
        if settings["format"] != FORMAT:
            raise ValueError(f"its format is not {FORMAT!r}")
        if settings["version"] > VERSION:
            raise UserError(
                f"{path} has format version {settings['version']}, and this release reads up to "
                f"{VERSION}; upgrade fairseq-curriculum"
            )
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error
    return settings


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    settings: dict[str, Any]
    pipeline: TextPipeline
    source_symbols: list[str]
    target_symbols: list[str]

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path).expanduser().absolute()
        settings = read_settings(path)
        for name, kind in _REQUIRED.items():
            if not isinstance(settings.get(name), kind):
                raise damaged(path / SETTINGS_FILE, f"{name} is missing or of the wrong type")
        if settings["mode"] not in MODES:
            raise UserError(f"set mode in {path / SETTINGS_FILE} to {' or '.join(MODES)}")
        for name in (*DICTIONARY_FILES, "pipeline.json"):
            if not (path / name).is_file():
                raise damaged(path, f"it lacks {name}")
        symbols = [read_symbols(path / name) for name in DICTIONARY_FILES]
        if [len(side) for side in symbols] != settings["dictionary_sizes"]:
            raise damaged(path, "its dictionaries are not of the model's size")
        return cls(path, settings, TextPipeline.load(path), *symbols)
