"""Reading users' text files, and writing so that nothing half-done bears a final name."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from fairseq_curriculum.errors import UserError


@contextmanager
def open_text(
    path: Path,
    *,
    encoding: str = "utf-8-sig",
    newline: str | None = "\n",
    remedy: str = "save it as UTF-8",
) -> Iterator[TextIO]:
    """Opens a text file, gzipped if it is named `.gz`.

    By default only LF ends a line, so that a stray CR cannot shift one file against another.
    `remedy` ends the message for a file in another encoding.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline=newline) as stream:
            yield stream
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding.removesuffix('-sig')} text; {remedy}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file ({error}); fetch it again") from error


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a scratch name for a file or folder, and renames it to `path` on success.

    An existing file is replaced; an existing folder must be empty. The scratch name keeps the
    suffix, from which numpy and matplotlib choose their formats.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        else:
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
