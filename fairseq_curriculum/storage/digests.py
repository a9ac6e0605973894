"""A file's SHA-256."""

import hashlib
from functools import cache
from pathlib import Path

from fairseq_curriculum.errors import UserError


def file_digest(path: Path) -> bytes:
    """A study is planned anew after each step, so a file is read again only if it has changed."""
    try:
        status = path.stat()
        return _digest(path.absolute(), (status.st_ino, status.st_size, status.st_ctime_ns))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


@cache
def _digest(path: Path, version: object) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
