"""Finding the row that names a table's columns, below any title."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.names import telling_pair, usual_pair
from fairseq_curriculum.tables.table import Layout, plain_name

Cells = tuple[int, list[str], str]
"""The line on which a row begins, its cells, and the row as it was typed."""

_MOST_TITLE_ROWS = 5
_NAME = re.compile(r"[^\W\d_][\w.-]*( \w+)?( ?\([\w ]+\))?|")
_LOOSE_NAME = re.compile(r"[\w .:()/#-]{0,40}(?<!\.)")


def known_names(cells: Sequence[str], layout: Layout, *, by_words: bool = True) -> set[str]:
    """The names among the cells. Usual ones count only beside one that the user gave, if any."""
    given = {plain_name(c) for c in cells if len(c) < 100} & set(map(plain_name, layout.names))
    if layout.names and not given:
        return set()
    by_words = by_words and all(_LOOSE_NAME.fullmatch(cell.strip(" ")) for cell in cells)
    pair = usual_pair(cells) or (telling_pair(cells) if by_words else [])
    return given.union(map(plain_name, pair))


def filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows with it. Blank rows do not count."""
    widths = Counter(len(cells) for cells in rows if filled(cells))
    width = max(widths, key=lambda w: (widths[w], w), default=0)
    return width, widths[width] / max(widths.total(), 1)


def first_whole(head: Sequence[list[str]]) -> int:
    """The first row of the usual width, passing over titles, which fill only one cell."""
    width = usual_width(head)[0]
    wide = [index for index, cells in enumerate(head) if len(cells) == width]
    return next((index for index in wide if filled(head[index]) > 1), wide[0])


def named_rows(head: Sequence[list[str]], layout: Layout) -> list[tuple[bool, int]]:
    """For each row that holds known names, whether it may be only a title, and its index."""
    found, fullest = [], 0
    # Among pairs of words, "wrong, right" is one more pair, unless it comes first.
    of_words = 2 * sum(all(" " not in cell.strip() for cell in cells) for cells in head) > len(head)
    for index, cells in enumerate(head):
        known = known_names(cells, layout, by_words=filled(cells) > fullest or not of_words)
        # Below a row that is as full as its own, a single name is only a value.
        if len(known) > 1 or (known and filled(cells) > fullest):
            found.append((filled(cells) == 1 and set(cells).isdisjoint(layout.names), index))
        fullest = max(fullest, filled(cells))
    return found


def find_header(origin: object, rows: Sequence[Cells], layout: Layout) -> int | None:
    """Its index among `rows`, which are not blank."""
    if layout.header is False:
        return None
    head = [cells for _, cells, _ in rows]
    if named := named_rows(head, layout):
        _, index = min(named)
        above = sum(filled(cells) >= len(head[index]) for cells in head[:index])
        if above > _MOST_TITLE_ROWS and not (layout.header or layout.names):
            raise UserError(
                f"{origin}, line {rows[index][0]} looks like a header, but the {above} rows above "
                "it look like pairs; pass --no-header to keep them, or --header to drop them"
            )
        return index
    index = first_whole(head)
    if layout.header or layout.names:
        return index
    like_names = [all(_NAME.fullmatch(cell.strip()) for cell in cells) for cells in head]
    if (like_names[index] and sum(like_names) < len(head) / 4) or _heads_numbers(head[index:]):
        raise UserError(
            f"{origin}, line {rows[index][0]}: {', '.join(head[index])[:200]} could be column "
            "names or a pair; pass --no-header, or --header and, unless the source comes first, "
            "--source-column"
        )
    return None


def _heads_numbers(rows: Sequence[list[str]]) -> bool:
    """Whether the first row has a word above a column of numbers, in a table wider than a pair."""
    columns = list(zip(*rows, strict=False))
    return (
        len(rows) > 2
        and len(columns) > 2
        and any(
            any(map(str.isalpha, top)) and all(map(str.isdecimal, below)) for top, *below in columns
        )
    )
