"""Reading a glossary's table, which may have a title, a header and a column of notes, or none."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import UTF8
from fairseq_curriculum.tables.names import name_words
from fairseq_curriculum.tables.table import BLANK, Layout
from fairseq_curriculum.text.cleaning import clean

# Fewer words than may name a table of pairs, since an entry such as "rude, polite" is a word too.
_OF_TERMS = {
    "source", "src", "input", "before", "from", "find", "term", "word", "phrase", "original", "old",
    "wrong", "incorrect", "slang", "informal", "abbreviation", "acronym",
}  # fmt: skip
_SURELY_OF_REPLACEMENTS = {"target", "tgt", "output", "after", "to", "replacement", "become"}
_OF_REPLACEMENTS = _SURELY_OF_REPLACEMENTS | {
    "replace", "with", "new", "right", "correct", "correction", "standard", "formal", "preferred",
    "translation", "meaning", "expansion",
}  # fmt: skip


def checked(rows: Iterable[tuple[str, object, object]]) -> dict[str, str]:
    """Each row is where it stands, a term, and what that must become."""
    entries: dict[str, str] = {}
    for place, *cells in rows:
        term, wanted = (clean(cell) if isinstance(cell, str) else "" for cell in cells)
        if not (term and wanted):
            raise UserError(
                f"{place} needs two texts: a term, and what it must become; to keep a term, give "
                "it twice"
            )
        if entries.setdefault(term, wanted) != wanted:
            raise UserError(
                f"{place}: {term!r} must become both {entries[term]!r} and {wanted!r}; keep one"
            )
    return entries


def read_entries(path: Path) -> dict[str, str]:
    from fairseq_curriculum.tables.files import open_table

    try:
        table = open_table(path, UTF8, Layout(header=False))
        rows = [row for row in table.rows if row.flaw != BLANK]
    except UserError as error:
        cause, _, advice = str(error).rpartition("; ")
        if "--" not in advice:  # a glossary has no options
            raise
        raise UserError(f"{cause}; save the glossary as a CSV file in UTF-8") from None
    keys = [table.key(i) for i in range(len(table.names)) if i not in table.empty]
    # A title fills one cell.
    top = next((i for i, row in enumerate(rows) if sum(map(bool, row.values.values())) > 1), 0)
    if table.keyed:
        keys = _named_columns({key: key for key in keys}, path) or keys
    elif rows and (named := _named_columns(rows[top].values, path)):
        keys, rows = named, rows[top + 1 :]
    if rows and len(keys) != 2:
        raise UserError(
            f"{path} needs two columns, a term and what it must become, and has {len(keys)}; "
            "separate them with a tab or a comma, or name them term and replacement"
        )
    for row in (row for row in rows if row.flaw):
        raise UserError(table.too_many_fields(row))
    return checked((table.place(r), r.values.get(keys[0]), r.values.get(keys[1])) for r in rows)


def _named_columns(cells: Mapping[Any, object], path: Path) -> list[Any]:
    """The keys of the terms and of their replacements, if the cells are names that tell them."""
    words = {key: {w.removesuffix("s") for w in name_words(str(cells[key]))} for key in cells}
    named = [key for key in cells if words[key] and words[key] <= _OF_TERMS | _OF_REPLACEMENTS]
    terms = [key for key in named if words[key] <= _OF_TERMS]
    wanted = [key for key in named if key not in terms]
    if not (terms and wanted):
        return []
    if named[0] == wanted[0] and words[wanted[0]].isdisjoint(_SURELY_OF_REPLACEMENTS):
        raise UserError(
            f"{path}: {cells[wanted[0]]}, {cells[terms[0]]} could be an entry, or a header with "
            "the terms second; begin it with a row that names its columns term and replacement"
        )
    # Beside "term" and "replacement", "source" and "meaning" are columns of notes.
    term = min(terms, key=lambda key: "term" not in words[key])
    return [term, min(wanted, key=lambda key: words[key].isdisjoint(_SURELY_OF_REPLACEMENTS))]
