"""The records of one JSON document: of records, of columns, or from sources to their targets."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.readers.columns import Layout, plain_name
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.scripts import UNSPACED, ends_sentence

logger = logging.getLogger(__name__)


def records_of(path: Path, document: Any, layout: Layout) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    rows = document.get("data")
    if isinstance(rows, list) and isinstance(names := document.get("columns"), list):
        # pandas' orient="split"
        return [
            dict(zip(map(str, names), r, strict=False)) if isinstance(r, list) else r for r in rows
        ]
    if isinstance(rows, list) and "schema" in document:  # and its orient="table"
        return rows
    if _is_by_sources(document, layout):
        return [{"source": source, "target": target} for source, target in document.items()]
    parts = {key: value for key, value in document.items() if isinstance(value, dict | list)}
    if _is_one_record(document, parts, layout):
        return [document]
    values = list(parts.values())
    if len(values) == 1 and isinstance(values[0], list):  # {"data": [...]}
        return values[0]
    tables = _lists_of_objects(parts)
    columns = sum(isinstance(value, list) for value in values) - len(tables)
    if tables and columns < 2 and not layout.is_header(list(parts)):
        if len(tables) > 1:
            raise UserError(
                f"{path} holds several lists of records ({', '.join(tables[:5])}); save each as a "
                "file of its own, and give held-out ones with --valid and --test"
            )
        return list(parts[tables[0]])
    if _is_by_columns(parts, layout):
        return _transposed(path, parts, layout)
    if isinstance(values[0], list) and not any(map(str.isdigit, key := next(iter(parts)))):
        logger.warning(
            f"warning: {path}: keys such as {key[:30]!r} are taken for ids, and each list for a "
            "source and its target. If the keys are the sources, save the pairs as records"
        )
    return values


def _is_by_sources(document: dict[str, Any], layout: Layout) -> bool:
    """{"A sentence.": ["One paraphrase.", "Another."]}: no id or column has such a name."""
    if layout.is_header(list(document)) or any(isinstance(v, dict) for v in document.values()):
        return False
    sentences = sum(
        len(key.split()) > 2 or ends_sentence(key) or len(UNSPACED.findall(key)) > 4
        for key in document
    )
    return 2 * sentences > len(document) and not _lists_of_objects(document)


def _is_one_record(document: dict[str, Any], parts: dict[str, Any], layout: Layout) -> bool:
    """{"source": "a", "target": ["b"]}, against a table beside a key such as "version"."""
    if not parts or len(parts) == len(document):
        return not parts
    if layout.names:
        plain = {plain_name(key) for key in document if key not in parts}
        return any(plain_name(name) in plain for name in layout.names)
    if layout.is_header(list(document)):
        return not layout.is_header(list(parts))
    first, *others = parts.values()
    return not others and not any(isinstance(item, dict | list) for item in first)


def _lists_of_objects(parts: dict[str, Any]) -> list[str]:
    return [k for k, v in parts.items() if isinstance(v, list) and v and isinstance(v[0], dict)]


def _is_by_columns(document: dict[str, Any], layout: Layout) -> bool:
    """{"source": {"0": ...}, ...}, as pandas writes by default, against {"id": {"source": ...}}."""
    outer, first = list(document), next(iter(document.values()))
    inner = list(first) if isinstance(first, dict) else []
    if layout.is_header(outer) or layout.is_header(inner):
        return not layout.is_header(inner)
    numbered = [bool(keys) and all(map(str.isdecimal, keys)) for keys in (outer, inner)]
    return numbered[1] if numbered[0] != numbered[1] else len(outer) < len(first)


def _transposed(path: Path, columns: dict[str, Any], layout: Layout) -> list[Any]:
    names = list(columns)
    try:
        chosen = [names[index] for index in layout.find_columns(names)]
    except ValueError:  # the reader of the records says so, with the names
        chosen = []
    lengths = {name: len(columns[name]) for name in chosen if isinstance(columns[name], list)}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise UserError(
            f"{path}: columns need the same number of items, but {found}; look for a missing "
            "sentence, and put null in its place"
        )
    records: defaultdict[object, dict[str, Any]] = defaultdict(dict)
    for name, column in columns.items():
        for row, value in column.items() if isinstance(column, dict) else enumerate(column):
            records[row][name] = value
    return list(records.values())
