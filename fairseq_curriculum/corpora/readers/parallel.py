"""Pairs from parallel text files."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fairseq_curriculum.corpora.examples import Drops, Example, sentence
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member
from fairseq_curriculum.tables.files import text_lines


def parallel_examples(
    paths: Sequence[Path | Member], options: InputOptions, drops: Drops
) -> Iterator[Example]:
    """Line i of the first file with line i of each other one.

    A blank line is an `empty` sentence that keeps its place, or spacing to `skip`.
    """
    files = [(path, list(text_lines(path, options.encoding))) for path in paths]
    filled = [array("q", (i for i, text in enumerate(lines) if text.strip())) for _, lines in files]
    end = max(indices[-1] + 1 if indices else 0 for indices in filled)
    as_many = len(set(map(len, filled))) == 1
    rows: Iterable[Sequence[int]] = ([index] * len(files) for index in range(end))
    if options.blank_lines == "skip":
        if not as_many:
            raise _unequal(paths, map(len, filled), "lines that are not blank")
        for (name, lines), indices in zip(files, filled, strict=True):
            drops.add("blank row", str(name), count=len(lines) - len(indices))
        rows = zip(*filled, strict=True)
    elif as_many and not options.blank_lines and any(own != filled[0] for own in filled):
        places = next(row for row in zip(*filled, strict=True) if len(set(row)) > 1)
        raise UserError(
            f"{paths[places.index(max(places))]}, line {min(places) + 1} is blank where "
            f"{paths[places.index(min(places))]} has text, yet they hold as many sentences; "
            "pass --blank-lines skip if blank lines are only spacing, or --blank-lines empty if "
            "they stand for missing sentences"
        )
    elif any(len(lines) < end for _, lines in files):
        raise _unequal(paths, (len(lines) for _, lines in files), "lines")
    for row in rows:
        source, *targets = [
            sentence(lines[i], name, i + 1) for (name, lines), i in zip(files, row, strict=True)
        ]
        references = tuple(filter(None, targets))
        if source and references:
            yield Example(source, references)
        else:
            reason = "empty sentence" if source or references else "blank row"
            drops.add(reason, f"{paths[0]}, line {row[0] + 1}")


def _unequal(paths: Sequence[object], counts: Iterable[int], unit: str) -> UserError:
    found = ", ".join(f"{path} has {n:,}" for path, n in zip(paths, counts, strict=True))
    return UserError(
        f"parallel files need the same number of {unit}, but {found}; look for a title, a missing "
        "sentence or one broken over two lines"
    )
