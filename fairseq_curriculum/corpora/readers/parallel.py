"""Pairs from parallel text files."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

from fairseq_curriculum.corpora.examples import Drops, Example, sentence
from fairseq_curriculum.errors import UserError

BLANK_LINES = ("skip", "empty")


def parallel_examples(
    files: Sequence[tuple[object, list[str]]], drops: Drops, blank_lines: str | None = None
) -> Iterator[Example]:
    """Line i of the first (name, lines) with line i of each other one.

    A blank line is an `empty` sentence that keeps its place, or spacing to `skip`.
    """
    filled = [array("q", (i for i, text in enumerate(lines) if text.strip())) for _, lines in files]
    end = max(indices[-1] + 1 if indices else 0 for indices in filled)
    as_many = len(set(map(len, filled))) == 1
    rows: Iterable[Sequence[int]] = ([index] * len(files) for index in range(end))
    if blank_lines == "skip":
        if not as_many:
            raise _unequal(files, map(len, filled), "lines that are not blank")
        for (name, lines), indices in zip(files, filled, strict=True):
            drops.add("blank row", str(name), count=len(lines) - len(indices))
        rows = zip(*filled, strict=True)
    elif as_many and not blank_lines and any(indices != filled[0] for indices in filled):
        places = next(row for row in zip(*filled, strict=True) if len(set(row)) > 1)
        raise UserError(
            f"{files[places.index(max(places))][0]}, line {min(places) + 1} is blank where "
            f"{files[places.index(min(places))][0]} has text, yet they hold as many sentences; "
            "pass --blank-lines skip if blank lines are only spacing, or --blank-lines empty if "
            "they stand for missing sentences"
        )
    elif any(len(lines) < end for _, lines in files):
        raise _unequal(files, (len(lines) for _, lines in files), "lines")
    for row in rows:
        source, *targets = [
            sentence(lines[i], name, i + 1) for (name, lines), i in zip(files, row, strict=True)
        ]
        references = tuple(filter(None, targets))
        if source and references:
            yield Example(source, references)
        else:
            reason = "empty sentence" if source or references else "blank row"
            drops.add(reason, f"{files[0][0]}, line {row[0] + 1}")


def _unequal(
    files: Sequence[tuple[object, list[str]]], counts: Iterable[int], unit: str
) -> UserError:
    found = ", ".join(f"{name} has {n:,}" for (name, _), n in zip(files, counts, strict=True))
    return UserError(
        f"parallel files need the same number of {unit}, but {found}; look for a title, a missing "
        "sentence or one broken over two lines"
    )
