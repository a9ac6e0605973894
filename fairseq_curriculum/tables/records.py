"""A table from records, such as those of JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.table import BLANK, HEAD_ROWS, TOO_MANY_FIELDS, Layout, Row, Table

Record = tuple[int, Any, str]
"""Its number, a mapping or a list of values (None for a blank line), and how it was typed."""


def from_records(records: Iterable[Record], origin: object, layout: Layout, unit: str) -> Table:
    """The columns are the keys, or the places in the lists, of the first records."""
    rows = (_row(record, origin, unit) for record in records)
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


def _row(record: Record, origin: object, unit: str) -> Row:
    number, values, typed = record
    if isinstance(values, list):
        values = {str(place): value for place, value in enumerate(values, 1)}
    elif not isinstance(values, dict | None):
        raise UserError(f"{origin}, {unit} {number} is neither a JSON object nor an array")
    return Row(number, values or {}, typed, BLANK if values is None else "")


def json_lines(lines: Iterable[tuple[int, str]], origin: object) -> Iterator[Record]:
    decode = json.JSONDecoder(strict=False, parse_int=Decimal).decode  # int refuses 5,000 digits
    for number, line in lines:
        try:
            yield number, decode(line) if line.strip() else None, line.strip()
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{origin}, line {number} is not one JSON record ({getattr(error, 'msg', error)}); "
                "mend it. A whole JSON document needs a name that ends in .json, or, for --column, "
                "`jq -c '.[]'` to make JSON Lines of it"
            ) from error
