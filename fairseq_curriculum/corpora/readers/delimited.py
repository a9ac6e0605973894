"""Splitting TSV and CSV lines into cells, once the separator and the quoting are settled."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import LONGEST_LINE

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
QUOTINGS = ("csv", "none")

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

_SAMPLE_ROWS = 200
_DOUBLED_QUOTES = re.compile(r'"(?:[^"]*"")+[^"]*"')


class _BadQuotingError(Exception):
    """Its arguments are the line and the csv module's complaint."""


def _csv_rows(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_LINE)
    reader = csv.reader(
        (f"{line}\n" for line in lines),
        delimiter=delimiter,
        strict=strict,
        skipinitialspace=delimiter != " ",
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise _BadQuotingError(start, str(error).replace("\t", "\\t")) from error


def _plain_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    return enumerate((line.split(delimiter) for line in lines), 1)


def usual_width(rows: Iterable[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows with it. Blank rows do not count."""
    widths = Counter(len(cells) for _, cells in rows if any(map(str.strip, cells)))
    width = max(widths, key=lambda w: (widths[w], w), default=0)
    return width, widths[width] / max(widths.total(), 1)


def find_delimiter(path: Path, lines: Sequence[str], is_header: Callable[[list[str]], bool]) -> str:
    """The one that reveals a header, or else splits the rows evenly. Sentences hold no tabs."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_ROWS))
    shares: dict[str, float] = {}
    for name, delimiter in DELIMITERS.items():
        try:
            readings = [list(_csv_rows(sample, delimiter, strict=False))]
        except _BadQuotingError:
            continue
        if any(is_header(cells) for _, cells in readings[0][:10]):
            return delimiter
        if name == "tab":
            readings.append(list(_plain_rows(sample, delimiter)))
        shares[name] = max((s for width, s in map(usual_width, readings) if width > 1), default=0)
    if shares.get("tab", 0) >= 0.5 or sum("\t" in line for line in sample) >= 0.9 * len(sample):
        return "\t"
    top = max(shares.values(), default=0)
    best = [name for name, share in shares.items() if share == top]
    named_as_table = {".csv", ".tsv", ".psv"} & {suffix.lower() for suffix in path.suffixes}
    if top < (0.5 if named_as_table else 0.9):
        raise UserError(
            f"{path}: no separator splits its rows into the same columns; name one with "
            "--delimiter, or for one sentence a line name the other side's file with --target"
        )
    if len(best) > 1:
        raise UserError(f"{path}: {' and '.join(best)} both fit; choose one with --delimiter")
    return DELIMITERS[best[0]]


def read_rows(
    path: Path, lines: Sequence[str], delimiter: str, quoting: str | None
) -> Iterator[Row]:
    """Tab-separated files come both with CSV's quoting and without, so either is tried."""
    if quoting == "none" or not any('"' in line for line in lines):
        return _plain_rows(lines, delimiter)
    undecided = quoting is None and delimiter == "\t"
    remedy = "pass --quoting none if quotation marks are part of the text"
    try:
        swallowed = _check_quoting(lines, delimiter)
    except _BadQuotingError as error:
        padding = re.compile(f'(?<=") +(?={re.escape(delimiter)}|$)')
        if any(map(padding.search, lines)) and _only_padded(lines, delimiter, padding):
            return _csv_rows((padding.sub("", line) for line in lines), delimiter)
        cells = (cell for line in lines if '""' in line for cell in line.split(delimiter))
        if undecided and not any(map(_DOUBLED_QUOTES.fullmatch, cells)):
            return _plain_rows(lines, delimiter)
        line, complaint = error.args
        raise UserError(
            f"{path}, line {line}: a quoted field does not end properly ({complaint}); mend it, "
            f"or {remedy}"
        ) from error
    if swallowed and quoting is None:
        raise UserError(
            f"{path}, line {swallowed}: a quotation mark joins lines that each look like a whole "
            f"row; {remedy}, or --quoting csv if the field really spans them"
        )
    if undecided and _quotes_are_text(lines):
        return _plain_rows(lines, delimiter)
    return _csv_rows(lines, delimiter)


def _quotes_are_text(lines: Sequence[str]) -> bool:
    """Whether a TSV has marks that a CSV writer would have escaped, and none that it did."""
    cells = [cell.strip() for line in lines if '"' in line for cell in line.split("\t")]
    opened = [cell for cell in cells if cell.startswith('"')]
    bare = any('"' in cell and not cell.startswith('"') for cell in cells)
    return bare and all(cell.count('"') == 2 and len(cell) > 2 for cell in opened)


def _only_padded(lines: Sequence[str], delimiter: str, padding: re.Pattern[str]) -> bool:
    """Whether spaces after closing quotes are all that keeps the lines from being CSV."""
    try:
        return not _check_quoting([padding.sub("", line) for line in lines], delimiter)
    except _BadQuotingError:
        return False


def _check_quoting(lines: Sequence[str], delimiter: str) -> int | None:
    """Parses every row; returns the first line at which a stray quote may have joined TSV rows."""
    swallowed = None
    for start, cells in _csv_rows(lines, delimiter):
        for cell in cells:
            if delimiter == "\t" and "\n" in cell and "\t" in cell and not swallowed:
                spanned = lines[start - 1 : start + cell.count("\n")]
                if all(line.count("\t") + 1 >= len(cells) for line in spanned if line.strip()):
                    swallowed = start
    return swallowed
