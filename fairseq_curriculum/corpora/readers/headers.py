"""Finding the row that names a table's columns, below any title."""

import re
from collections.abc import Sequence
from pathlib import Path

from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.delimited import Row, usual_width
from fairseq_curriculum.errors import UserError

_MOST_TITLE_ROWS = 5
_NAME = re.compile(r"[^\W\d_][\w.-]*( \w+)?( ?\([\w ]+\))?|")


def first_whole(head: Sequence[Row]) -> Row:
    """The first row of the usual width, passing over titles, which fill only one cell."""
    width = usual_width(head)[0]
    wide = [row for row in head if len(row[1]) == width]
    return next((row for row in wide if sum(bool(c.strip()) for c in row[1]) > 1), wide[0])


def find_header(path: Path, head: list[Row], layout: Layout) -> int | None:
    if layout.header is False:
        return None
    for index, (line, cells) in enumerate(head):
        if layout.is_header(cells):
            above = sum(sum(bool(c.strip()) for c in row) >= len(cells) for _, row in head[:index])
            if above > _MOST_TITLE_ROWS and not (layout.header or layout.names):
                raise UserError(
                    f"{path}, line {line} looks like a header, but the {above} rows above it look "
                    "like pairs; pass --no-header to keep them, or --header to drop them"
                )
            return index
    line, cells = first = first_whole(head)
    if layout.header or layout.names:
        return head.index(first)

    def all_names(cells: list[str]) -> bool:
        return all(_NAME.fullmatch(cell.strip()) for cell in cells)

    if all_names(cells) and sum(all_names(cells) for _, cells in head) < len(head) / 4:
        raise UserError(
            f"{path}, line {line}: {', '.join(cells)[:200]} could be column names or a pair; "
            "pass --header or --no-header"
        )
    return None
