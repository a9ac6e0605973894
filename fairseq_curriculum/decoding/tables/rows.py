"""What the kinds of table have in common. A row is written again as it was typed, and extended."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from fairseq_curriculum.corpora.readers.columns import plain_name
from fairseq_curriculum.decoding.selection import Paraphrase
from fairseq_curriculum.errors import UserError

ADDED = ("paraphrase", "flags")

Lines = Iterator[tuple[int, str]]
"""Numbered, and with the CR of a CRLF, which may be part of a cell."""


class Row(NamedTuple):
    line: int
    typed: str
    sentence: str


class Table(Protocol):
    head: list[str]
    """The output's lines above the rows."""

    def rows(self) -> Iterator[Row]: ...

    def extended(self, row: Row, paraphrase: Paraphrase) -> str: ...


def places_of(column: str, names: Sequence[str]) -> list[int]:
    """Case and punctuation count only where they tell two names apart."""
    exact = [i for i, name in enumerate(names) if name == column]
    plain = plain_name(column)
    return exact or [i for i, name in enumerate(names) if plain and plain_name(name) == plain]


def check_names(line: int, column: str, names: Sequence[str]) -> None:
    """That `column` is one of the names, and that the added ones are not."""
    found, place = places_of(column, names), f"line {line} of the input"
    if not found:
        shown = ", ".join(repr(name[:30]) for name in names[:12]) or "none"
        raise UserError(
            f"--column {column}: {place} names the columns {shown}; choose one of them. "
            "A CSV or TSV needs a header"
        )
    if len(found) > 1:
        raise UserError(f"--column {column}: {place} has {len(found)} such columns; rename one")
    refuse_added(line, names)


def refuse_added(line: int, names: Sequence[str]) -> None:
    if taken := [name for name in ADDED if name in map(str.strip, names)]:
        raise UserError(
            f"line {line} of the input already has a column {taken[0]!r}, which --column adds; "
            "rename it"
        )
