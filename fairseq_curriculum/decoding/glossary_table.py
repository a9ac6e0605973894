"""Reading a glossary's table, which may have a title, a header and a column of notes, or none."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import UTF8
from fairseq_curriculum.tables.names import name_words, side, speaks_of_text
from fairseq_curriculum.tables.table import BLANK, Layout
from fairseq_curriculum.text.cleaning import clean

# Beside the words by which any table of pairs names its columns. Those of terms are 0 or below.
_SIDES = {
    word + ending: number
    for number, words in {
        -1: "from find avoid abbreviation acronym short",
        0: "term phrase form",
        1: "to replace replacement with become preferred translation meaning expansion full long",
    }.items()
    for word in words.split()
    for ending in ("", "s")
}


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
        keys = _named_columns({key: key for key in keys}) or keys
    elif rows and (named := _named_columns(rows[top].values)):
        keys, rows = named, rows[top + 1 :]
    if rows and len(keys) != 2:
        raise UserError(
            f"{path} needs two columns, a term and what it must become, and has {len(keys)}; "
            "separate them with a tab or a comma, or name them term and replacement"
        )
    for row in (row for row in rows if row.flaw):
        raise UserError(table.too_many_fields(row))
    return checked((table.place(r), r.values.get(keys[0]), r.values.get(keys[1])) for r in rows)


def _named_columns(cells: Mapping[Any, object]) -> list[Any]:
    """The keys of the terms and of their replacements, if the cells are names that tell them."""
    sides = {}
    for key, cell in cells.items():
        words = name_words(str(cell))
        if words and all(word in _SIDES or speaks_of_text(word) for word in words):
            sides[key] = max((_SIDES.get(word) or side(word) for word in words), key=abs)
    pair = sorted(sides, key=sides.__getitem__)
    return pair if len(pair) == 2 and sides[pair[0]] <= 0 < sides[pair[1]] else []
