"""A folder that `export` wrote; docs/paraphrasing.md describes its format."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, Self

from typing_extensions import TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.storage.versioned import Format
from fairseq_curriculum.text.cleaning import printable
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.stored import PIPELINE_FILE, load_pipeline

SETTINGS_FILE, WEIGHTS_FILE, CTRANSLATE2_FOLDER = "model.json", "model.safetensors", "ctranslate2"
DICTIONARY_FILES = ("dict.src.txt", "dict.tgt.txt")
CARD_FILE = "README.md"
MODES = ("paraphrase", "rewrite")


class UsualSource(TypedDict):
    """How long the training sources were."""

    characters: int
    sentences: int
    common_sentences: NotRequired[int]


class ModelSettings(TypedDict):
    written_by: NotRequired[str]
    mode: str
    model: str
    architecture: dict[str, Any]
    parameters: NotRequired[int]
    dictionary_sizes: list[int]
    max_source_tokens: int
    max_target_tokens: int
    usual_source: NotRequired[UsualSource]
    ctranslate2: NotRequired[str | None]
    training: NotRequired[dict[str, Any]]
    checksums: NotRequired[dict[str, str]]


SETTINGS = Format(
    "fairseq-curriculum model folder",
    1,
    ModelSettings,
    "`fairseq-curriculum export CHECKPOINT PREPARED MODEL_DIR` writes a model folder",
)
damaged = SETTINGS.damaged


def checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of every file but model.json, by its path within the folder."""
    files = sorted(p for p in folder.rglob("*") if p.is_file() and p != folder / SETTINGS_FILE)
    found = {}
    for path in files:
        with path.open("rb") as stream:
            found[path.relative_to(folder).as_posix()] = hashlib.file_digest(
                stream, "sha256"
            ).hexdigest()
    return found


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    settings: ModelSettings
    pipeline: TextPipeline
    source_symbols: list[str]
    target_symbols: list[str]

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path).expanduser().absolute()
        settings = SETTINGS.read(path / SETTINGS_FILE)
        if settings["mode"] not in MODES:
            raise UserError(f"set mode in {path / SETTINGS_FILE} to {' or '.join(MODES)}")
        for name in (*DICTIONARY_FILES, PIPELINE_FILE):
            if not (path / name).is_file():
                raise damaged(path, f"it lacks {name}")
        symbols = [read_symbols(path / name) for name in DICTIONARY_FILES]
        if [len(side) for side in symbols] != settings["dictionary_sizes"]:
            raise damaged(path, "its dictionaries are not of the model's size")
        return cls(path, settings, load_pipeline(path), *symbols)

    def verify(self) -> int:
        """Reads every file. Returns how many had a checksum, which older folders lack."""
        stored, found = self.settings.get("checksums", {}), checksums(self.path)
        stored = {name: value for name, value in stored.items() if name != CARD_FILE}  # to edit
        if changed := [name for name, checksum in stored.items() if found.get(name) != checksum]:
            raise damaged(
                self.path, f"changed or missing since export: {printable(', '.join(changed))}"
            )
        return len(stored)
