"""A sheet of an .xlsx workbook, read as its CSV would be, and written with columns added."""

import re
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from io import BytesIO
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.utils.escape import unescape

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import check_growth
from fairseq_curriculum.tables.grid import from_cells
from fairseq_curriculum.tables.table import Addition, Layout
from fairseq_curriculum.tables.values import plain

_MOST_ROWS = 1 << 20  # Excel's limit
_NUMBER = re.compile(r"([$€£¥]?)([#,]*)(0+)(?:\.(0+))?(%?)")
_DATE_PART = re.compile(r"y+|m+|d+")
_DATE_CODES = {
    "yyyy": "{0.year}", "yy": "{0:%y}", "mmmm": "{0:%B}", "mmm": "{0:%b}", "mm": "{0:%m}",
    "m": "{0.month}", "dddd": "{0:%A}", "ddd": "{0:%a}", "dd": "{0:%d}", "d": "{0.day}",
}  # fmt: skip
_BY_LOCALE = "mm-dd-yy"  # openpyxl's name for the short date, which each country shows its own way


class Sheet:
    def __init__(self, content: bytes, origin: object, layout: Layout) -> None:
        try:
            with zipfile.ZipFile(BytesIO(content)) as archive:
                check_growth(origin, len(content), sum(m.file_size for m in archive.infolist()))
            with warnings.catch_warnings(action="ignore"):  # of styles and the like
                book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
                self._title, self._rows = _chosen_sheet(book, origin, layout.sheet)
        except UserError:
            raise
        except Exception as error:  # openpyxl passes on whatever its parsers raise
            raise UserError(
                f"{origin} cannot be read as a workbook ({error}); save it again as .xlsx with no "
                "password, or as CSV"
            ) from error
        self._width = max(map(len, self._rows.values()))
        self._numbers = range(1, max(self._rows) + 1)
        rows = ((n, list(map(_shown, self._cells(n))), "") for n in self._numbers)
        self.table = from_cells(rows, origin, layout)
        self.table.unit = "row"

    def _cells(self, number: int) -> list[Any]:
        row = self._rows.get(number, [])
        return row and row + [None] * (self._width - len(row))

    def extended(self, names: Sequence[str], additions: Mapping[int, Sequence[Addition]]) -> bytes:
        """A workbook of this sheet, with each row once for each of the additions to it."""
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(self._title)
        header = list(self._rows)[len(self.table.heading) - 1]
        for number in self._numbers:
            endings: list[Sequence[Any]] = [
                [t, " ".join(flags), *score] for t, flags, *score in additions.get(number, ())
            ]
            for ending in [names] if number == header else endings or [[]]:
                own = [c and _copy(sheet, c) for c in self._cells(number)]
                sheet.append(own + [_text(sheet, c) if isinstance(c, str) else c for c in ending])
        book.save(out := BytesIO())
        return out.getvalue()


def _chosen_sheet(book: Any, origin: object, name: str | None) -> tuple[str, dict[int, list[Any]]]:
    if name is None:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    else:
        sheets = [sheet for sheet in book.worksheets if sheet.title.lower() == name.lower()]
    filled = [(sheet.title, rows) for sheet in sheets if (rows := _filled_rows(sheet))]
    if len(filled) == 1:
        return filled[0]
    titles = ", ".join(repr(sheet.title) for sheet in book.worksheets)
    problem = "several hold rows" if filled else "they are empty"
    if name is not None:
        problem = f"{name!r} is {'empty' if sheets else 'not among them'}"
    raise UserError(f"{origin} has the sheets {titles}, and {problem}; choose one with --sheet")


def _filled_rows(sheet: Any) -> dict[int, list[Any]]:
    """By number, each as far as its last value."""
    sheet.reset_dimensions()  # some programs record wrong ones
    rows = {}
    for number, row in enumerate(islice(sheet.iter_rows(), _MOST_ROWS), 1):
        if filled := [place for place, cell in enumerate(row) if _is_filled(cell)]:
            rows[number] = list(row[: filled[-1] + 1])
    return rows


def _is_filled(cell: Any) -> bool:
    return cell.value is not None and bool(unescape(str(cell.value)).strip())


def _shown(cell: Any) -> str:
    """As the spreadsheet shows it, for the usual formats of numbers and dates."""
    if cell is None or (value := cell.value) is None:
        return ""
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    style = re.sub(r'\[[^]]*]|_.|[\\"{}]', "", cell.number_format.partition(";")[0]).lower()
    if isinstance(value, int | float) and (number := _NUMBER.fullmatch(style)):
        currency, grouping, digits, decimals, percent = number.groups("")
        width = len(digits) + (len(decimals) + 1 if decimals else 0)
        spec = f"0{width}{',' if ',' in grouping else ''}.{len(decimals)}{percent or 'f'}"
        return f"{currency}{value:{spec}}"
    if isinstance(value, date) and style != _BY_LOCALE and not re.search("[hs]", style):
        return _DATE_PART.sub(lambda part: _DATE_CODES.get(part[0], ""), style).format(value)
    if isinstance(value, time | datetime) and style in ("h:mm", "hh:mm"):
        return f"{value.hour:0{style.count('h')}}:{value:%M}"
    return str(plain(value))


def _copy(sheet: Any, cell: Any) -> Any:
    if cell.value is None:
        return None
    copy = _text(sheet, cell.value) if cell.data_type == "s" else WriteOnlyCell(sheet, cell.value)
    copy.number_format = cell.number_format
    return copy


def _text(sheet: Any, text: str) -> Any:
    if not text:
        return None
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
    # Or it would be a formula if it began with "=". The prefix keeps it text when it is edited.
    cell.data_type, cell.quotePrefix = "s", text.startswith(("=", "+", "-", "@"))
    return cell
