"""A table from rows of cells: its titles, its header, and the rows that do not fit it."""

from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from fairseq_curriculum.tables.headers import Cells, filled, find_header, first_whole, is_numbering
from fairseq_curriculum.tables.table import (
    BLANK,
    HEAD_ROWS,
    REPEATED_HEADER,
    TOO_MANY_FIELDS,
    Layout,
    Row,
    Table,
    plain_name,
)
from fairseq_curriculum.text.cleaning import clean


def from_cells(rows: Iterator[Cells], origin: object, layout: Layout) -> Table:
    rows = dropwhile(lambda row: not filled(row[1]), rows)
    start = list(islice(rows, 4 * HEAD_ROWS))  # with room for blank ones
    if not (head := [row for row in start if filled(row[1])][:HEAD_ROWS]):
        return Table(origin=origin, names=[], rows=iter(()))
    at = find_header(origin, head, layout)
    heading, body = ([], head) if at is None else (head[: at + 1], head[at + 1 :])
    header_line, header, _ = heading[-1] if heading else (0, [], "")
    width = len(header or head[first_whole([cells for _, cells, _ in head])][1])
    # Options count columns from 1, so names that count them from 0 would mislead.
    named = header and (layout.names or not is_numbering(header))
    names = list(map(clean, header)) if named else [str(number + 1) for number in range(width)]
    limit, whole = max(width, layout.width), [cells for _, cells, _ in body if len(cells) >= width]
    # Some programs end every row but the header with a separator. Elsewhere even an empty field
    # too many shows a stray separator, unless it follows a pair's target, which is never empty.
    padded = max(limit, min(map(len, whole), default=0))
    only_pairs = width == 2 and all(cells[1].strip() for cells in whole)

    def flaw(cells: list[str]) -> str:
        if not any(map(str.strip, cells)):
            return BLANK
        if len(cells) > width:
            if filled(cells[limit:]) or (len(cells) > padded and not only_pairs):
                return TOO_MANY_FIELDS
            names.extend(str(number + 1) for number in range(len(names), min(len(cells), limit)))
        # Where files were joined, a later header's first cell may still hold a BOM and quotes.
        if header and cells[1:] == header[1:] and plain_name(cells[0]) == plain_name(header[0]):
            return REPEATED_HEADER
        return ""

    below = chain((row for row in start if row[0] > header_line), rows)
    return Table(
        origin=origin,
        names=names,
        rows=(Row(n, dict(enumerate(cells)), typed, flaw(cells)) for n, cells, typed in below),
        growing=limit > width,
        heading=[typed for _, _, typed in heading],
        empty=[i for i in range(width) if not any(filled(c[i : i + 1]) for c in [header, *whole])],
    )
