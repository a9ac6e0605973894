"""A table as its readers give it: the columns' names, and the rows one at a time."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fairseq_curriculum.errors import UserError

HEAD_ROWS = 50
"""So many rows settle a table's columns. The rest are only read when they are asked for."""

BLANK, REPEATED_HEADER, TOO_MANY_FIELDS = "blank row", "repeated header", "too many fields"

Addition = tuple[str, Sequence[str]] | tuple[str, Sequence[str], float | None]
"""The cells that `paraphrase --column` adds to a row: a text, its flags, and perhaps its score."""


class ColumnError(UserError):
    """A table lacks a column that was asked for, or it is not clear which is meant."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user said about a table. None is left to be found out."""

    format: str | None = None
    delimiter: str | None = None
    quoting: str | None = None
    sheet: str | None = None
    header: bool | None = None
    names: Sequence[str] = ()
    """Of columns that the table has. They show which row is its header."""
    width: int = 0
    """A row may have this many fields, though the others have fewer."""


class Row(NamedTuple):
    number: int
    values: Mapping[Any, Any]
    """By the keys that `Table.key` gives. A short row lacks some."""
    typed: str
    flaw: str = ""
    """`BLANK`, `REPEATED_HEADER` or `TOO_MANY_FIELDS`."""


@dataclass(kw_only=True)
class Table:
    origin: object
    names: list[str]
    """Without a header they are "1", "2" and so on."""
    rows: Iterator[Row]
    keyed: bool = False
    """Whether the rows are records, which hold their values by name and not by place."""
    growing: bool = False
    """Whether a later row may add to `names` a column that the layout asks for."""
    unit: str = "line"
    """What the rows' numbers count."""
    delimiter: str | None = None
    heading: Sequence[str] = ()
    """Any titles and then the header, as they were typed."""
    empty: Collection[int] = ()
    """The columns with which a spreadsheet pads the table."""

    def place(self, row: Row) -> str:
        return f"{self.origin}, {self.unit} {row.number}"

    def index(self, name: str) -> int:
        """Case, punctuation and the start of a path count only where they tell names apart."""
        names, plain = list(enumerate(self.names)), plain_name(name)
        found = (
            [i for i, own in names if own == name]
            or [i for i, own in names if plain_name(own) == plain != ""]
            or [i for i, own in names if self.keyed and own.endswith(f".{name}")]
        )
        if not found:
            raise self.column_error(f"none is named {name!r}, so choose one of them")
        if len(found) > 1:
            raise self.column_error(f"{len(found)} are named {name!r}, so rename one")
        return found[0]

    def key(self, index: int) -> int | str:
        return self.names[index] if self.keyed else index

    def column_error(self, problem: str) -> ColumnError:
        shown = ", ".join(repr(name[:30]) for name in self.names[:12]) or "none"
        return ColumnError(f"{self.origin} has the columns {shown}; {problem}")

    def too_many_fields(self, row: Row) -> str:
        return (
            f"{self.place(row)} has {len(row.values)} fields, and the table {len(self.names)} "
            "columns; put quotation marks around a sentence that holds the separator"
        )


def plain_name(name: str) -> str:
    """`Sentence 1`, `sentence_1` and `SENTENCE1` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())
