"""Pairs that a Python program holds, as a file's text, so that one reader's rules apply to both."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.json_documents import document_records
from fairseq_curriculum.tables.table import Layout
from fairseq_curriculum.tables.values import plain

_KINDS = "a list of (source, target) pairs or of dicts, a DataFrame or a datasets.Dataset"


def as_json_lines(table: object) -> str:
    """A line for each row. The same rows always give the same text."""
    lines = []
    for number, row in enumerate(_rows(table), 1):
        record = plain(row._asdict() if hasattr(row, "_asdict") else row)
        if isinstance(row, set | frozenset) or not isinstance(record, list | dict):
            raise UserError(f"item {number} of the pairs is {repr(row)[:60]}; give {_KINDS}")
        lines.append(f"{json.dumps(record)}\n")
    if not lines:
        raise UserError(f"there are no pairs; give {_KINDS}")
    return "".join(lines)


def _rows(table: Any) -> Iterable[Any]:
    """A kind is known by its methods, so that its library need not be imported."""
    if hasattr(table, "itertuples"):
        names = list(map(str, table.columns))
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"the DataFrame has two columns named {twice[0]!r}; rename one")
        return (dict(zip(names, row, strict=True)) for row in table.itertuples(False, None))
    for method in ("to_list", "to_pylist", "to_dicts"):  # of datasets, pyarrow and polars
        if hasattr(type(table), method):
            return list(getattr(table, method)())
    if isinstance(table, Mapping):
        if splits := [name for name, part in table.items() if hasattr(part, "column_names")]:
            raise UserError(
                f"the pairs are in splits ({', '.join(map(str, splits))}); give one, such as "
                f"pairs[{splits[0]!r}], and held-out ones as valid= and test="
            )
        return document_records(plain(table), "the dict of pairs", Layout())
    if isinstance(table, str | bytes) or not isinstance(table, Iterable):
        raise UserError(f"the pairs are of type {type(table).__name__}; give a path, {_KINDS}")
    return sorted(table, key=repr) if isinstance(table, set | frozenset) else table
