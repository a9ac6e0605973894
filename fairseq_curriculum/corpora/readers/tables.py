"""Pairs from a TSV, CSV, JSON Lines or JSON file."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any

from tqdm import tqdm

from fairseq_curriculum.corpora.examples import Drops, Example, sentence
from fairseq_curriculum.corpora.readers.columns import Layout, plain_name
from fairseq_curriculum.corpora.readers.delimited import Row, find_delimiter, read_rows, usual_width
from fairseq_curriculum.corpora.readers.files import corpus_lines
from fairseq_curriculum.corpora.readers.json_records import json_records, looks_like_json
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean

logger = logging.getLogger(__name__)

FORMATS = ("table", "json")

Record = tuple[int, Sequence[Any]]  # its line, and the values of the chosen columns

_HEAD_ROWS = 50
_LABELS = ("isduplicate", "label")
_MOST_TITLE_ROWS = 5
_NAME = re.compile(r"[^\W\d_][\w.-]*( \w+)?( ?\([\w ]+\))?|")


class ColumnError(UserError):
    def __init__(self, columns: str, cause: object) -> None:
        super().__init__(f"{columns}: {cause}")
        self.columns = columns


def read_table(path: Path, layout: Layout, drops: Drops) -> list[Example]:
    """One example a pair, in file order."""
    if layout.format == "json" or (layout.format is None and looks_like_json(path, layout)):
        unit, values = json_records(path, layout.encoding, drops)
        records = _pick_keys(path, unit, values, layout, drops)
    else:
        unit, records = "line", _pick_cells(path, layout, drops)
    examples = []
    for line, (source, targets, *label) in tqdm(
        records, desc=f"reading {path.name}", unit=" rows", disable=None, leave=False
    ):
        if layout.where and not _same(label[0], layout.where[1]):
            drops.add(f"with {layout.where[0]} other than {layout.where[1]}")
            continue
        for target in (targets or [None]) if isinstance(targets, list) else [targets]:
            if not isinstance(source, str | None) or not isinstance(target, str | None):
                drops.add("value that is not text", f"{path}, {unit} {line}")
                continue
            pair = (
                sentence(source or "", path, line, unit),
                sentence(target or "", path, line, unit),
            )
            if all(pair):
                examples.append(Example(pair[0], pair[1:]))
            else:
                drops.add("empty sentence", f"{path}, {unit} {line}")
    if not examples:
        reasons = "".join(f"; dropped {reason}" for reason in drops.describe())
        raise UserError(f"{path} holds no usable pair{reasons}")
    return examples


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
        logger.warning(f"warning: {place}: all rows are kept; for some, pass --where {labels[0]}=1")
    return columns


def _say_direction(path: Path, names: Sequence[str]) -> None:
    """Names that are not usual ones are taken in file order, which may be the wrong way round."""
    logger.info(f"{path}: sources from {names[0][:30]!r}, targets from {names[1][:30]!r}")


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
    names = list(dict.fromkeys(key for _, record in head for key in record))
    keys = [names[column] for column in _columns(str(path), names, layout)]
    _say_direction(path, keys)
    for line, record in chain(head, records):
        if all(key in record for key in keys):
            yield line, [record[key] for key in keys]
        else:
            drops.add("missing key", f"{path}, {unit} {line}")


def _pick_cells(path: Path, layout: Layout, drops: Drops) -> Iterator[Record]:
    lines = corpus_lines(path, layout.encoding)
    if not any(map(str.strip, lines)):
        return
    delimiter = layout.delimiter or find_delimiter(path, lines, layout.is_header)
    rows = _filled(path, read_rows(path, lines, delimiter, layout.quoting), drops)
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        return
    at = _find_header(path, head, layout)
    # A spreadsheet pads its rows with the empty columns around the table.
    used = sorted({i for _, cells in head for i, cell in enumerate(cells) if cell.strip()})
    line, first = head[at] if at is not None else _first_whole(head)
    kept = [i for i in used if i < len(first)]
    kept = list(range(len(first))) if layout.columns != layout.names else kept
    names = [clean(first[i]) for i in kept]
    columns = [kept[column] for column in _columns(f"{path}, line {line}", names, layout)]
    if at is not None:
        _say_direction(path, [clean(first[column]) for column in columns])
        drops.add("above the header", f"{path}, line {head[0][0]}", count=at)
        head = head[at + 1 :]
    total, ragged, width, last = 0, [], len(first), max(columns)
    # Some programs end every row but the header with a separator.
    padded = min((len(cells) for _, cells in head if len(cells) >= width), default=width)
    for line, cells in chain(head, rows):
        total += 1
        # An unquoted separator makes a row too long even where the cell pushed out is empty.
        spare = cells[last + 1 :] if len(cells) > padded else cells[width:]
        if len(cells) <= last or any(map(str.strip, spare)):
            ragged.append(line)
            drops.add("wrong number of fields", f"{path}, line {line}")
        elif at is not None and _repeats(cells, first):
            drops.add("repeated header", f"{path}, line {line}")
        else:
            yield line, [cells[column] for column in columns]
    if len(ragged) > max(5, total // 20):
        raise UserError(
            f"{path}, line {ragged[0]} and {len(ragged) - 1:,} more do not have {width} fields; "
            "quote the sentences that hold the separator, or set --delimiter and --quoting"
        )


def _repeats(cells: list[str], header: list[str]) -> bool:
    """Where files were joined, a later header's first cell may still hold a BOM and quotes."""
    return cells[1:] == header[1:] and plain_name(cells[0]) == plain_name(header[0])


def _filled(path: Path, rows: Iterator[Row], drops: Drops) -> Iterator[Row]:
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield line, cells
        else:
            drops.add("blank row", f"{path}, line {line}")


def _first_whole(head: Sequence[Row]) -> Row:
    """The first row of the usual width, passing over titles, which fill only one cell."""
    width = usual_width(head)[0]
    wide = [row for row in head if len(row[1]) == width]
    return next((row for row in wide if sum(bool(c.strip()) for c in row[1]) > 1), wide[0])


def _find_header(path: Path, head: list[Row], layout: Layout) -> int | None:
    if layout.header is False:
        return None
    for index, (line, cells) in enumerate(head):
        if layout.is_header(cells):
            above = sum(sum(bool(c.strip()) for c in row) >= len(cells) for _, row in head[:index])
            if above > _MOST_TITLE_ROWS and not (layout.header or layout.names):
                raise UserError(
                    f"{path}, line {line} looks like a header, but the {above} rows above it look "
                    "like pairs; pass --no-header to keep them, or --header to drop them"
                )
            return index
    line, cells = first = _first_whole(head)
    if layout.header or layout.names:
        return head.index(first)

    def all_names(cells: list[str]) -> bool:
        return all(_NAME.fullmatch(cell.strip()) for cell in cells)

    if all_names(cells) and sum(all_names(cells) for _, cells in head) < len(head) / 4:
        raise UserError(
            f"{path}, line {line}: {', '.join(cells)[:200]} could be column names or a pair; "
            "pass --header or --no-header"
        )
    return None
