"""A CSV or TSV table. Its header shows the separator."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from fairseq_curriculum.corpora.readers.delimited import DELIMITERS
from fairseq_curriculum.decoding.selection import Paraphrase
from fairseq_curriculum.decoding.tables.rows import ADDED, Lines, Row, check_names, places_of
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import LONGEST_LINE
from fairseq_curriculum.text.spreadsheets import as_text

_HEAD_LINES = 20
# What follows a closing quote in `"a" , "b"`.
_PADDING = r'(?<=") +(?={}|\r?$)'


class SeparatedTable:
    def __init__(self, lines: Lines, column: str) -> None:
        csv.field_size_limit(LONGEST_LINE)
        self._lines, self._ahead = lines, deque(islice(lines, _HEAD_LINES))
        at, self._separator = _find_header([line for _, line in self._ahead], column)
        self._padding = re.compile(_PADDING.format(re.escape(self._separator)))
        titles = [self._ahead.popleft()[1].rstrip("\r") for _ in range(at)]
        self._width = 0
        number, typed, names = next(self._records())
        check_names(number, column, names)
        self._width, self._column = len(names), places_of(column, names)[0]
        # Some programs end every row with a separator.
        first = [
            line.rstrip("\r").split(self._separator) for _, line in self._ahead if line.strip()
        ]
        self._trailing = all(len(cells) > self._width and not cells[-1] for cells in first)
        self.head = [*filter(str.strip, titles), self._separator.join([typed, *ADDED])]

    def rows(self) -> Iterator[Row]:
        for number, typed, cells in self._records():
            spare = len(cells) - self._width
            if spare > 0 and self._trailing and not any(cells[self._width :]):
                typed, spare = typed.rsplit(self._separator, spare)[0], 0
            if spare > 0 and self._width == 1 and "\t" not in typed:  # its commas are text
                typed, cells, spare = self._cell(typed), [typed], 0
            if spare > 0:
                raise UserError(
                    f"line {number} of the input has {len(cells)} cells, and the header "
                    f"{self._width}; put quotation marks around a cell that holds "
                    f"{self._separator!r}"
                )
            cells += [""] * -spare
            yield Row(number, typed + self._separator * -spare, cells[self._column])

    def extended(self, row: Row, paraphrase: Paraphrase) -> str:
        added = (as_text(paraphrase.text), " ".join(paraphrase.flags))
        return self._separator.join([row.typed, *map(self._cell, added)])

    def _cell(self, text: str) -> str:
        """A TSV is quoted only where it must be, since many of its readers know no quoting."""
        if self._separator == "\t":
            needed = text.startswith('"')
        else:  # a spreadsheet may split at another separator, and find a formula behind it
            needed = any(mark in text for mark in '",;|')
        return '"{}"'.format(text.replace('"', '""')) if needed else text

    def _next_line(self) -> tuple[int, str] | None:
        return self._ahead.popleft() if self._ahead else next(self._lines, None)

    def _records(self) -> Iterator[tuple[int, str, list[str]]]:
        while first := self._next_line():
            number, line = first[0], first[1].rstrip("\r")
            if not line.strip(" "):
                continue
            plain = line.split(self._separator)
            if '"' not in line:
                yield number, line, plain
                continue
            taken = [first]
            try:
                cells = self._parse(taken)
            except csv.Error as error:
                if self._separator != "\t" or len(plain) < self._width:
                    raise UserError(
                        f"line {number} of the input: a quoted cell does not end properly "
                        f"({error}); close it, and double the quotation marks within it"
                    ) from error
                cells = []
            if self._separator == "\t" and (not cells or self._are_rows(taken, cells)):
                self._ahead.extendleft(reversed(taken[1:]))
                yield number, line, plain
            else:
                yield number, "\n".join(text for _, text in taken).rstrip("\r"), cells

    def _parse(self, taken: list[tuple[int, str]]) -> list[str]:
        """The cells of the record that begins with `taken`, to which its other lines are added."""

        def lines() -> Iterator[str]:
            while True:
                yield self._padding.sub("", taken[-1][1]).replace("\r", "") + "\n"
                if not (following := self._next_line()):
                    return
                taken.append(following)

        return next(_reader(lines(), self._separator, strict=True))

    def _are_rows(self, taken: list[tuple[int, str]], cells: list[str]) -> bool:
        """In a TSV that has no quoting, two stray marks would join cells or whole rows."""
        whole = all(line.count("\t") + 1 == self._width for _, line in taken if line.strip())
        return whole and (len(taken) > 1 or len(cells) != self._width)


def _reader(lines: Iterator[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=True)


def _find_header(lines: list[str], column: str) -> tuple[int, str]:
    """Its place, below any title, and its separator. Failing that, the likeliest, for the error."""
    texts = [line.replace("\r", "")[:LONGEST_LINE] + "\n" for line in lines]
    readings = [
        (at, separator, next(_reader(iter(texts[at:]), separator, strict=False)))
        for at, text in enumerate(texts)
        if text.strip()
        for separator in dict.fromkeys([",", *DELIMITERS.values()])
    ]
    # "text," is one cell under another separator, and must not pass for the name there.
    readings.sort(key=lambda reading: (reading[0], -len(reading[2])))
    widths = {(at, mark): sum(bool(cell.strip()) for cell in cells) for at, mark, cells in readings}
    # Below a line that is as full as its own, the column's name is only a row's value.
    named = [
        (at, mark, cells)
        for at, mark, cells in readings
        if places_of(column, cells)
        and all(widths.get((above, mark), 0) < widths[at, mark] for above in range(at))
    ]
    # A title may be the column's name, but fills only one cell.
    filled = [reading for reading in named if widths[reading[:2]] > 1]
    is_title = bool(filled) and column in filled[0][2] and column not in named[0][2]
    at, separator, _ = (filled if is_title else named or readings)[0]
    return at, separator
