"""JSON files that state their format and its version."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import write_text

Content = TypeVar("Content", bound=Mapping[str, Any])


class DamagedError(UserError):
    """A stored file is not as it was written."""


@dataclass(frozen=True)
class Format(Generic[Content]):
    """Reads every version up to `version`, and writes that one.

    `content` is a TypedDict, against which a file is checked. A key that joins it later must be
    `NotRequired`, so that older files stay whole. `remedy` ends the message for a bad file.
    """

    name: str | None
    version: int
    content: type[Content]
    remedy: str

    def write(self, path: Path, content: Content) -> None:
        head = ({"format": self.name} if self.name else {}) | {"version": self.version}
        stored = head | {key: value for key, value in content.items() if key not in head}
        write_text(path, json.dumps(stored | {"digest": _digest(stored)}, indent=1) + "\n")

    def read(self, path: Path) -> Content:
        if not path.is_file():
            problem = f"holds no {path.name}" if path.parent.is_dir() else "is not a folder"
            raise UserError(f"{path.parent} {problem}; {self.remedy}")
        try:
            stored = json.loads(path.read_bytes())
            if not isinstance(stored, dict) or stored.get("format") != self.name:
                raise ValueError("it is of another format")
            if not isinstance(stored.get("version"), int):
                raise ValueError("it states no version")
            if stored["version"] > self.version:
                raise UserError(
                    f"{path} has format version {stored['version']}, and this release reads up to "
                    f"{self.version}; upgrade fairseq-curriculum"
                )
            # pydantic takes a fifth of a first answer's time to load. What we wrote needs no check.
            if stored.pop("digest", None) != _digest(stored):
                self._check(stored)
        except (ValueError, RecursionError) as error:
            raise self.damaged(path, error) from error
        return cast(Content, stored)

    def is_as_written(self, path: Path) -> bool:
        """False after an edit by hand or damage, and for a file from before digests."""
        try:
            stored = json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            return False
        return isinstance(stored, dict) and stored.pop("digest", None) == _digest(stored)

    def damaged(self, path: Path, cause: object) -> DamagedError:
        return DamagedError(f"{path} is damaged ({cause}); {self.remedy}")

    def _check(self, stored: dict[str, Any]) -> None:
        from pydantic import TypeAdapter, ValidationError

        try:
            TypeAdapter(self.content).validate_python(stored, strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def _digest(stored: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(stored).encode()).hexdigest()[:16]
