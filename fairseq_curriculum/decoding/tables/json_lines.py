"""A table with one JSON object on each line."""

import json
import logging
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fairseq_curriculum.decoding.console import one_json_line
from fairseq_curriculum.decoding.selection import Paraphrase
from fairseq_curriculum.decoding.tables.rows import (
    ADDED,
    Lines,
    Row,
    check_names,
    places_of,
    refuse_added,
)
from fairseq_curriculum.errors import UserError

logger = logging.getLogger(__name__)

_HEAD_LINES = 20


class JsonLinesTable:
    def __init__(self, lines: Lines, column: str) -> None:
        self.head: list[str] = []
        self._lines, self._column = lines, column

    def rows(self) -> Iterator[Row]:
        head = list(islice(self._lines, _HEAD_LINES))
        key, textless, first = self._key(head), 0, 0
        for number, line in chain(head, self._lines):
            if not (line := line.strip()):
                continue
            record = _record(number, line)
            refuse_added(number, list(record))
            value = record.get(key)
            if isinstance(value, list | dict):
                raise UserError(
                    f"line {number} of the input has a list or an object under {key!r}; save one "
                    "record a line, with a string there"
                )
            if not isinstance(value, str):
                textless, first, value = textless + 1, first or number, ""
            yield Row(number, line, value)
        if textless:
            logger.warning(
                f"warning: line {first} is the first of {textless:,} with no string under {key!r}; "
                "their paraphrase is empty"
            )

    def _key(self, head: list[tuple[int, str]]) -> str:
        """The first records may lack it, as any other may."""
        records = (_record(number, line) for number, line in head if line.strip())
        names = list(dict.fromkeys(name for record in records for name in record))
        check_names(head[0][0], self._column, names)
        return names[places_of(self._column, names)[0]]

    def extended(self, row: Row, paraphrase: Paraphrase) -> str:
        added = one_json_line(dict(zip(ADDED, (paraphrase.text, paraphrase.flags), strict=True)))
        opened = row.typed[:-1].rstrip()
        return f"{opened}{'' if opened == '{' else ', '}{added[1:]}"


def _record(number: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line, strict=False, parse_int=float)  # int refuses 5,000 digits
    except (ValueError, RecursionError) as error:
        record = error
    if not isinstance(record, dict):
        cause = f" ({record.msg})" if isinstance(record, json.JSONDecodeError) else ""
        raise UserError(
            f"line {number} of the input is not one JSON object{cause}; --column reads JSON Lines, "
            "which `jq -c '.[]'` makes from a list of records"
        )
    return record
