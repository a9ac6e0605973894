"""Finding the row that names a table's columns, below any title."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.table import Layout, plain_name

Cells = tuple[int, list[str], str]
"""The line on which a row begins, its cells, and the row as it was typed."""

_USUAL_NAMES = [
    pair.split()
    for pair in (
        "source target", "src tgt", "src trg", "sentence1 sentence2", "question1 question2",
        "text1 text2", "texta textb", "sentencea sentenceb", "sent1 sent2", "s1 s2",
        "input output", "input target", "inputtext targettext", "sourcetext targettext",
        "source reference", "src ref", "source paraphrase", "original paraphrase",
        "sentence paraphrase", "text paraphrase", "informal formal", "complex simple",
        "text paraphrases", "sentence paraphrases", "source paraphrases", "source references",
        "source targets",
    )
]  # fmt: skip
_MOST_TITLE_ROWS = 5
_NAME = re.compile(r"[^\W\d_][\w.-]*( \w+)?( ?\([\w ]+\))?|")


def usual_pair(names: Iterable[str]) -> list[str]:
    """The plain names of a source and a target that are among `names`, if there are any."""
    plain = {plain_name(name) for name in names if len(name) < 100}
    return next((pair for pair in _USUAL_NAMES if plain.issuperset(pair)), [])


def known_names(cells: Sequence[str], layout: Layout) -> set[str]:
    """The names among the cells. Usual ones count only beside one that the user gave, if any."""
    given = {plain_name(c) for c in cells if len(c) < 100} & set(map(plain_name, layout.names))
    return given.union(usual_pair(cells)) if given or not layout.names else set()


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
    for index, cells in enumerate(head):
        known = known_names(cells, layout)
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
    if like_names[index] and sum(like_names) < len(head) / 4:
        raise UserError(
            f"{origin}, line {rows[index][0]}: {', '.join(head[index])[:200]} could be column "
            "names or a pair; pass --header or --no-header"
        )
    return None
