"""Pairs from a TSV, CSV, JSON Lines or JSON file."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any

from tqdm import tqdm

from fairseq_curriculum.corpora.examples import Drops, Example, as_pairs, sentence
from fairseq_curriculum.corpora.readers.cells import doubt_about, listed_sentences
from fairseq_curriculum.corpora.readers.columns import Layout, plain_name
from fairseq_curriculum.corpora.readers.delimited import Row, find_delimiter, read_rows
from fairseq_curriculum.corpora.readers.files import corpus_lines
from fairseq_curriculum.corpora.readers.headers import find_header, first_whole
from fairseq_curriculum.corpora.readers.json_records import json_records, looks_like_json
from fairseq_curriculum.corpora.readers.widths import Widths
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean

logger = logging.getLogger(__name__)

Record = tuple[int, Sequence[Any]]  # its line, and the values of the chosen columns

_HEAD_ROWS = 50
_NOT_TEXT = "value that is not text"
_LABELS = ("isduplicate", "label")


class ColumnError(UserError):
    def __init__(self, columns: str, cause: object) -> None:
        super().__init__(f"{columns}: {cause}")
        self.columns = columns


def read_table(path: Path, layout: Layout, drops: Drops) -> list[Example]:
    """One example a pair, in file order."""
    return as_pairs(read_table_rows(path, layout, drops))


def read_table_rows(path: Path, layout: Layout, drops: Drops) -> list[Example]:
    """One example a row, with all its targets."""
    if layout.format == "json" or (layout.format is None and looks_like_json(path, layout)):
        unit, values = json_records(path, layout, drops)
        records = _pick_keys(path, unit, values, layout, drops)
    else:
        unit, records = "line", _pick_cells(path, layout, drops)
    examples, doubts = [], dict[str, int]()
    for line, (source, *cells) in tqdm(
        records, desc=f"reading {path.name}", unit=" rows", disable=None, leave=False
    ):
        if layout.where and not _same(cells.pop(), layout.where[1]):
            drops.add(f"with {layout.where[0]} other than {layout.where[1]}")
            continue
        references = []
        for target in _targets(cells, layout) or [None]:
            if not isinstance(source, str | None) or not isinstance(target, str | None):
                drops.add(_NOT_TEXT, f"{path}, {unit} {line}")
                continue
            source = sentence(source or "", path, line, unit)
            if source and (reference := sentence(target or "", path, line, unit)):
                references.append(reference)
            else:
                drops.add("empty sentence", f"{path}, {unit} {line}")
        if references:
            examples.append(Example(source, tuple(references)))
            if layout.cell_lists and (doubt := doubt_about(source, references)):
                doubts.setdefault(doubt, line)
    for doubt, line in doubts.items():
        logger.warning(f"warning: {path}, {unit} {line} {doubt}")
    if not examples:
        reasons = "".join(f"; dropped {reason}" for reason in drops.describe())
        if _NOT_TEXT in drops.counts():
            reasons += (
                ". A source must be a string, and a target a string or a list of strings: choose "
                "such keys with --source-column and --target-column, or save one pair a record"
            )
        raise UserError(f"{path} holds no usable pair{reasons}")
    return examples


def _targets(cells: list[Any], layout: Layout) -> list[Any]:
    """An empty cell among several is one reference fewer."""
    targets: list[Any] = []
    for cell in cells:
        listed = listed_sentences(cell) if isinstance(cell, str) and layout.cell_lists else None
        if isinstance(cell, list) or listed is not None:
            targets += cell if listed is None else listed
        elif cell is not None and (not isinstance(cell, str) or cell.strip()):
            targets.append(cell)
    return targets


def _same(value: Any, wanted: str) -> bool:
    """Spreadsheets and data frames write a label of 1 as 1.0 or TRUE too."""
    spellings = {"true": "1", "false": "0"}
    a, b = (re.sub(r"[.,]0+$", "", str(v).strip().casefold()) for v in (value, wanted))
    return spellings.get(a, a) == spellings.get(b, b)


def _columns(place: str, names: Sequence[str], layout: Layout) -> list[int]:
    try:
        columns = layout.find_columns(names)
    except ValueError as error:
        shown = ", ".join(json.dumps(name[:30], ensure_ascii=False) for name in names[:12])
        raise ColumnError(f"{place} has the columns {shown}", error) from error
    labels = [name for name in names if plain_name(name) in _LABELS]
    if labels and not layout.where:
        logger.warning(
            f"warning: {place}: all rows are kept, whatever their {labels[0]}; to keep only those "
            f"where it is 1, pass --where {labels[0]}=1"
        )
    return columns


def _say_direction(path: Path, names: Sequence[str]) -> None:
    """Names that are not usual ones are taken in file order, which may be the wrong way round."""
    logger.info(f"{path}: sources from {names[0][:30]!r}, targets from {names[1][:30]!r}")


def _has_pair(present: list[bool], layout: Layout) -> bool:
    """Whether a row has the source's column, a target's, and any `where` column."""
    stop = 2 + len(layout.more_targets)
    return present[0] and any(present[1:stop]) and all(present[stop:])


def _pick_keys(
    path: Path, unit: str, values: Iterator[tuple[int, Any]], layout: Layout, drops: Drops
) -> Iterator[Record]:
    def as_record(line: int, value: Any) -> tuple[int, dict[str, Any]]:
        if isinstance(value, list):
            return line, {str(number): item for number, item in enumerate(value, 1)}
        if not isinstance(value, dict):
            raise UserError(f"{path}, {unit} {line} is neither a JSON object nor an array")
        return line, value

    records = starmap(as_record, values)
    if not (head := list(islice(records, _HEAD_ROWS))):
        return
    try:
        layout.find_columns(_keys(head))
    except ValueError:  # a chosen key may first come further down
        head += records if layout.columns else ()
    names = _keys(head)
    keys = [names[column] for column in _columns(str(path), names, layout)]
    _say_direction(path, keys)
    longer = []
    for line, record in chain(head, records):
        if len(record) > len(names) and str(len(record)) in record:  # an array
            longer.append(line)
        if _has_pair([key in record for key in keys], layout):
            yield line, [record.get(key) for key in keys]
        else:
            drops.add("missing key", f"{path}, {unit} {line}")
    _warn_of_unread(f"{path}, {unit}", longer)


def _keys(records: list[tuple[int, dict[str, Any]]]) -> list[str]:
    return list(dict.fromkeys(key for _, record in records for key in record))


def _warn_of_unread(place: str, lines: list[int]) -> None:
    if lines:
        logger.warning(
            f"warning: {place} {lines[0]} is the first of {len(lines):,} with further fields, "
            "which are not read; if they are targets, give --target-column for each"
        )


def _pick_cells(path: Path, layout: Layout, drops: Drops) -> Iterator[Record]:
    lines = corpus_lines(path, layout.encoding)
    if not any(map(str.strip, lines)):
        return
    delimiter = layout.delimiter or find_delimiter(path, lines, layout.is_header)
    rows = _filled(path, read_rows(path, lines, delimiter, layout.quoting), drops)
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        return
    at = find_header(path, head, layout)
    # A spreadsheet pads its rows with the empty columns around the table.
    used = sorted({i for _, cells in head for i, cell in enumerate(cells) if cell.strip()})
    line, first = head[at] if at is not None else first_whole(head)
    kept = [i for i in used if i < len(first)]
    widths = Widths(lambda: read_rows(path, lines, delimiter, layout.quoting), delimiter)
    if numbers := [int(column) for column in layout.columns if column.isdecimal()]:
        widest = max(len(cells) for _, cells in head)
        kept = list(range(widest if max(numbers) <= widest else widths.widest))
    names = [clean(first[i]) if i < len(first) else "" for i in kept]
    columns = [kept[column] for column in _columns(f"{path}, line {line}", names, layout)]
    if at is not None:
        _say_direction(path, [names[kept.index(column)] for column in columns])
        drops.add("above the header", f"{path}, line {head[0][0]}", count=at)
        head = head[at + 1 :]
    total, ragged, longer, width, last = 0, [], [], len(first), max(columns)
    # Some programs end every row but the header with a separator.
    padded = min((len(cells) for _, cells in head if len(cells) >= width), default=width)
    for line, cells in chain(head, rows):
        total += 1
        # An unquoted separator makes a row too long even where the cell pushed out is empty.
        spare = cells[max(width, last + 1) :]
        if len(cells) > max(padded, last + 1):
            spare = cells[(min(columns[1:]) if layout.more_targets else last) + 1 :]
        too_long = any(map(str.strip, spare))
        if too_long and layout.target_column:
            texts = [*(cells[column] for column in columns), *spare]
            header = None if at is None else padded
            too_long = not widths.holds_paraphrases(lines[line - 1], texts, header)
            if not too_long and any(map(str.strip, cells[last + 1 :])):
                longer.append(line)
        if too_long or (
            len(cells) <= last and not _has_pair([c < len(cells) for c in columns], layout)
        ):
            ragged.append(line)
            drops.add("wrong number of fields", f"{path}, line {line}")
        elif at is not None and _repeats(cells, first):
            drops.add("repeated header", f"{path}, line {line}")
        else:
            yield line, [cells[column] if column < len(cells) else "" for column in columns]
    if len(ragged) > max(5, total // 20):
        raise UserError(
            f"{path}, line {ragged[0]} and {len(ragged) - 1:,} more do not have {width} fields; "
            "quote the sentences that hold the separator, or set --delimiter and --quoting. If "
            "rows hold several targets, give --source-column, and --target-column for each"
        )
    _warn_of_unread(f"{path}, line", longer)


def _repeats(cells: list[str], header: list[str]) -> bool:
    """Where files were joined, a later header's first cell may still hold a BOM and quotes."""
    return cells[1:] == header[1:] and plain_name(cells[0]) == plain_name(header[0])


def _filled(path: Path, rows: Iterator[Row], drops: Drops) -> Iterator[Row]:
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield line, cells
        else:
            drops.add("blank row", f"{path}, line {line}")
