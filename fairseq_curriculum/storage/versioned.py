"""JSON files that state their format and its version."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Generic, TypeVar, cast, get_args, get_origin, get_type_hints, is_typeddict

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
        stored = ({"format": self.name} if self.name else {}) | {"version": self.version}
        rest = {key: value for key, value in content.items() if key not in stored}
        write_text(path, json.dumps(stored | rest, indent=1) + "\n")

    def read(self, path: Path) -> Content:
        if not path.is_file():
            problem = f"holds no {path.name}" if path.parent.is_dir() else "is not a folder"
            raise UserError(f"{path.parent} {problem}; {self.remedy}")
        try:
            stored = json.loads(path.read_bytes())
            if not isinstance(stored, dict) or stored.get("format") != self.name:
                raise ValueError("it is of another format")
            _check(stored.get("version"), int, "version")
            if stored["version"] > self.version:
                raise UserError(
                    f"{path} has format version {stored['version']}, and this release reads up to "
                    f"{self.version}; upgrade fairseq-curriculum"
                )
            _check(stored, self.content, "")
        except (ValueError, RecursionError) as error:
            raise self.damaged(path, error) from error
        return cast(Content, stored)

    def damaged(self, path: Path, cause: object) -> DamagedError:
        return DamagedError(f"{path} is damaged ({cause}); {self.remedy}")


def _check(value: Any, kind: Any, place: str) -> None:
    origin, within = get_origin(kind), get_args(kind)
    if kind is Any or (origin is UnionType and value is None):
        return
    if origin is UnionType:  # X | None
        return _check(value, within[0], place)
    plain: Any = dict if is_typeddict(kind) else (int, float) if kind is float else origin or kind
    if not isinstance(value, plain):
        raise ValueError(f"{place} is of the wrong type")
    if is_typeddict(kind):
        for key, hint in get_type_hints(kind).items():
            if key in value:
                _check(value[key], hint, f"{place}.{key}".lstrip("."))
            elif key in kind.__required_keys__:
                raise ValueError(f"{place or 'it'} lacks {key}")
    elif within:
        for item in value.values() if origin is dict else value:
            _check(item, within[-1], place)
