"""The bytes of a file, whether it is plain, gzipped or a member of a zip."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from fairseq_curriculum.errors import UserError


@dataclass(frozen=True)
class Member:
    """The file at `path`, or the one called `name` in the zip at `path`."""

    path: Path
    name: str = ""

    def __str__(self) -> str:
        return str(self.path / self.name)


@contextmanager
def open_bytes(file: Path | Member) -> Iterator[BufferedIOBase]:
    """A file named `.gz` is unpacked as it is read."""
    path, name = (file, "") if isinstance(file, Path) else (file.path, file.name)
    if name:
        with _unzipping(path) as archive, archive.open(name) as member:
            yield cast(BufferedIOBase, member)
        return
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file ({error}); fetch it again") from error


def find_members(path: Path, pattern: str = "*") -> list[Member]:
    """The matching files of a zip, or of a folder to two levels down, less macOS's shadows."""
    if path.is_dir():
        found = [Member(p) for up in ("", "*/", "*/*/") for p in path.glob(up + pattern)]
        return sorted(
            (m for m in found if m.path.is_file() and _real(m.path.relative_to(path))), key=str
        )
    with _unzipping(path) as archive:
        names = sorted(name for name in archive.namelist() if not name.endswith("/"))
    return [Member(path, name) for name in names if Path(name).match(pattern) and _real(Path(name))]


def _real(path: Path) -> bool:
    return "__MACOSX" not in path.parts and not path.name.startswith("._")


@contextmanager
def _unzipping(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    # zipfile raises RuntimeError for a password or a compression method that it lacks.
    except (zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise UserError(f"cannot unzip {path} ({error}); fetch it again, or unzip it") from error
