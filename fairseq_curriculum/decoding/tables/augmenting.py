"""From a table on a stream to the same table with a row for each paraphrase."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BufferedIOBase
from itertools import chain, dropwhile

from fairseq_curriculum.decoding.console import READER
from fairseq_curriculum.decoding.selection import Paraphrase, Result
from fairseq_curriculum.decoding.tables.json_lines import JsonLinesTable
from fairseq_curriculum.decoding.tables.rows import Row, Table
from fairseq_curriculum.decoding.tables.separated import SeparatedTable
from fairseq_curriculum.errors import UserError

_CHUNK_ROWS, _CHUNK_CHARACTERS = 2000, 1_000_000
_JSON = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[{"]|$))')
_NONE = (Paraphrase("", None),)


class Augmenter:
    """Give `lines` the results of each chunk of `sentences` before the next chunk is read."""

    def __init__(self, stream: BufferedIOBase, column: str, *, only_json: bool = False) -> None:
        self._stream, self._column, self._only_json = stream, column, only_json

    def sentences(self) -> Iterator[list[str]]:
        self._table = _open_table(self._stream, self._column)
        if self._only_json and not isinstance(self._table, JsonLinesTable):
            raise UserError("--column writes the kind of table that it reads; leave out --format")
        self._head = self._table.head
        for chunk in _chunks(self._table.rows()):
            self._chunk = chunk
            yield [row.sentence if row else "" for row in chunk]

    def lines(self, results: Sequence[Result]) -> list[str]:
        head, self._head = self._head, []
        return head + [
            self._table.extended(row, paraphrase)
            for row, result in zip(self._chunk, results, strict=True)
            if row
            for paraphrase in result.paraphrases or _NONE
        ]


def _open_table(stream: BufferedIOBase, column: str) -> Table:
    batches = replace(READER, mostly_cr=True, keep_cr=True).batches(stream, "the input")
    lines = dropwhile(lambda line: not line[1].strip(), enumerate(chain.from_iterable(batches), 1))
    if not (first := next(lines, None)):
        raise UserError("the input is empty; --column reads a CSV, TSV or JSON Lines table")
    if "\0" in first[1]:
        raise UserError("the input holds NUL bytes, as UTF-16 and .xlsx do; save it as UTF-8 text")
    kind = JsonLinesTable if _JSON.match(first[1]) else SeparatedTable
    return kind(chain([first], lines), column)


def _chunks(rows: Iterator[Row]) -> Iterator[list[Row | None]]:
    """None stands for a line on which no row begins, so that warnings name the right lines."""
    chunk: list[Row | None] = []
    done = size = 0
    for row in rows:
        chunk += [*[None] * (row.line - done - 1), row]
        done, size = row.line, size + len(row.typed)
        if len(chunk) >= _CHUNK_ROWS or size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    yield chunk
