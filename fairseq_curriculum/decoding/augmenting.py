"""`--column`: from a table on a stream to the same table with a row for each paraphrase."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import BufferedIOBase
from itertools import chain

from fairseq_curriculum.decoding.console import READER, one_json_line
from fairseq_curriculum.decoding.selection import Paraphrase, Result
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.delimited import quote
from fairseq_curriculum.tables.files import PARQUET, from_lines, open_binary
from fairseq_curriculum.tables.table import TOO_MANY_FIELDS, Addition, Layout, Row, Table
from fairseq_curriculum.tables.values import ERROR_VALUES
from fairseq_curriculum.text.spreadsheets import as_text

logger = logging.getLogger(__name__)

_CHUNK_ROWS, _CHUNK_CHARACTERS = 2000, 1_000_000
_BOM = "\ufeff"


@dataclass(frozen=True)
class Added:
    """The columns that a row gains. An `output` of the user's names the others too."""

    output: str | None = None
    has_score: bool = False

    @property
    def names(self) -> list[str]:
        kinds = ["flags", "score"] if self.has_score else ["flags"]
        return (
            [self.output, *(f"{self.output}_{k}" for k in kinds)]
            if self.output
            else ["paraphrase", *kinds]
        )

    def cells(self, found: Paraphrase) -> Addition:
        score = None if found.score is None else round(found.score, 4)
        return (found.text, found.flags, score) if self.has_score else (found.text, found.flags)

    def refuse_in(self, names: Iterable[str]) -> None:
        own = self.names
        if taken := [name for name in names if name in own or name.partition(".")[0] in own]:
            raise UserError(
                f"the input already has a column {taken[0]!r}, as --column adds; name the new "
                "ones with --output-column"
            )


class Augmenter:
    """Give `lines` the results of each chunk of `sentences` before the next chunk is read."""

    def __init__(
        self, stream: BufferedIOBase, column: str, added: Added, *, only_json: bool = False
    ) -> None:
        self._stream, self._column, self._added, self._only_json = stream, column, added, only_json
        self._heading: list[str] = []
        self._bom = ""

    def sentences(self) -> Iterator[list[str]]:
        """One for each line, on which a row may begin or not, so that warnings name the lines."""
        self._table = self._open()
        chunk: list[str] = []
        self._typed: dict[int, str] = {}
        done = size = 0
        for number, sentence, typed in self._cells() if self._table.delimiter else self._records():
            for _ in range(number - done - 1):
                chunk.append("")
                if len(chunk) >= _CHUNK_ROWS:
                    yield chunk
                    chunk, self._typed, size = [], {}, 0
            chunk.append(sentence)
            self._typed[len(chunk) - 1] = typed
            done, size = number, size + len(typed)
            if len(chunk) >= _CHUNK_ROWS or size >= _CHUNK_CHARACTERS:
                yield chunk
                chunk, self._typed, size = [], {}, 0
        yield chunk

    def lines(self, results: Sequence[Result]) -> list[str]:
        lines = self._heading + [
            self._extended(typed, paraphrase)
            for place, typed in self._typed.items()
            for paraphrase in results[place].paraphrases or [Paraphrase("", None)]
        ]
        lines[:1] = [self._bom + line for line in lines[:1]]
        self._heading, self._bom = [], ""
        return lines

    def _open(self) -> Table:
        # Unlike the usual codec, this one leaves the BOM, without which Excel misreads the output.
        reader = replace(READER, encoding="UTF-8", mostly_cr=True, keep_cr=True)
        lines = chain.from_iterable(reader.batches(self._stream, "the input"))
        if "\0" in (first := next(lines, "")):
            raise UserError("the input holds NUL bytes, as UTF-16 and .xls do; save it as UTF-8")
        self._bom = _BOM if first.startswith(_BOM) else ""
        lines = chain([first.removeprefix(_BOM)], lines)
        table = from_lines(lines, "the input", Layout(names=[self._column]))
        if table.delimiter and not table.names:
            raise UserError("the input is empty; --column reads a CSV, TSV or JSON Lines table")
        if table.delimiter and self._only_json:
            raise UserError("--column writes the kind of table that it reads; leave out --format")
        if table.delimiter:
            *titles, header = table.heading
            names = (_field(name, table.delimiter) for name in self._added.names)
            self._heading = [*titles, table.delimiter.join([header, *names])]
        self._added.refuse_in(table.names)
        return table

    def _cells(self) -> Iterator[tuple[int, str, str]]:
        """Each row's line, sentence, and text with as many fields as the header has."""
        table, delimiter = self._table, self._table.delimiter or ""
        column, width = table.index(self._column), len(table.names)
        for row in (row for row in table.rows if row.typed.strip(" ")):
            spare = len(row.values) - width
            if spare and width == 1 and "\t" not in row.typed:  # one column's commas are text
                yield row.number, row.typed, quote(row.typed)
            elif row.flaw == TOO_MANY_FIELDS:
                raise UserError(table.too_many_fields(row))
            else:
                typed = row.typed.rsplit(delimiter, max(spare, 0))[0] + delimiter * -spare
                yield row.number, _sentence(table, row, column), typed

    def _records(self) -> Iterator[tuple[int, str, str]]:
        table, textless, first, key = self._table, 0, 0, None
        for row in (row for row in _single_rows(table) if row.typed):
            if not row.typed.startswith("{"):
                raise UserError(
                    f"{table.place(row)} is not a JSON object; --column reads JSON Lines, which "
                    "`jq -c '.[]'` makes from a list of records"
                )
            self._added.refuse_in(row.values)
            key = key or table.key(table.index(self._column))
            if not isinstance(row.values.get(key), str):
                textless, first = textless + 1, first or row.number
            yield row.number, _sentence(table, row, key), row.typed
        if textless:
            logger.warning(
                f"warning: line {first} is the first of {textless:,} with no string under "
                f"{self._column!r}; their paraphrase is empty"
            )

    def _extended(self, typed: str, paraphrase: Paraphrase) -> str:
        text, flags, *score = cells = self._added.cells(paraphrase)
        if not (delimiter := self._table.delimiter):
            added = dict(zip(self._added.names, cells, strict=True))
            opened = typed[:-1].rstrip()
            return f"{opened}{'' if opened == '{' else ', '}{one_json_line(added)[1:]}"
        numbers = ("" if value is None else f"{value:z.4f}" for value in score)
        return delimiter.join([typed, _field(text, delimiter), " ".join(flags), *numbers])


