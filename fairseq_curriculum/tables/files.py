"""Opening a file or a stream of lines as the kind of table that it is."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member, check_packing, inner_suffix
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.tables.delimited import from_delimited
from fairseq_curriculum.tables.json_documents import from_document
from fairseq_curriculum.tables.records import from_records, json_lines
from fairseq_curriculum.tables.table import Layout, Table

if TYPE_CHECKING:
    from fairseq_curriculum.tables.parquet import ParquetTable
    from fairseq_curriculum.tables.workbooks import Sheet

WORKBOOK, PARQUET = b"PK\3\4", b"PAR1"
"""How such files begin."""

_BINARY = {".xlsx": WORKBOOK, ".xlsm": WORKBOOK, ".parquet": PARQUET, ".pq": PARQUET}
_NAME_IT = "name it with --encoding, such as cp1252 or utf-16"
_JSON = re.compile(r'\s*(\{\s*("[^"]*"\s*:|\}?\s*$)|\[\s*([\[{]\s*"|$|"[^\t]*\]\s*$))')


def open_table(path: Path, encoding: str, layout: Layout) -> Table:
    if kind := _BINARY.get(path.suffix.lower()):
        _check_file(path)
        return open_binary(kind, path.read_bytes(), path, layout).table
    suffix = inner_suffix(path)
    if layout.format is None and suffix in (".json", ".jsonl", ".ndjson"):
        layout = replace(layout, format="json")
    if layout.format == "json" and suffix == ".json":
        document, more = first_json_value(path, encoding)
        if not more:  # JSON Lines files are often named .json
            return from_document(document, path, layout)
    return from_lines(text_lines(path, encoding), path, layout, documents=True)


def open_binary(
    kind: bytes, content: bytes, origin: object, layout: Layout
) -> "Sheet | ParquetTable":
    """Their libraries are slow to import."""
    if kind == PARQUET:
        from fairseq_curriculum.tables.parquet import ParquetTable

        return ParquetTable(content, origin, layout)
    from fairseq_curriculum.tables.workbooks import Sheet

    return Sheet(content, origin, layout)


def from_lines(
    lines: Iterable[str], origin: object, layout: Layout, *, documents: bool = False
) -> Table:
    """With `documents`, JSON on a single line may be a whole table, and not its only row."""
    numbered = dropwhile(lambda line: not line[1].strip(), enumerate(lines, 1))
    first = list(islice(numbered, 1))
    if not (layout.format == "json" if layout.format else first and _JSON.match(first[0][1])):
        return from_delimited(chain(first, numbered), origin, layout)
    records = json_lines(chain(first, numbered), origin)
    # Only a second record shows that the first is not the whole table.
    head = list(islice((record for record in records if record[2]), 2)) if documents else []
    if len(head) == 1:
        return from_document(head[0][1], origin, layout)
    return from_records(chain(head, records), origin, layout, "line")


def _reader(encoding: str) -> LineReader:
    remedy = f"mend that line or, if the whole file is in another encoding, {_NAME_IT}"
    return LineReader(encoding=encoding, remedy=remedy, mostly_cr=True)


def _check_file(file: Path | Member) -> None:
    if isinstance(file, Path) and (file.is_dir() or not file.exists()):
        raise UserError(f"{file} is {'a folder' if file.exists() else 'missing'}; name a file")
    check_packing(file)


def text_lines(file: Path | Member, encoding: str) -> Iterator[str]:
    """Those of a corpus's file, in the encoding that the user named."""
    _check_file(file)
    lines = _reader(encoding).lines(file)
    if "\0" in "".join(first := list(islice(lines, 1))):
        raise UserError(
            f"{file} is not plain text; unpack it or, if it has another encoding, {_NAME_IT}"
        )
    return chain(first, lines)


def first_json_value(file: Path | Member, encoding: str) -> tuple[Any, bool]:
    """The file's first JSON value, and whether more follows it."""
    _check_file(file)
    text = _reader(encoding).text(file)
    try:
        value, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except json.JSONDecodeError as error:
        raise UserError(f"{file}, line {error.lineno} is not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:  # int refuses 5,000 digits
        raise UserError(f"{file} is nested too deeply, or has too long a number") from error
    return value, bool(text[end:].strip())
