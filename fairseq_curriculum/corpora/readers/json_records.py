"""The records of a JSON Lines file, or of one JSON document of records or of columns."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.examples import Drops
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.files import corpus_lines, first_json_value
from fairseq_curriculum.corpora.readers.json_documents import records_of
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
            return "record", enumerate(records_of(path, document, layout), 1)
    lines = _line_records(path, layout.encoding, drops)
    head = list(islice(lines, 2))
    if len(head) == 1 and _is_document(head[0][1]):  # and documents .jsonl or .txt
        return "record", enumerate(records_of(path, head[0][1], layout), 1)
    return "line", chain(head, lines)


def _is_document(value: Any) -> bool:
    """As against one record: ["a", "b"] or ["a", ["b", "c"]]."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(value, dict) or isinstance(first, dict | list)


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
