"""A table from one JSON document: of records, of columns, or from sources to their targets."""

from collections import defaultdict
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.headers import known_names
from fairseq_curriculum.tables.records import from_records
from fairseq_curriculum.tables.table import Layout, Table, plain_name
from fairseq_curriculum.text.scripts import UNSPACED, ends_sentence


def from_document(document: Any, origin: object, layout: Layout) -> Table:
    records = [document]
    if isinstance(document, dict):
        records = document_records(document, origin, layout)
    elif isinstance(document, list) and not any(isinstance(item, str) for item in document[:1]):
        records = document
    return from_records(((n, r, "") for n, r in enumerate(records, 1)), origin, layout, "record")


def document_records(document: dict[str, Any], origin: object, layout: Layout) -> list[Any]:
    rows, names = document.get("data"), document.get("columns")
    if isinstance(rows, list) and isinstance(names, list):  # pandas' orient="split"
        keys = list(map(str, names))
        return [dict(zip(keys, r, strict=False)) if isinstance(r, list) else r for r in rows]
    # What is left out is a value such as "version", unless the document is a single record.
    parts = {key: value for key, value in document.items() if isinstance(value, dict | list)}
    lists = [key for key, value in parts.items() if isinstance(value, list)]
    tables = [key for key in lists if parts[key] and isinstance(parts[key][0], dict)]
    known, known_parts = (known_names(list(d), layout, by_words=False) for d in (document, parts))
    if not (known or tables or len(lists) < len(parts)) and _are_sentences(list(document)):
        return [{"source": source, "target": target} for source, target in document.items()]
    if not parts or known != known_parts:
        return [document]
    if len(tables) > 1 and len(lists) - len(tables) < 2 and not known:
        raise UserError(
            f"{origin} holds several lists of records ({', '.join(tables[:5])}); save each as a "
            "file of its own, and give held-out ones with --valid and --test"
        )
    if len(tables) == 1 and len(lists) < 3 and not known:  # {"data": [...]}
        return list(parts[tables[0]])
    if len(parts) == len(lists) == 1:  # {"data": [["a", "b"]]}, or {"a": "b", "c": ["d"]}
        items = list(parts[lists[0]])
        return items if any(isinstance(item, list) for item in items) else [document]
    if known or _is_by_columns(parts, layout):
        return _transposed(parts, origin, known)
    if 2 * sum(any(map(str.isdigit, key)) for key in lists) < len(lists):
        raise UserError(
            f"{origin}: keys such as {lists[0][:30]!r} could be ids or sources; save the pairs as "
            'records, such as {"source": "big", "target": ["large", "huge"]}'
        )
    return list(parts.values())


def _are_sentences(keys: list[str]) -> bool:
    """{"A sentence.": ["One paraphrase.", "Another."]}: no id or column has such a name."""
    sentences = sum(
        len(key.split()) > 2 or ends_sentence(key) or len(UNSPACED.findall(key)) > 4 for key in keys
    )
    return 2 * sentences > len(keys)


def _is_by_columns(document: dict[str, Any], layout: Layout) -> bool:
    """{"rough": {"0": ...}, ...}, as pandas writes by default, against {"id": {"rough": ...}}."""
    outer, first = list(document), next(iter(document.values()))
    inner = list(first) if isinstance(first, dict) else []
    if known_names(inner, layout):
        return False
    numbered = [bool(keys) and all(map(str.isdecimal, keys)) for keys in (outer, inner)]
    return numbered[1] if numbered[0] != numbered[1] else len(outer) < len(first)


def _transposed(columns: dict[str, Any], origin: object, known: set[str]) -> list[Any]:
    lists = {name: len(column) for name, column in columns.items() if isinstance(column, list)}
    # A list that is not a source or a target, such as "tags", may have any length.
    lengths = {name: n for name, n in lists.items() if len(known) < 2 or plain_name(name) in known}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise UserError(
            f"{origin}: columns need the same number of items, but {found}; look for a missing "
            "sentence, and put null in its place"
        )
    records: defaultdict[object, dict[str, Any]] = defaultdict(dict)
    for name, column in columns.items():
        for row, value in column.items() if isinstance(column, dict) else enumerate(column):
            records[row][name] = value
    return list(records.values())
