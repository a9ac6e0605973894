"""Fingerprints of files and flags. They name steps' folders, and so must never change."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fairseq_curriculum.commands import Flags, flag_items
from fairseq_curriculum.errors import UserError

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
)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def of_files(paths: Iterable[Path]) -> str:
    """Neither a path nor a time goes into it."""
    return fingerprint([_of_file(path) for path in sorted(paths)])


def of_flags(flags: Flags) -> str:
    items = [
        (name, _of_file(Path(value)) if value and name in _FILES else value)
        for name, value in flag_items(flags)
        if name not in _INCIDENTAL and (name, value) not in _BY_DEVICE
    ]
    return fingerprint(sorted(items, key=lambda item: item[0]))


def _of_file(path: Path) -> str:
    if path.is_dir():  # a prepared folder or a model folder
        return of_files(p for p in path.rglob("[!.]*") if p.is_file())
    try:
        status = path.stat()
        return _digest(path.absolute(), (status.st_ino, status.st_size, status.st_ctime_ns))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


@cache
def _digest(path: Path, version: object) -> str:
    """A study is planned anew after each step, and a file is read again only if it has changed."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
