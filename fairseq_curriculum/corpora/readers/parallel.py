"""Pairs from parallel text files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from fairseq_curriculum.corpora.examples import Drops, Example, sentence
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.readers.rows import RowTexts, row_examples
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member
from fairseq_curriculum.tables.files import text_lines


def parallel_examples(
    paths: Sequence[Path | Member], options: InputOptions, drops: Drops
) -> Iterator[Example]:
    """Line i of the first file with line i of each other one.

    A blank line is an `empty` sentence that keeps its place, or spacing to `skip`.
    """
    return row_examples(
        _rows(paths, options, drops), paths[0], "line", options.join_words, drops, {}
    )


def _rows(
    paths: Sequence[Path | Member], options: InputOptions, drops: Drops
) -> Iterator[RowTexts]:
    """Files that do not match are refused once they have been read to their ends."""
    files = [_numbered(path, options, drops) for path in paths]
    totals, filled = [0] * len(paths), [0] * len(paths)
    end, blanks, mismatch = 0, 0, ""
    for row in zip_longest(*files, fillvalue=(0, "")):
        has_text = [bool(text.strip()) for _, text in row]
        for index, (number, _) in enumerate(row):
            totals[index] = number or totals[index]
            filled[index] += has_text[index]
        if not any(has_text):
            blanks += 1
            drops.add("blank row", f"{paths[0]}, line {row[0][0]}")
            continue
        end = max(totals)
        if not (mismatch or all(has_text)):
            blank, other = (paths[has_text.index(has)] for has in (False, True))
            mismatch = f"{blank}, line {end} is blank where {other} has text"
        texts = [sentence(text, path, n) for path, (n, text) in zip(paths, row, strict=True)]
        yield RowTexts(row[0][0], texts, blanks)
    as_many = len(set(filled)) == 1
    if options.blank_lines == "skip":
        if not as_many:
            raise _unequal(paths, filled, "lines that are not blank")
    elif as_many and mismatch and not options.blank_lines:
        raise UserError(
            f"{mismatch}, yet they hold as many sentences; pass --blank-lines skip if blank lines "
            "are only spacing, or --blank-lines empty if they stand for missing sentences"
        )
    elif min(totals) < end:
        raise _unequal(paths, totals, "lines")


def _numbered(
    path: Path | Member, options: InputOptions, drops: Drops
) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text_lines(path, options.encoding), 1):
        if options.blank_lines == "skip" and not line.strip():
            drops.add("blank row", str(path))
        else:
            yield number, line


def _unequal(paths: Sequence[object], counts: Iterable[int], unit: str) -> UserError:
    found = ", ".join(f"{path} has {n:,}" for path, n in zip(paths, counts, strict=True))
    return UserError(
        f"parallel files need the same number of {unit}, but {found}; look for a title, a missing "
        "sentence or one broken over two lines"
    )
