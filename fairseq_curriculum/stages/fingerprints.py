"""Fingerprints of files and flags. They name steps' folders, and so must never change."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from fairseq_curriculum.commands import Flags, flag_items
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.migrations.base_models import was_prepared_for
from fairseq_curriculum.storage.digests import file_digest
from fairseq_curriculum.storage.paths import expanded
from fairseq_curriculum.text.pretrained.base_model import folder_contents
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline

KEY_LENGTH = 10

# These say where or how fast a step runs, and not what it computes.
_INCIDENTAL = (
    *("cpu", "workers", "num-workers", "data-buffer-size", "empty-cache-freq"),
    *("ddp-backend", "distributed-backend", "tensorboard-logdir", "wandb-project", "log-interval"),
)
# Like the device itself, what the device decides is recorded, but names no folder.
_BY_DEVICE = [("mixed-precision", "auto"), ("mixed-precision", "off")]
_FILES = (
    *("like", "with-pairs-of", "target", "val", "valid", "valid-target", "test", "test-target"),
    *("word-vectors", "encoder-embed-path", "decoder-embed-path", "finetune-from-model"),
    "user-dir",
)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def of_files(paths: Iterable[Path]) -> str:
    """Neither a path nor a time goes into it."""
    return fingerprint([_of_file(path) for path in sorted(paths)])


def of_flags(flags: Flags) -> str:
    items = [
        (name, _of_file(expanded(value)) if value and name in _FILES else value)
        for name, value in flag_items(flags)
        if name not in _INCIDENTAL and (name, value) not in _BY_DEVICE
    ]
    return fingerprint(sorted(items, key=lambda item: item[0]))


def of_preparation(corpus: str, contents: str, flags: Flags, work: Path) -> str:
    """A pretrained model that is a folder counts by what it holds, and not by its name alone."""
    key, name = fingerprint(corpus, contents, of_flags(flags)), flags.get("pretrained-model")
    if not (name and (base := expanded(name)).is_dir()):
        return key
    by_name_alone = work.glob(f"data/*-{key[:KEY_LENGTH]}/prepared")
    if any(was_prepared_for(base, prepared) for prepared in by_name_alone):
        return key
    return fingerprint(key, folder_contents(base))


def of_prepared(folder: PreparedFolder) -> str:
    patterns, pipeline = ("text/*", "bin/*.bin", "bin/dict.*"), folder.pipeline
    key = of_files(file for pattern in patterns for file in folder.path.glob(pattern))
    if isinstance(pipeline, PretrainedPipeline) and "contents" in pipeline.base:
        return fingerprint(key, pipeline.base["contents"])
    return key


def _of_file(path: Path) -> str:
    if path.is_dir():  # a prepared folder, a model folder or a user's package
        return of_files(p for p in path.rglob("[!.]*") if p.is_file() and p.suffix != ".pyc")
    return file_digest(path).hex()
