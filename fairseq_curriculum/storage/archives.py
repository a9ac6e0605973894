"""The bytes of a file, whether it is plain, compressed or a member of a zip."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

from fairseq_curriculum.errors import UserError

_PACKINGS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
}
_CONVERSIONS = {
    ".xls .ods .numbers": "is a kind of workbook that is not read; save it as .xlsx or CSV",
    ".xlsx .xlsm .parquet": "is not read here; unpack it if it is packed, or else save it as text",
    ".arrow .feather": "is an Arrow table; save it as CSV or JSON Lines",
    ".docx .doc .odt .pdf": "is a document; save it as plain text in UTF-8",
    ".zip .tar .tgz .7z .rar .zst": "is an archive; unpack it, and name the file inside",
}
_FREE_BYTES, _MOST_GROWTH = 8_000_000, 100  # text packs to between a third and a tenth


@dataclass(frozen=True)
class Member:
    """The file at `path`, or the one called `name` in the zip at `path`."""

    path: Path
    name: str = ""

    def __str__(self) -> str:
        return str(self.path / self.name)


def inner_suffix(path: Path) -> str:
    """.csv for both pairs.csv and pairs.CSV.gz."""
    return (Path(path.stem) if path.suffix.lower() in _PACKINGS else path).suffix.lower()


@contextmanager
def open_bytes(file: Path | Member) -> Iterator[BufferedIOBase]:
    """A file named `.gz`, `.bz2` or `.xz` is unpacked as it is read."""
    path, name = (file, "") if isinstance(file, Path) else (file.path, file.name)
    if name:
        with _unzipping(path) as archive, archive.open(name) as member:
            yield cast(BufferedIOBase, member)
        return
    for suffixes, conversion in _CONVERSIONS.items():
        if inner_suffix(path) in suffixes.split() and path.is_file():
            raise UserError(f"{path} {conversion}")
    if path.suffix.lower() not in _PACKINGS:
        with path.open("rb") as stream:
            yield stream
        return
    packing, unpack = _PACKINGS[path.suffix.lower()]
    with unpack(path) as unpacked:
        try:
            yield unpacked
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise UserError(
                f"{path} is not a whole {packing} file ({error}); fetch it again"
            ) from error


def check_packing(file: Path | Member) -> None:
    """Refuses a small packed file that would fill the memory, before any of it is kept."""
    path, name = (file, "") if isinstance(file, Path) else (file.path, file.name)
    if name:
        with _unzipping(path) as archive:
            check_growth(file, path.stat().st_size, archive.getinfo(name).file_size)
    elif path.suffix.lower() in _PACKINGS and path.is_file():
        size = path.stat().st_size
        with open_bytes(path) as stream:
            check_growth(file, size, stream.seek(max(_FREE_BYTES, _MOST_GROWTH * size) + 1))


def check_growth(file: object, packed: int, unpacked: int) -> None:
    if unpacked > max(_FREE_BYTES, _MOST_GROWTH * packed):
        raise UserError(
            f"{file} unpacks to over {_MOST_GROWTH} times its size, which is the limit, so it is "
            "mostly blank or repeated rows; remove those, or unpack it to plain text yourself"
        )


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
