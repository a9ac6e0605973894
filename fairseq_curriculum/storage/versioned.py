"""The versioned JSON files of a prepared folder."""

import json
from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import write_text


def write_stored(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    stored = {"format": kind, "version": version, **content}
    write_text(path, json.dumps(stored, indent=1) + "\n")


def read_stored(path: Path, kind: str, version: int, *, writer: str = "prepare") -> dict[str, Any]:
    remedy = f"`fairseq-curriculum {writer}` writes it"
    if not path.is_file():
        raise UserError(f"{path.parent} holds no {path.name}; {remedy}")
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if stored["format"] != kind:
            raise ValueError(f"its format is not {kind!r}")
        newer = stored["version"] > version
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged or another program's ({error}); {remedy}") from error
    if newer:
        raise UserError(
            f"{path} has format version {stored['version']}, and this release reads up to "
            f"{version}; upgrade fairseq-curriculum"
        )
    return stored
