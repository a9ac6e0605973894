"""A table from records, such as those of JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.headers import known_names
from fairseq_curriculum.tables.nesting import flat_records
from fairseq_curriculum.tables.table import BLANK, HEAD_ROWS, TOO_MANY_FIELDS, Layout, Row, Table
from fairseq_curriculum.tables.values import plain

Record = tuple[int, Any, str]
"""Its number, a mapping or a list of values (None for a blank line), and how it was typed."""


def from_records(records: Iterable[Record], origin: object, layout: Layout, unit: str) -> Table:
    """The columns are the keys, or the places in the lists, of the first records."""
    rows = _rows(records, origin, layout, unit)
    head = list(islice(rows, HEAD_ROWS))
    names = list(dict.fromkeys(key for row in head for key in row.values))
    limit = max(len(names), layout.width)

    def rest() -> Iterator[Row]:
        for row in rows:
            asked = (key for key in row.values if key in layout.names or len(names) < layout.width)
            names.extend(key for key in asked if key not in names)
            too_many = len(row.values) > limit and str(len(row.values)) in row.values
            yield row._replace(flaw=TOO_MANY_FIELDS) if too_many else row

    return Table(
        origin=origin, names=names, rows=chain(head, rest()), keyed=True, growing=True, unit=unit
    )


def _rows(records: Iterable[Record], origin: object, layout: Layout, unit: str) -> Iterator[Row]:
    header: dict[int, str] | None = None
    for number, record, typed in records:
        if record is None:
            yield Row(number, {}, typed, BLANK)
            continue
        try:
            values = plain(record)
        except RecursionError as error:
            raise UserError(f"{origin}, {unit} {number} is nested too deeply; mend it") from error
        if isinstance(values, list):
            if header is None and (header := _header(values, layout)):
                continue
            places = {(header or {}).get(i, str(i + 1)): value for i, value in enumerate(values)}
            is_chat = values and all(isinstance(item, dict) and "role" in item for item in values)
            values = {"messages": values} if is_chat else places
        elif not isinstance(values, dict):
            raise UserError(f"{origin}, {unit} {number} is neither a JSON object nor an array")
        nested = any(isinstance(value, list | dict) for value in values.values())
        for flat in flat_records(values, layout.names) if nested else [values]:
            yield Row(number, flat, typed)


def _header(first: list[Any], layout: Layout) -> dict[int, str]:
    """Rows that were read from a CSV begin with its header."""
    if layout.header is False or not all(isinstance(cell, str) for cell in first):
        return {}
    return dict(enumerate(first)) if layout.header or known_names(first, layout) else {}


def json_lines(lines: Iterable[tuple[int, str]], origin: object) -> Iterator[Record]:
    decode = json.JSONDecoder(strict=False, parse_int=str, parse_float=str).decode
    for number, line in lines:
        try:
            yield number, decode(line) if line.strip() else None, line.strip()
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{origin}, line {number} is not one JSON record ({getattr(error, 'msg', error)}); "
                "mend it. A whole JSON document needs a name that ends in .json, or, for --column, "
                "`jq -c '.[]'` to make JSON Lines of it"
            ) from error