def _field(text: str, delimiter: str) -> str:
    """A TSV is quoted only where it must be, since many of its readers know no quoting.

    A spreadsheet may split a CSV at another separator, and find a formula behind it.
    """
    text = as_text(text)
    needed = text.startswith('"') if delimiter == "\t" else any(m in text for m in '",;|')
    return quote(text) if needed else text


class BinaryAugmenter:
    """For a workbook or a Parquet file, which can only be read and written whole."""

    def __init__(self, content: bytes, column: str, added: Added, sheet: str | None) -> None:
        layout, self._added = Layout(names=[column], sheet=sheet), added
        self._file = open_binary(content[: len(PARQUET)], content, "the input", layout)
        table = self._file.table
        added.refuse_in(table.names)
        key = table.key(table.index(column))
        self._sentences = {row.number: _sentence(table, row, key) for row in _single_rows(table)}

    def sentences(self) -> Iterator[list[str]]:
        """One for each row from the first, so that warnings name the rows."""
        rows = range(1, max(self._sentences, default=0) + 1)
        for start in range(0, len(rows), _CHUNK_ROWS):
            yield [self._sentences.get(number, "") for number in rows[start : start + _CHUNK_ROWS]]

    def content(self, results: Iterable[Result]) -> bytes:
        additions: dict[int, list[Addition]] = {
            number: list(map(self._added.cells, result.paraphrases or [Paraphrase("", None)]))
            for number, result in enumerate(results, 1)
            if number in self._sentences
        }
        return self._file.extended(self._added.names, additions)


def _single_rows(table: Table) -> Iterator[Row]:
    last = 0
    for row in table.rows:
        if row.number == last:
            raise UserError(f"{table.place(row)} has several exchanges; save one a record")
        last = row.number
        yield row


def _sentence(table: Table, row: Row, key: int | str) -> str:
    if isinstance(value := row.values.get(key), list | dict):
        raise UserError(
            f"{table.place(row)} has a list or an object under {key!r}; save one record a row, "
            "with a string there"
        )
    return value if isinstance(value, str) and not (row.flaw or value in ERROR_VALUES) else ""
