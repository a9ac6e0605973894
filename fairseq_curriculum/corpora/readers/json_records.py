"""The records of a JSON Lines file, or of one JSON document of records or of columns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.examples import Drops
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.files import corpus_lines, first_json_value
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import inner_suffix, open_bytes


def looks_like_json(path: Path, layout: Layout) -> bool:
    if inner_suffix(path) in (".json", ".jsonl", ".ndjson"):
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    with open_bytes(path) as stream:
        beginning = stream.read(4000).decode(layout.encoding, "ignore")
    return bool(re.match(r'\s*\{\s*"[^"]*"\s*:', beginning))


def json_records(path: Path, layout: Layout, drops: Drops) -> tuple[str, Iterator[tuple[int, Any]]]:
    """What the numbers count (lines or records), and the numbered records."""
    if inner_suffix(path) == ".json":
        document, more = first_json_value(path, layout.encoding)
        if not more:  # JSON Lines files are often named .json
            return "record", enumerate(_records_of(document, layout), 1)
    return "line", _line_records(path, layout.encoding, drops)


def _records_of(document: Any, layout: Layout) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values, rows = list(document.values()), document.get("data")
    if isinstance(rows, list) and isinstance(names := document.get("columns"), list):
        # pandas' orient="split"
        return [
            dict(zip(map(str, names), r, strict=False)) if isinstance(r, list) else r for r in rows
        ]
    if isinstance(rows, list) and "schema" in document:  # and its orient="table"
        return rows
    if len(values) == 1 and isinstance(values[0], list):  # {"data": [...]}
        return values[0]
    if not values or not all(isinstance(value, dict | list) for value in values):
        return [document]
    if not _is_by_columns(document, layout):
        return values
    records: defaultdict[object, dict[str, Any]] = defaultdict(dict)
    for name, column in document.items():
        for row, value in column.items() if isinstance(column, dict) else enumerate(column):
            records[row][name] = value
    return list(records.values())


def _is_by_columns(document: dict[str, Any], layout: Layout) -> bool:
    """{"source": {"0": ...}, ...}, as pandas writes by default, against {"id": {"source": ...}}."""
    outer, first = list(document), next(iter(document.values()))
    inner = list(first) if isinstance(first, dict) else []
    if layout.is_header(outer) or layout.is_header(inner):
        return not layout.is_header(inner)
    numbered = [bool(keys) and all(map(str.isdecimal, keys)) for keys in (outer, inner)]
    return numbered[1] if numbered[0] != numbered[1] else len(outer) < len(first)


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
