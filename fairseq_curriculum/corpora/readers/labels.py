"""Columns beside the pairs that say which rows are pairs, or what each row's task is."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.names import is_of_notes, name_words
from fairseq_curriculum.tables.table import Table, plain_name

_MARKS_PAIRS = re.compile(
    r"(is|are)(dup|duplicate|paraphrase|equivalent|similar|same)s?|duplicate|samemeaning"
)
# Columns with these names matter even if their values are many.
_LABEL_OR_TASK = re.compile(
    r"(label|class|quality|score|similarity|sim|rating|relatedness|prefix|task|style|instruction"
    r"|system|prompt)s?"
)
# These say where a row came from, and not what it teaches.
_ORIGIN = re.compile(r"(split|fold|domain|topic|genre|corpus|dataset|annotator|author|worker)(id)?")
_ID = re.compile(r"(q|uu)?id|idx|index")
_SPLIT = re.compile(r"(train(ing)?|dev(elopment)?|val(id(ation)?)?|test(ing)?|tune|eval)[\W_\d]*")
_DATE = re.compile(
    r"(\d{4}-\d\d|\d{1,4}([-/.])\d\d?\2\d{1,4}|\d\d?\W+\w{3,9}\W+\d{4}|\w{3,9} (\d\d?, )?\d{4})"
    r"([ t]\d\d?:.*)?"
)
_TRUTH = dict.fromkeys(("1", "true", "t", "yes", "y"), "1") | dict.fromkeys(
    ("0", "false", "f", "no", "n"), "0"
)
_SHOWN, _MOST_COLUMNS = 5, 1000

FEW_VALUES = 12


class Condition(NamedTuple):
    column: str
    relation: str
    """=, >= or <=."""
    value: str

    def holds(self, cell: Any) -> bool:
        if self.relation == "=":
            return _spelt("" if cell is None else str(cell)) == _spelt(self.value)
        with suppress(ValueError):
            found, bound = float(str(cell).replace(",", ".")), float(self.value)
            return found >= bound if self.relation == ">=" else found <= bound
        return False

    @property
    def failure(self) -> str:
        words = {"=": "other than", ">=": "below", "<=": "above"}[self.relation]
        return f"with {self.column} {words} {self.value or 'empty'}"


def condition(text: object) -> Condition:
    if not (parts := re.fullmatch(r"(.+?)\s*([<>]?=)\s*(.*)", str(text))):
        raise ValueError("write it as COLUMN=VALUE or COLUMN>=NUMBER, such as label=1")
    if parts[2] != "=" and not re.fullmatch(r"-?\d*\.?\d+", parts[3]):
        raise ValueError(f"give a number after {parts[2]}")
    return Condition(*parts.groups())


def is_truth_value(text: str) -> bool:
    return _spelt(text) in ("0", "1")


@lru_cache
def _spelt(value: str) -> str:
    """Spreadsheets and data frames write a label of 1 as 1.0, TRUE or yes too."""
    value = re.sub(r"[.,]0+$", "", value.strip().casefold())
    return _TRUTH.get(value, value)


class _Column:
    """The first values of a spare column, and how often each came."""

    def __init__(self, name: str, option: str) -> None:
        """`option` is what to call it on the command line."""
        self.name, self.option = name, option
        self.counts: Counter[str] = Counter()
        self._typed: dict[str, str] = {}

    def add(self, value: Any) -> None:
        if len(self.counts) > FEW_VALUES or not isinstance(value, str | bool):
            return
        if spelt := _spelt(str(value)):
            self.counts[spelt] += 1
            self._typed.setdefault(spelt, str(value).strip())

    @property
    def is_binary(self) -> bool:
        return self.counts.keys() <= {"0", "1"}

    def sorts_rows(self, rows: int) -> bool:
        """Whether it may be a label or a task. An empty cell is a value too."""
        values, filled, words = self.counts.keys(), self.counts.total(), name_words(self.name)
        if (
            is_of_notes(self.name)
            or _ORIGIN.fullmatch(plain_name(self.name))
            or all(map(_SPLIT.fullmatch, values))
            or all(map(_DATE.fullmatch, values))
        ):
            return False
        is_id = bool(words and _ID.fullmatch(words[-1]))
        if any(map(_LABEL_OR_TASK.fullmatch, words)):
            if not is_id and (len(values) > 1 or "0" in values):
                return True
        elif is_id and not self.is_binary and all(re.search(r"\d", value) for value in values):
            return False
        if len(values) == 1:  # a mark, such as x, on some of the rows
            return filled < rows and (filled > 1 or len(min(values)) == 1)
        # Values that recur are kinds of row. In a table of two rows, 0 and 1 may be their numbers.
        return len(values) <= min(FEW_VALUES, filled / 2)

    def describe(self, rows: int) -> str:
        shown = [repr(value[:40]) for value in list(self._typed.values())[:_SHOWN]]
        if len(self.counts) > _SHOWN:
            shown.append("and more")
        elif self.counts.total() < rows:
            shown.append("empty cells")
        return f"the column {self.name or self.option!r} holds {', '.join(shown)}"

    @property
    def condition(self) -> str:
        """Which value is the good one is for the user to say."""
        is_scale = len(self.counts) > 3 and all(re.fullmatch(r"-?[\d.,]+", v) for v in self.counts)
        return self.option + (">=NUMBER" if is_scale else "=VALUE")


class SpareColumns:
    """Watches the columns that no option names, so that none that matters is passed over."""

    def __init__(self, table: Table, indices: Collection[int], ignored: Iterable[str]) -> None:
        """`ignored` may name keys that only later records have."""
        self._table, self._rows = table, 0
        self._columns = {table.key(index): _column_at(table, index) for index in indices}
        self._known = set(map(table.key, range(len(table.names))))
        self._ignored = set(map(plain_name, ignored))
        self._marks = {
            key: self._columns.pop(key)
            for key, column in list(self._columns.items())
            if _MARKS_PAIRS.fullmatch(plain_name(column.name))
        }

    def rejection(self, values: Mapping[Any, Any]) -> str:
        """Why a column such as `is_duplicate` rules the row out, if one does."""
        for key, mark in self._marks.items():
            mark.add(values.get(key))
            if mark.is_binary and _spelt(str(values.get(key))) != "1":
                return f"with {mark.name} other than 1"
        self._rows += 1
        for key, value in values.items():
            if key not in self._known and self._table.keyed and len(self._known) < _MOST_COLUMNS:
                self._known.add(key)
                if self._ignored.isdisjoint(map(plain_name, (key, key.rpartition(".")[2]))):
                    self._columns[key] = _Column(key, key)
            if column := self._columns.get(key):
                column.add(value)
        return ""

    def check(self) -> None:
        """Call it after the last row."""
        unclear = [mark for mark in self._marks.values() if not (mark.counts and mark.is_binary)]
        unclear += [column for column in self._columns.values() if column.sorts_rows(self._rows)]
        if not unclear:
            return
        found = "; ".join(column.describe(self._rows) for column in unclear[:_SHOWN])
        ignore = " ".join(f"--ignore-column {shlex.quote(c.option)}" for c in unclear[:_SHOWN])
        raise UserError(
            f"{self._table.origin}: {found}. Say what that means for training: --where "
            f"{shlex.quote(unclear[0].condition)} keeps only some rows, --style-column "
            f"{shlex.quote(unclear[0].option)} makes each value a style, and {ignore} trains on "
            "all rows alike"
        )


def _column_at(table: Table, index: int) -> _Column:
    name = table.names[index]
    is_clear = name and not name.isdecimal() and "=" not in name and table.names.count(name) == 1
    return _Column(name, name if is_clear else str(index + 1))
