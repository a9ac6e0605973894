"""A folder that `export` wrote; docs/formats.md describes its format."""

import hashlib
import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, Self

from typing_extensions import TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.storage.paths import expanded
from fairseq_curriculum.storage.versioned import Format
from fairseq_curriculum.text.cleaning import printable
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.stored import PIPELINE_FILE, load_pipeline

SETTINGS_FILE, WEIGHTS_FILE, CTRANSLATE2_FOLDER = "model.json", "model.safetensors", "ctranslate2"
DICTIONARY_FILES = ("dict.src.txt", "dict.tgt.txt")
ONNX_FOLDER, ONNX_FILES, ONNX_VERSION = "onnx", ("encoder.onnx", "step.onnx"), 1
CARD_FILE, LANGUAGE_MODEL_FILE = "README.md", "language_model.npz"
GLOSSARY_FILES = [f"glossary.{suffix}" for suffix in ("csv", "tsv", "txt", "xlsx")]
MODES = ("paraphrase", "rewrite")


class UsualSource(TypedDict):
    """How long the training sources were."""

    characters: int
    sentences: int
    common_sentences: NotRequired[int]


class StoredHabits(TypedDict):
    """What the training targets do to their sources; see habits.py."""

    counts: dict[str, int]
    limits: dict[str, float]
    words: str


class Decoding(TypedDict):
    """What did best on dev data. A call's own options override it."""

    beam: int
    length_penalty: float
    lookup: bool
    lm_weight: NotRequired[float]
    """Of the language model, if the folder holds one."""


UNTUNED = Decoding(beam=5, length_penalty=1.0, lookup=False)
MAX_BEAM, MAX_LENGTH_PENALTY, MAX_LM_WEIGHT = 500, 5, 5


class Scores(TypedDict):
    """On held-out sentences."""

    split: str
    sentences: int
    systems: dict[str, dict[str, float]]
    """The model and its baselines, each by metric."""


class ModelSettings(TypedDict):
    written_by: NotRequired[str]
    mode: str
    model: str
    architecture: dict[str, Any]
    architecture_checksum: NotRequired[str]
    parameters: NotRequired[int]
    dictionary_sizes: list[int]
    max_source_tokens: int
    max_target_tokens: int
    usual_source: NotRequired[UsualSource]
    habits: NotRequired[StoredHabits]
    decoding: NotRequired[Decoding]
    ctranslate2: NotRequired[str | None]
    onnx: NotRequired[int]
    """The version of the graphs' inputs and outputs, if the folder has such graphs."""
    training: NotRequired[dict[str, Any]]
    scores: NotRequired[Scores | None]
    checksums: NotRequired[dict[str, str]]


SETTINGS = Format(
    "fairseq-curriculum model folder",
    1,
    ModelSettings,
    "`fairseq-curriculum train` or `fairseq-curriculum export CHECKPOINT PREPARED MODEL_DIR` "
    "writes a model folder, and replaces a damaged one",
)
damaged = SETTINGS.damaged


def checksums(folder: Path, within: Collection[str] | None = None) -> dict[str, str]:
    """The SHA-256 of each file but model.json, a glossary and hidden ones, by its path.

    `within` names the files and subfolders to read, if not all.
    """
    found, unchecked = {}, (SETTINGS_FILE, *GLOSSARY_FILES)
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in name.parts)
        wanted = name.parts[0] not in unchecked if within is None else name.parts[0] in within
        if wanted and not hidden and path.is_file():
            with path.open("rb") as stream:
                found[name.as_posix()] = hashlib.file_digest(stream, "sha256").hexdigest()
    return found


def glossaries_in(folder: Path) -> list[Path]:
    return [path for name in GLOSSARY_FILES if (path := folder / name).is_file()]


def architecture_checksum(settings: ModelSettings) -> str:
    """The rest of model.json may be edited. With other heads, the same weights write nonsense."""
    shape = json.dumps([settings["model"], settings["architecture"]], sort_keys=True)
    return hashlib.sha256(shape.encode()).hexdigest()


def _out_of_range(settings: ModelSettings) -> Iterator[str]:
    """The keys of the sizes that no export writes."""
    limits = {"source": settings["max_source_tokens"], "target": settings["max_target_tokens"]}
    for side, tokens in limits.items():
        positions = settings["architecture"].get(f"max_{side}_positions")
        if not 0 < tokens < (positions if isinstance(positions, int) else math.inf):
            yield f"max_{side}_tokens"
    decoding = settings.get("decoding", UNTUNED)
    if not 1 <= decoding["beam"] <= MAX_BEAM:
        yield "decoding.beam"
    if not 0 <= decoding["length_penalty"] <= MAX_LENGTH_PENALTY:
        yield "decoding.length_penalty"
    if not 0 <= decoding.get("lm_weight", 0) <= MAX_LM_WEIGHT:
        yield "decoding.lm_weight"
    habits = settings.get("habits") or StoredHabits(counts={}, limits={}, words="")
    groups: dict[str, Any] = {
        "": {"parameters": settings.get("parameters", 0)},
        "usual_source.": settings.get("usual_source", {}),
        "habits.counts.": habits["counts"],
        "habits.limits.": habits["limits"],
    }
    for group, sizes in groups.items():
        numbers = ((key, size) for key, size in sizes.items() if isinstance(size, int | float))
        yield from (group + key for key, size in numbers if not 0 <= size < 2**63)


def _verify(folder: Path, settings: ModelSettings, within: Collection[str]) -> int:
    stored = {n: c for n, c in settings.get("checksums", {}).items() if n.split("/")[0] in within}
    found = checksums(folder, within) if stored else {}
    if changed := [name for name, checksum in stored.items() if found.get(name) != checksum]:
        raise damaged(folder, f"changed or missing since export: {printable(', '.join(changed))}")
    return len(stored)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    settings: ModelSettings
    pipeline: TextPipeline
    source_symbols: list[str]
    target_symbols: list[str]

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = expanded(path).absolute()
        settings = SETTINGS.read(path / SETTINGS_FILE)
        if settings["mode"] not in MODES:
            raise UserError(f"set mode in {path / SETTINGS_FILE} to {' or '.join(MODES)}")
        if settings.get("architecture_checksum") not in (None, architecture_checksum(settings)):
            raise damaged(path / SETTINGS_FILE, "its architecture has changed since export")
        if key := next(_out_of_range(settings), None):
            raise damaged(path / SETTINGS_FILE, f"{printable(key)} is out of range")
        _verify(path, settings, (*DICTIONARY_FILES, PIPELINE_FILE))
        for name in (*DICTIONARY_FILES, PIPELINE_FILE):
            if not (path / name).is_file():
                raise damaged(path, f"it lacks {name}")
        symbols = [read_symbols(path / name) for name in DICTIONARY_FILES]
        if [len(side) for side in symbols] != settings["dictionary_sizes"]:
            raise damaged(path, "its dictionaries are not of the model's size")
        return cls(path, settings, load_pipeline(path), *symbols)

    @property
    def fingerprint(self) -> str:
        """The beginning of its weights' SHA-256."""
        stored = self.settings.get("checksums") or checksums(self.path, [WEIGHTS_FILE])
        return stored.get(WEIGHTS_FILE, "")[:16]

    def verify(self, *within: str) -> int:
        """Reads the named files and subfolders, or all but the card, which is there to be edited.

        `open` leaves the weights to whoever reads them, since each engine has its own. Returns how
        many files had a checksum, which older folders lack.
        """
        everything = {name.split("/")[0] for name in self.settings.get("checksums", {})}
        return _verify(self.path, self.settings, within or everything - {CARD_FILE})
