"""Pairs from a table: which columns hold them, and which rows are left out."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from fairseq_curriculum.corpora.examples import Drops, Example, sentence
from fairseq_curriculum.corpora.readers.cells import list_warning, listed_sentences
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.files import open_table
from fairseq_curriculum.tables.headers import usual_pair
from fairseq_curriculum.tables.table import TOO_MANY_FIELDS, ColumnError, Row, Table, plain_name

logger = logging.getLogger(__name__)

_NOT_TEXT = "value that is not text"
_LABELS = ("isduplicate", "label")
_SKIP = "or pass --skip-bad-rows to drop such rows"


def table_examples(path: Path, options: InputOptions, drops: Drops) -> list[Example]:
    """One example a row, with all its targets."""
    table = open_table(path, options.encoding, options.layout)
    examples, warned = [], set[str]()
    for row, source, cells in _chosen_cells(table, options, drops) if table.names else ():
        references = []
        for target in _targets(cells, options.cell_lists) or [None]:
            if not isinstance(source, str | None) or not isinstance(target, str | None):
                drops.add(_NOT_TEXT, table.place(row))
                continue
            source = sentence(source or "", path, row.number, table.unit)
            if source and (reference := sentence(target or "", path, row.number, table.unit)):
                references.append(reference)
            else:
                drops.add("empty sentence", table.place(row))
        if references:
            examples.append(Example(source, tuple(references)))
            warning = options.cell_lists and list_warning(source, references)
            if warning and warning not in warned:
                warned.add(warning)
                logger.warning(f"warning: {table.place(row)} {warning}")
    if not examples:
        reasons = "".join(f"; dropped {reason}" for reason in drops.describe())
        if _NOT_TEXT in drops.counts():
            reasons += (
                ". A source must be a string, and a target a string or a list of strings: choose "
                "such keys with --source-column and --target-column, or save one pair a record"
            )
        raise UserError(f"{path} holds no usable pair{reasons}")
    return examples


def _chosen_cells(
    table: Table, options: InputOptions, drops: Drops
) -> Iterator[tuple[Row, Any, list[Any]]]:
    """The rows that fit the table and `--where`, each with its source and its targets' cells."""
    try:
        columns = _columns(table, options)
    except ColumnError:
        if not (table.growing and options.columns):
            raise
        table.rows = iter(list(table.rows))  # a chosen column may first come further down
        columns = _columns(table, options)
    _log_columns(table, columns, options)
    source, *targets = map(table.key, columns)
    label = targets.pop() if options.where else source
    drops.add("above the header", str(table.origin), count=len(table.heading[:-1]))
    total, short = 0, []
    for row in tqdm(table.rows, desc="reading", unit=" rows", disable=None, leave=False):
        total, values = total + 1, row.values
        if row.flaw == TOO_MANY_FIELDS and not options.skip_bad_rows:
            raise UserError(
                f"{table.too_many_fields(row)}, give --target-column for each of a row's "
                f"targets, {_SKIP}"
            )
        if row.flaw:
            drops.add(row.flaw, table.place(row))
        elif source not in values or label not in values or values.keys().isdisjoint(targets):
            drops.add("missing key" if table.keyed else "too few fields", table.place(row))
            short.append(row.number)
        elif options.where and not _same(str(values[label]), options.where[1]):
            drops.add(f"with {options.where[0]} other than {options.where[1]}")
        else:
            yield row, values[source], [values.get(target) for target in targets]
    # A few short rows are titles and notes. Many mean another separator, or broken sentences.
    if len(short) > max(5, total // 20) and not (table.keyed or options.skip_bad_rows):
        raise UserError(
            f"{table.origin}, line {short[0]} and {len(short) - 1:,} more have too few fields; "
            f"quote the sentences that hold a line break, set --delimiter, {_SKIP}"
        )


def _columns(table: Table, options: InputOptions) -> list[int]:
    """The index of the source's, of each target's and of any `--where` column."""

    def index(column: str) -> int:
        if not column.isdecimal():
            return table.index(column)
        if not 1 <= int(column) <= len(table.names):
            raise table.column_error(f"there is no column {column}; they are counted from 1")
        return int(column) - 1

    source = [index(options.source_column)] if options.source_column else []
    targets = list(map(index, options.target_column))
    if not (source and targets):
        usual = list(map(table.index, usual_pair(table.names)))
        pair = usual or [i for i in range(len(table.names)) if i not in table.empty]
        if len(pair) != 2:
            raise table.column_error(
                "choose with --source-column and --target-column, which may be repeated"
            )
        others = [i for i in pair if i not in source + targets] or pair
        source, targets = source or others[:1], targets or others[-1:]
    if len({*source, *targets}) <= len(targets):
        raise table.column_error("--source-column and --target-column name the same one twice")
    return source + targets + ([index(options.where[0])] if options.where else [])


def _log_columns(table: Table, columns: list[int], options: InputOptions) -> None:
    """Names that are not usual ones are taken in file order, which may be the wrong way round."""
    if table.heading or table.keyed:
        source, target = (table.names[column][:30] for column in columns[:2])
        logger.info(f"{table.origin}: sources from {source!r}, targets from {target!r}")
    if not options.where and (labels := [n for n in table.names if plain_name(n) in _LABELS]):
        logger.warning(
            f"warning: {table.origin}: all rows are kept, whatever their {labels[0]}; to keep only "
            f"those where it is 1, pass --where {labels[0]}=1"
        )


def _targets(cells: list[Any], cell_lists: bool) -> list[Any]:
    """An empty cell among several is one reference fewer."""
    targets: list[Any] = []
    for cell in cells:
        listed = listed_sentences(cell) if isinstance(cell, str) and cell_lists else None
        if isinstance(cell, list) or listed is not None:
            targets += cell if listed is None else listed
        elif cell is not None and (not isinstance(cell, str) or cell.strip()):
            targets.append(cell)
    return targets


@lru_cache
def _same(value: str, wanted: str) -> bool:
    """Spreadsheets and data frames write a label of 1 as 1.0 or TRUE too."""
    spellings = {"true": "1", "false": "0"}
    a, b = (re.sub(r"[.,]0+$", "", v.strip().casefold()) for v in (value, wanted))
    return spellings.get(a, a) == spellings.get(b, b)
