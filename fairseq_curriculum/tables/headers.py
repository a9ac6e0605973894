"""Finding the row that names a table's columns, below any title."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.names import side, speaks_of_text, telling_pair, usual_pair
from fairseq_curriculum.tables.table import Layout, plain_name

Cells = tuple[int, list[str], str]
"""The line on which a row begins, its cells, and the row as it was typed."""

_MOST_TITLE_ROWS, _MOST_NAME_WORDS, _FEWEST_TO_COMPARE = 5, 6, 5
_NAME = re.compile(r"[^\W\d_][\w.-]*( \w+)?( ?\([\w ]+\))?|")
_LOOSE_NAME = re.compile(r"[\w .:()/#-]{0,40}(?<!\.)")
_ENDED = re.compile(r"[.?!…。？！؟।]\W*$")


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
    if layout.header or layout.names or is_numbering(head[index]):
        return index
    like_names = [all(_NAME.fullmatch(cell.strip()) for cell in cells) for cells in head]
    if (
        (like_names[index] and sum(like_names) < len(head) / 4)
        or _heads_numbers(head[index:])
        or _stands_apart(rows[index:])
    ):
        raise UserError(
            f"{origin}, line {rows[index][0]}: {', '.join(head[index])[:200]} could be column "
            "names or a pair; pass --no-header if it is a pair. If it is a header or a title, pass "
            "--header, and --source-column with the number of the sources' column"
        )
    return None


def is_numbering(cells: Sequence[str]) -> bool:
    """pandas calls columns that have no names 0, 1 and so on, and leaves its index's cell empty."""
    names = list(cells[1:] if cells and not cells[0] else cells)
    return len(names) > 1 and names == [str(number) for number in range(len(names))]


def _stands_apart(rows: Sequence[Cells]) -> bool:
    """Whether the first row holds phrases that may be long names, or a title in several cells."""
    (line, cells, typed), *below = rows
    phrases = [cell for cell in cells if cell.strip()]
    if not below or any(map(_ENDED.search, phrases)):
        return False
    short = all(len(phrase.split()) <= _MOST_NAME_WORDS for phrase in phrases)
    sides = [side(phrase) for phrase in phrases if speaks_of_text(phrase)]
    if short and len(set(sides)) > 1:
        return True
    if len(below) < _FEWEST_TO_COMPARE:
        return False
    ended = sum(any(map(_ENDED.search, row)) for _, row, _ in below)
    gap = below[0][0] - line - typed.count("\n") > 1
    only_gap = gap and below[-1][0] - below[0][0] < len(below)
    # A blank row may also follow the first of some sentences that have a word on each row.
    return (short and ended >= 0.9 * len(below)) or (only_gap and any(" " in p for p in phrases))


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
