"""Pairs from a table: the rows that are pairs, and a count of those that are left out."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from tqdm import tqdm

from fairseq_curriculum.corpora.examples import Difficulties, Drops, Example, sentence
from fairseq_curriculum.corpora.readers.cells import CellError, row_texts
from fairseq_curriculum.corpora.readers.columns import (
    CHOOSE,
    check_defaults,
    column_index,
    has_column,
    pair_columns,
)
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.readers.labels import SpareColumns, is_truth_value
from fairseq_curriculum.corpora.readers.rows import RowTexts, row_examples
from fairseq_curriculum.corpora.readers.word_lists import is_boundary
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.files import open_table
from fairseq_curriculum.tables.names import side
from fairseq_curriculum.tables.table import (
    BLANK,
    TOO_MANY_FIELDS,
    ColumnError,
    Row,
    Table,
    plain_name,
)
from fairseq_curriculum.text.cleaning import clean

logger = logging.getLogger(__name__)

_SKIP = "or pass --skip-bad-rows to drop such rows"
_MOST_NOTES, _SAMPLE_ROWS = 5, 200
_SENTENCE_ID = re.compile(r"sent(ence)?(id|no|number)")


def table_examples(
    path: Path, options: InputOptions, drops: Drops, difficulties: Difficulties | None
) -> list[Example]:
    """One example a row, with all its targets.

    A held-out file has no `difficulties` to fill, and needs neither their column nor `--where`'s.
    """
    bare = replace(options, where=(), difficulty_column=None)
    table = open_table(path, options.encoding, (bare if difficulties is None else options).layout)
    if difficulties is None:
        where = [c for c in options.where if has_column(table, c.column)]
        ignored = [*options.ignore_column, *filter(None, [options.difficulty_column])]
        options, difficulties = replace(bare, where=where, ignore_column=ignored), {}
    examples = _Reader(table, options, drops).examples(difficulties) if table.names else []
    if not examples:
        reasons = "".join(f"; dropped {reason}" for reason in drops.describe())
        raise UserError(f"{path} holds no usable pair{reasons}")
    return examples


class _Reader:
    def __init__(self, table: Table, options: InputOptions, drops: Drops) -> None:
        self._table, self._options, self._drops = table, options, drops
        try:
            self._choose_columns()
        except ColumnError:
            if not (table.growing and options.columns):
                raise
            # A chosen column may first come further down.
            table.rows = iter([row for row in table.rows if row.flaw != BLANK])
            self._choose_columns()
        head = list(islice(table.rows, _SAMPLE_ROWS))
        table.rows = chain(head, table.rows)
        check_defaults(table, [row for row in head if not row.flaw], self._defaults, self._unused)

    def _choose_columns(self) -> None:
        table, options = self._table, self._options
        tested = [column_index(table, condition.column) for condition in options.where]
        styles = [column_index(table, options.style_column)] if options.style_column else []
        ignored = [column_index(table, c) for c in options.ignore_column if has_column(table, c)]
        scored = [column_index(table, c) for c in filter(None, [options.difficulty_column])]
        self._difficulty = table.key(scored[0]) if scored else None
        others = tested + styles + ignored + scored
        pair = pair_columns(table, options, others)
        self._pair = list(map(table.key, pair))
        self._source, *self._targets = self._pair
        self._names = [table.names[index] for index in pair[:2]]
        self._conditions = list(zip(map(table.key, tested), options.where, strict=True))
        self._style = table.key(styles[0]) if styles else None
        spare = [index for index in range(len(table.names)) if index not in pair + others]
        ids = [i for i in spare if _SENTENCE_ID.fullmatch(plain_name(table.names[i]))]
        self._sentence_id = table.key(ids[0]) if ids else None
        self._unused = [index for index in spare if index not in ids]
        self._spare = SpareColumns(table, self._unused, options.ignore_column)
        given = options.source_column, options.target_column
        self._defaults = [index for index, own in zip(pair, given, strict=False) if not own]

    def examples(self, difficulties: Difficulties) -> list[Example]:
        table = self._table
        if table.heading or table.keyed:
            source, target = (name[:30] for name in self._names)
            logger.info(f"{table.origin}: sources from {source!r}, targets from {target!r}")
        self._drops.add("above the header", str(table.origin), count=len(table.heading[:-1]))
        join_words = self._options.join_words
        examples = list(
            row_examples(
                self._kept(), table.origin, table.unit, join_words, self._drops, difficulties
            )
        )
        self._spare.check()
        if self._defaults:
            self._check_both_are_text(examples)
        return examples

    def _kept(self) -> Iterator[RowTexts]:
        for blanks, row in self._whole_rows():
            if reason := self._rejection(row):
                self._drops.add(reason)
                continue
            group = str(row.values.get(self._sentence_id, blanks))
            style = "" if self._style is None else _as_style(row.values.get(self._style))
            yield RowTexts(row.number, self._texts(row), group, style, self._score(row))

    def _score(self, row: Row) -> float | None:
        if self._difficulty is None:
            return None
        with suppress(ValueError):
            if math.isfinite(score := float(str(cell := row.values.get(self._difficulty, "")))):
                return score
        if not any(self._texts(row)):  # it will be dropped
            return None
        raise UserError(
            f"{self._table.place(row)} has the difficulty {cell!r:.30}; give every row a finite "
            "number there, such as 0.25"
        )

    def _rejection(self, row: Row) -> str:
        for key, condition in self._conditions:
            if not condition.holds(row.values.get(key)):
                return condition.failure
        return self._spare.rejection(row.values)

    def _texts(self, row: Row) -> list[str]:
        table, cells = self._table, list(map(row.values.get, self._pair))
        try:
            texts = row_texts(cells, self._options)
        except CellError as error:
            raise UserError(f"{table.place(row)} {error}") from error
        return [sentence(text, table.origin, row.number, table.unit) for text in texts]

    def _whole_rows(self) -> Iterator[tuple[int, Row]]:
        """Each with the number of rows above it that may end a sentence, such as blank ones."""
        table, strict = self._table, not self._options.skip_bad_rows
        blanks, begun, short = 0, False, list[Row]()
        for row in tqdm(table.rows, desc="reading", unit=" rows", disable=None, leave=False):
            if row.flaw == TOO_MANY_FIELDS and strict:
                raise UserError(
                    f"{table.too_many_fields(row)}, give --target-column for each of a row's "
                    f"targets, {_SKIP}"
                )
            if row.flaw:
                blanks += row.flaw == BLANK
                self._drops.add(row.flaw, table.place(row))
            elif len(row.values) == 1 and is_boundary([str(row.values.get(0, ""))]):
                blanks += 1
                self._drops.add("sentence boundary", table.place(row))
            elif self._source not in row.values or row.values.keys().isdisjoint(self._targets):
                blanks += row.typed.startswith("# ")  # as in CoNLL's `# sent_id = 1`
                self._drops.add(
                    "missing key" if table.keyed else "too few fields", table.place(row)
                )
                if strict and not table.keyed:
                    short.append(row)
                if len(short) > _MOST_NOTES:
                    raise self._too_few_fields(short[0])
            elif short and begun:
                # Above and below the pairs, a short row is a title or a note. Among them it may be
                # half of a sentence, whose other half would be paired wrongly.
                raise self._too_few_fields(short[0])
            else:
                begun, short = True, []
                yield blanks, row

    def _too_few_fields(self, row: Row) -> UserError:
        return UserError(
            f"{self._table.place(row)} has too few fields; add the missing one, put quotation "
            f"marks around a sentence that holds a line break, {_SKIP}"
        )

    def _check_both_are_text(self, examples: list[Example]) -> None:
        """A column of ids or of labels beside one of sentences makes no pairs."""
        sources = any(_has_words(example.source) for example in examples)
        targets = any(_has_words(example.references[0]) for example in examples)
        if sources != targets and (sources or side(self._names[0]) >= 0):
            name = self._names[1] if sources else self._names[0]
            raise self._table.column_error(f"{name!r} holds no text, so {CHOOSE}")


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text)) and not is_truth_value(text)


def _as_style(value: object) -> str:
    """A tag holds no spaces, so "make it formal: " gives `<2make-it-formal>`."""
    return re.sub(r"[ <>]+", "-", clean("" if value is None else str(value)).strip(" :.<>"))
