"""Which pipeline each `--tokenizer` names, and pipeline.json."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.storage.versioned import Format
from fairseq_curriculum.text.moses import MosesPipeline
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.sentence_piece import SentencePiecePipeline

PIPELINES: dict[str, type[TextPipeline]] = {
    "moses": MosesPipeline,
    "moses-strict": MosesPipeline,
    "space": MosesPipeline,
    "sentencepiece": SentencePiecePipeline,
}
TOKENIZERS = tuple(PIPELINES)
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


_FORMAT = Format("fairseq-curriculum text pipeline", 2, _Settings, "copy the folder again")


def save_pipeline(pipeline: TextPipeline, folder: Path | str) -> None:
    settings: Any = {item.name: getattr(pipeline, item.name) for item in fields(pipeline)}
    for name, file in _files(type(pipeline)).items():
        Path(folder, file).write_bytes(settings[name])
        settings[name] = _digest(settings[name])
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
            f"{', '.join(TOKENIZERS)}; upgrade fairseq-curriculum, or mend the name"
        )
    names = {item.name for item in fields(kind)}
    settings: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in stored.items()
        if name in names
    }
    for name, file in _files(kind).items():
        content = Path(folder, file).read_bytes() if Path(folder, file).is_file() else b""
        if _digest(content) != settings.get(name):
            raise _FORMAT.damaged(Path(folder, file), f"it is not the file that {path.name} names")
        settings[name] = content
    return kind(**settings)


def _files(kind: type[TextPipeline]) -> dict[str, str]:
    return {item.name: item.metadata["file"] for item in fields(kind) if item.metadata}


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
