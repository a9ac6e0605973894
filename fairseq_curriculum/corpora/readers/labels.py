"""Columns beside the pairs that say which rows are pairs, or what each row's task is."""

import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.names import name_words
from fairseq_curriculum.tables.table import Table, plain_name

_MARKS_PAIRS = re.compile(
    r"(is|are)(dup|duplicate|paraphrase|equivalent|similar|same)s?|duplicate|samemeaning"
)
_LABEL = re.compile(
    r"labels?|class|quality|score|similarity|sim|rating|relatedness|entailment|relation|verdict"
    r"|judge?ment|duplicate"
)
_TASK = re.compile(
    r"prefix|tasks?|styles?|instructions?|system|prompt|direction|register|tone|formality|mode"
    r"|operation|transformation|control|goal|audience"
)
_TASK_VALUE = re.compile(
    r"(to.?)?((in)?formal|casual|simpl[ei]|complex|polite|paraphrase|grammar|gec|summari|translate)"
)
_TRUTH = dict.fromkeys(("1", "true", "t", "yes", "y"), "1") | dict.fromkeys(
    ("0", "false", "f", "no", "n"), "0"
)
_SHOWN = 5


class Condition(NamedTuple):
    column: str
    relation: str
    """=, >= or <=."""
    value: str

    def holds(self, cell: Any) -> bool:
        if self.relation == "=":
            return _spelt(str(cell)) == _spelt(self.value)
        with suppress(ValueError):
            found, bound = float(str(cell).replace(",", ".")), float(self.value)
            return found >= bound if self.relation == ">=" else found <= bound
        return False

    @property
    def failure(self) -> str:
        words = {"=": "other than", ">=": "below", "<=": "above"}[self.relation]
        return f"with {self.column} {words} {self.value}"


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


class SpareColumns:
    """Watches the columns that no option names, so that none that matters is passed over."""

    def __init__(self, table: Table, indices: Iterable[int], *, filtered: bool) -> None:
        """`filtered` is whether the user has said which rows to keep."""
        self._table, self._filtered, self._rows = table, filtered, 0
        self._names = {table.key(index): table.names[index] for index in indices}
        self._values: dict[int | str, dict[str, str]] = {key: {} for key in self._names}
        self._open = list(self._names)
        self._marks = [k for k, n in self._names.items() if _MARKS_PAIRS.fullmatch(plain_name(n))]

    def rejection(self, values: Mapping[Any, Any]) -> str:
        """Why a column such as `is_duplicate` rules the row out, if one does."""
        self._rows += 1
        for key in self._open:
            if isinstance(value := values.get(key), str | bool) and (spelt := _spelt(str(value))):
                self._values[key].setdefault(spelt, str(value).strip())
                if len(self._values[key]) > _SHOWN:
                    self._open = [other for other in self._open if other != key]
        for key in self._marks:
            if self._values[key].keys() <= {"0", "1"} and _spelt(str(values.get(key))) != "1":
                return f"with {self._names[key]} other than 1"
        return ""

    def check(self) -> None:
        """Call it after the last row."""
        for key, values in self._values.items():
            if self._rows and (advice := self._advice(key)):
                name = self._names[key]
                shown = ", ".join(repr(value[:40]) for value in list(values.values())[:_SHOWN])
                raise UserError(
                    f"{self._table.origin}: the column {name!r} holds {shown or 'nothing'}"
                    f"{' and more' if len(values) > _SHOWN else ''}, so {advice}, or "
                    f"--ignore-column {shlex.quote(name)} to train on all rows alike"
                )

    def _advice(self, key: int | str) -> str:
        name, values = self._names[key], self._values[key]
        words, binary = name_words(name), values.keys() <= {"0", "1"}
        if words[-1:] == ["id"] or (key in self._marks and values and binary):
            return ""
        # Values that recur are kinds of row. In a table of two rows, 0 and 1 may be their numbers.
        kinds = 1 < len(values) <= min(_SHOWN, self._rows / 2)
        numbers = {value for value in values if value.lstrip("-").isdecimal()}  # and not "unsure"
        is_flag = kinds and len(numbers) > 1 and numbers <= {"0", "1", "-1"} and not self._filtered
        is_label = any(map(_LABEL.fullmatch, words)) and (len(values) > 1 or "0" in values)
        is_task = any(map(_TASK.fullmatch, words)) and len(values) > 1
        if is_task or (kinds and any(map(_TASK_VALUE.match, values))):
            one = f"{name}={next(iter(values.values()))[:200]}"
            return (
                f"the rows may teach different tasks; pass --style-column {shlex.quote(name)} to "
                f"make each value a style, --where {shlex.quote(one)} to keep one"
            )
        if is_label or is_flag or key in self._marks:
            kept = "=1" if "1" in values or binary else "=VALUE"
            if len(values) > 3 and all(re.fullmatch(r"-?[\d.,]+", value) for value in values):
                kept = ">=NUMBER"
            return (
                "some rows may not be pairs to learn from; say which are, as in --where "
                f"{shlex.quote(name + kept)}"
            )
        return ""
