"""The records of a JSON Lines file, or of one JSON array or object of records."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.examples import Drops
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.files import corpus_lines, first_json_value
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import open_bytes


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def looks_like_json(path: Path, layout: Layout) -> bool:
    if _suffix(path) in (".json", ".jsonl", ".ndjson"):
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    with open_bytes(path) as stream:
        beginning = stream.read(4000).decode(layout.encoding, "ignore")
    return bool(re.match(r'\s*\{\s*"[^"]*"\s*:', beginning))


def json_records(path: Path, encoding: str, drops: Drops) -> tuple[str, Iterator[tuple[int, Any]]]:
    """What the numbers count (lines or records), and the numbered records."""
    if _suffix(path) == ".json":
        document, more = first_json_value(path, encoding)
        if not more:  # JSON Lines files are often named .json
            return "record", enumerate(_records_of(document), 1)
    return "line", _line_records(path, encoding, drops)


def _records_of(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if len(values) == 1 and isinstance(values[0], list):  # {"data": [...]}
        return values[0]
    return values if all(isinstance(value, dict) for value in values) else [document]


def _line_records(path: Path, encoding: str, drops: Drops) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(corpus_lines(path, encoding), 1):
        if not line.strip():
            drops.add("blank row", f"{path}, line {number}")
            continue
        try:
            yield number, json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{path}, line {number} is not one JSON record ({getattr(error, 'msg', error)}); "
                "mend it, or name the file .json if it is a single JSON document"
            ) from error
