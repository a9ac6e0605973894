"""The files of a download, whether it is still a zip or has been unpacked."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from fairseq_curriculum.corpora.readers.parallel import ENCODING_REMEDY
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import open_text


@dataclass(frozen=True)
class Member:
    """The file at `path`, or the one called `name` in the zip at `path`."""

    path: Path
    name: str = ""

    def __str__(self) -> str:
        return str(self.path / self.name)

    @contextmanager
    def open(self, encoding: str) -> Iterator[TextIO]:
        if not self.name:
            with open_text(self.path, encoding=encoding, remedy=ENCODING_REMEDY) as stream:
                yield stream
            return
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(self.name) as raw:
                yield io.TextIOWrapper(raw, encoding=encoding, newline="\n")
        except UnicodeError as error:
            shown = encoding.removesuffix("-sig")
            raise UserError(f"{self} is not {shown} text; {ENCODING_REMEDY}") from error
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise UserError(f"{self} cannot be read ({error}); unpack the zip first") from error


def find_members(path: Path, pattern: str) -> list[Member]:
    """The files that match `pattern`, up to two folders down, less macOS's shadow copies."""
    if path.is_dir():
        found = [Member(p) for up in ("", "*/", "*/*/") for p in path.glob(up + pattern)]
        return sorted(
            (m for m in found if m.path.is_file() and _real(m.path.relative_to(path))), key=str
        )
    try:
        with zipfile.ZipFile(path) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/"))
    except zipfile.BadZipFile as error:
        raise UserError(f"{path} is neither a folder nor a whole zip file") from error
    return [Member(path, name) for name in names if Path(name).match(pattern) and _real(Path(name))]


def _real(path: Path) -> bool:
    return "__MACOSX" not in path.parts and not path.name.startswith("._")
