"""CSV and TSV: finding the separator, and splitting lines into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import LONGEST_LINE
from fairseq_curriculum.tables.grid import from_cells
from fairseq_curriculum.tables.headers import Cells, filled, named_rows, usual_width
from fairseq_curriculum.tables.table import Layout, Table
from fairseq_curriculum.text.spreadsheets import as_typed

DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}

Line = tuple[int, str]
"""Numbered. It may keep the CR of its CRLF, which can be part of a cell."""

_SAMPLE_LINES, _HEADER_ROWS, _FEW = 200, 20, 3
_BARE_VALUE = re.compile(r"[\w.:+-]*", re.ASCII)  # such as 0.5, TRUE or NA
# Layouts in which some separator may seem to fit.
_NOT_TABLES = {
    "in the M2 format": r"^A -?\d+ -?\d+\|\|\|",
    "XML or HTML": r"\A\s*<(\?xml|!DOCTYPE|!doctype|html|table|tmx|xliff)\b",
    "a Markdown table": r"^\|? *:?---+:? *\| *:?---",
    "a gettext catalogue": r'^msgid "',
    "a file of subtitles": r"^[\d:,.]{9,} --> \d",
}


def from_delimited(lines: Iterator[Line], origin: object, layout: Layout) -> Table:
    csv.field_size_limit(LONGEST_LINE)
    start = list(islice(lines, _SAMPLE_LINES))
    sample = [line.replace("\r", "") for _, line in start if line.strip()]
    for kind, signature in () if layout.delimiter else _NOT_TABLES.items():
        if re.search(signature, "\n".join(sample), re.MULTILINE):
            raise UserError(f"{origin} is {kind}; convert it to two columns, source and target")
    delimiter = layout.delimiter or _find_delimiter(sample, origin, layout)
    splitter = _Splitter(chain(start, lines), origin, delimiter, layout.quoting, sample)
    rows = (
        (number, list(map(as_typed, cells)) if "'" in typed else cells, typed)
        for number, cells, typed in splitter.rows()
    )
    table = from_cells(rows, origin, layout)
    table.delimiter = delimiter
    return table


def _find_delimiter(sample: Sequence[str], origin: object, layout: Layout) -> str:
    """The one that reveals a header, or else splits the rows evenly. Sentences hold no tabs."""
    headers, shares = [], dict[str, float]()
    for order, (name, delimiter) in enumerate(DELIMITERS.items()):
        rows: list[list[str]] = []
        with suppress(csv.Error):  # a stray quotation mark; the rows above it must do
            rows += csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        for is_title, index in named_rows(rows[:_HEADER_ROWS], layout):
            headers.append((is_title, index, -len(rows[index]), order, delimiter))
        width, share = usual_width(rows)
        shares[name] = share if width > 1 else 0
    if headers:
        return min(headers)[-1]
    if 2 * sum("\t" in line for line in sample) >= len(sample):
        return "\t"
    best = [name for name, share in shares.items() if share == max(shares.values())]
    if layout.names:  # the table lacks them, and the message for that shows its columns
        return DELIMITERS[best[0]]
    named_as_table = {".csv", ".tsv", ".psv"} & set(Path(str(origin).lower()).suffixes)
    if shares[best[0]] < (0.5 if named_as_table else 0.9):
        raise UserError(
            f"{origin}: no separator splits its rows into the same columns; {_other_advice(sample)}"
        )
    if len(best) > 1:
        raise UserError(f"{origin}: {' and '.join(best)} both fit; choose one with --delimiter")
    return DELIMITERS[best[0]]


def _other_advice(sample: Sequence[str]) -> str:
    """--delimiter is named only with a value that would work."""
    runs = re.findall(r"""[^\w\s.:?!'"，。]+""", sample[0])
    for mark in dict.fromkeys(run for run in runs if len(run) == 1):
        width, share = usual_width(line.split(mark) for line in sample)
        if width > 1 and share >= 0.9:
            return f"convert it to two columns, or pass --delimiter {mark!r} if that separates them"
    return (
        "convert it to two columns, source and target. If it has one sentence a line, name the "
        "other side's file with --target"
    )


class _Splitter:
    """A TSV comes with CSV's quoting or without, and its first lines need not show which.

    So its quotation marks are text until they show that a CSV writer put them there.
    """

    def __init__(
        self,
        lines: Iterator[Line],
        origin: object,
        delimiter: str,
        quoting: str | None,
        sample: Sequence[str],
    ) -> None:
        self._lines, self._ahead = lines, deque[Line]()
        self._origin, self._delimiter, self._quoting = origin, delimiter, quoting
        reader = csv.reader([], delimiter=delimiter, strict=True, skipinitialspace=True)
        self._dialect = reader.dialect  # made once, as each quoted row gets a reader of its own
        self._opening = re.compile(rf'(?:^|{re.escape(delimiter)}) *"')
        # The spaces after a closing mark in `"a" , "b"`, which the csv module refuses.
        self._padding = re.compile(rf'(?<!")("(?:"")*+) +(?={re.escape(delimiter)}|$)')
        self._in_doubt = quoting is None and delimiter == "\t"
        plain = [line.split("\t") for line in sample]
        self._width, self._by_writer = usual_width(plain)[0], _quoted_by_habit(plain)

    def rows(self) -> Iterator[Cells]:
        for first in iter(self._next_line, None):
            number, line = first[0], first[1].rstrip("\r")
            plain, taken = line.split(self._delimiter), [first]
            may_be_quoted = '"' in line and self._quoting != "none" and self._opening.search(line)
            if may_be_quoted and (cells := self._unquoted(taken)):
                yield number, cells, "\n".join(text for _, text in taken).rstrip("\r")
            else:
                self._ahead.extendleft(reversed(taken[1:]))
                yield number, plain, line

    def _next_line(self) -> Line | None:
        return self._ahead.popleft() if self._ahead else next(self._lines, None)

    def _unquoted(self, taken: list[Line]) -> list[str] | None:
        """The row that begins with `taken`, which gains its other lines. None if marks are text."""

        def lines() -> Iterator[str]:
            while True:
                line = taken[-1][1].rstrip("\r").replace("\r", " ")
                yield (self._padding.sub(r"\1", line) if '" ' in line else line) + "\n"
                if not (following := self._next_line()):
                    return
                taken.append(following)

        try:
            cells = next(csv.reader(lines(), self._dialect))
        except csv.Error as error:
            if self._in_doubt and taken[0][1].count("\t") + 1 >= self._width:
                return None
            raise self._error(taken, "a quoted field does not end properly") from error
        if not self._in_doubt:
            return cells
        has_tab = any("\t" in cell for cell in cells)
        if has_tab and self._joins_whole_rows(taken, len(cells)):
            if self._by_writer:
                raise self._error(taken, "quotation marks join what look like whole rows or fields")
            return None
        self._by_writer |= has_tab or len(taken) > 1 or '""' in taken[0][1]
        return cells if self._by_writer else None

    def _joins_whole_rows(self, taken: Sequence[Line], cells: int) -> bool:
        """As speech does that opens in one sentence and closes in a later one."""
        least = max(2, min(cells, self._width))
        whole = all(line.count("\t") + 1 >= least for _, line in taken if line.strip())
        return whole and (len(taken) > 1 or cells < self._width)

    def _error(self, taken: Sequence[Line], problem: str) -> UserError:
        return UserError(
            f"{self._origin}, line {taken[0][0]}: {problem}; enclose the field in quotation marks "
            "and double those within it. `prepare` and `train` also take --quoting none, if the "
            "marks are text, and --quoting csv"
        )


def _quoted_by_habit(rows: Sequence[Sequence[str]]) -> bool:
    """Whether all of a TSV's text is quoted, as R does, or just what has a comma, as Excel does."""
    rows = [cells for cells in rows if filled(cells) > 1]
    texts = [c.strip() for cells in rows for c in cells if not _BARE_VALUE.fullmatch(c.strip())]
    quoted = [text for text in texts if '"' in (text[0], text[-1])]
    if quoted == texts:
        return len(quoted) >= len(rows) > 0
    # A few sentences of speech may happen to be the only ones with a comma.
    many = len(quoted) > min(4 * _FEW, max(_FEW, len(rows) / 3))
    return many and quoted == [text for text in texts if "," in text or '""' in text]


def quote(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))
