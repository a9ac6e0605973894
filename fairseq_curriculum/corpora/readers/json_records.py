"""The records of a JSON Lines file, or of one JSON array or object of records."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from fairseq_curriculum.corpora.examples import Drops
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.parallel import ENCODING_REMEDY, read_lines
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import open_text


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def looks_like_json(path: Path, layout: Layout) -> bool:
    if _suffix(path) in (".json", ".jsonl", ".ndjson"):
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    with open_text(path, encoding=layout.encoding, remedy=ENCODING_REMEDY) as stream:
        return bool(re.match(r'\s*\{\s*"[^"]*"\s*:', stream.read(1000)))


def load_json(stream: TextIO, name: object, **options: Any) -> Any:
    try:
        return json.load(stream, **options)
    except json.JSONDecodeError as error:
        raise UserError(f"{name}, line {error.lineno} is not valid JSON ({error.msg})") from error
    except RecursionError as error:
        raise UserError(f"{name} is nested too deeply to be a corpus") from error


def json_records(path: Path, encoding: str, drops: Drops) -> tuple[str, Iterator[tuple[int, Any]]]:
    """What the numbers count (lines or records), and the numbered records."""
    if _suffix(path) == ".json":
        with open_text(path, encoding=encoding, remedy=ENCODING_REMEDY) as stream:
            try:
                return "record", enumerate(_records_of(load_json(stream, path)), 1)
            except UserError as error:
                # JSON Lines files are often named .json.
                if getattr(error.__cause__, "msg", "") != "Extra data":
                    raise
    return "line", _line_records(path, encoding, drops)


def _records_of(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if len(values) == 1 and isinstance(values[0], list):  # {"data": [...]}
        return values[0]
    return values if all(isinstance(value, dict) for value in values) else [document]


def _line_records(path: Path, encoding: str, drops: Drops) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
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
