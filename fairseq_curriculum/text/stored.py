"""Which pipeline each `--tokenizer` names, and pipeline.json."""

import hashlib
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, NotRequired

from typing_extensions import TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.storage.versioned import Format
from fairseq_curriculum.text.moses import MosesPipeline
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.pretrained.base_model import BaseModel
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED, PretrainedPipeline
from fairseq_curriculum.text.sentence_piece import SentencePiecePipeline

PIPELINES: dict[str, type[TextPipeline]] = {
    "moses": MosesPipeline,
    "moses-strict": MosesPipeline,
    "space": MosesPipeline,
    "sentencepiece": SentencePiecePipeline,
    PRETRAINED: PretrainedPipeline,
}
TOKENIZERS = tuple(name for name, kind in PIPELINES.items() if kind.learnt_from_pairs)
PIPELINE_FILE = "pipeline.json"


class _Settings(TypedDict):
    tokenizer: str
    language: str
    lowercase: bool
    max_source_words: int | None
    styles: list[str]
    untagged: NotRequired[bool]
    merges: NotRequired[list[str] | None]
    pieces: NotRequired[list[str]]
    model: NotRequired[str]
    base: NotRequired[BaseModel]
    files: NotRequired[dict[str, str]]


_FORMAT = Format("fairseq-curriculum text pipeline", 2, _Settings, "copy the folder again")


def save_pipeline(pipeline: TextPipeline, folder: Path | str) -> None:
    settings: Any = {item.name: getattr(pipeline, item.name) for item in fields(pipeline)}

    def store(file: str, content: bytes) -> str:
        Path(folder, file).write_bytes(content)
        return _digest(content)

    _exchange_files(type(pipeline), settings, store)
    for file, text in pipeline.copies().items():
        write_text(Path(folder, file), text)
    _FORMAT.write(Path(folder, PIPELINE_FILE), settings)


def load_pipeline(folder: Path | str) -> TextPipeline:
    """A setting that the file lacks is one that came later, and takes its default."""
    path = Path(folder, PIPELINE_FILE)
    stored = _FORMAT.read(path)
    if not (kind := PIPELINES.get(stored["tokenizer"])):
        raise UserError(
            f"{path} names the tokenizer {stored['tokenizer']!r}, and this release knows "
            f"{', '.join(PIPELINES)}; upgrade fairseq-curriculum, or mend the name"
        )
    names = {item.name for item in fields(kind)}
    settings: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in stored.items()
        if name in names
    }

    def fetch(file: str, digest: str | None) -> bytes:
        stored = Path(folder, Path(file).name)
        content = stored.read_bytes() if stored.is_file() and stored.name == file else b""
        if _digest(content) != digest:
            raise _FORMAT.damaged(Path(folder, file), f"it is not the file that {path.name} names")
        return content

    try:
        _exchange_files(kind, settings, fetch)
        return kind(**settings)
    except (KeyError, TypeError) as error:
        raise _FORMAT.damaged(path, f"it lacks a setting: {error}") from error


def _exchange_files(
    kind: type[TextPipeline], settings: dict[str, Any], exchange: Callable[[str, Any], Any]
) -> None:
    """A file is its bytes in a pipeline, and its digest in pipeline.json."""
    for item in fields(kind):
        if "file" in item.metadata:
            settings[item.name] = exchange(item.metadata["file"], settings.get(item.name))
        elif "files" in item.metadata:
            settings[item.name] = {f: exchange(f, held) for f, held in settings[item.name].items()}


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
