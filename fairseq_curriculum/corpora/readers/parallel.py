"""Reading a corpus file's lines, and pairs from parallel text files."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from fairseq_curriculum.corpora.examples import Drops, Example, sentence
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import open_text

MAX_FIELD_CHARS = 1_000_000
BLANK_LINES = ("skip", "empty")
UTF8 = "utf-8-sig"
ENCODING_REMEDY = "name its encoding with --encoding, such as cp1252 or utf-16"


def stream_lines(stream: TextIO, name: object) -> list[str]:
    """Lines without their ends. CR ends a line only in an old Mac's file: more CRs, no final LF."""
    lines: list[str] = []
    ended = True
    while line := stream.readline(MAX_FIELD_CHARS + 1):
        if "\0" in line and not lines:
            raise UserError(
                f"{name} is not plain text; unpack it, save a workbook as CSV, or {ENCODING_REMEDY}"
            )
        if len(line) > MAX_FIELD_CHARS:
            raise UserError(
                f"{name}, line {len(lines) + 1} is past the limit of {MAX_FIELD_CHARS:,} "
                "characters; save the file with one record a line, ended by LF or CRLF"
            )
        lines.append(line.rstrip("\r\n"))
        ended = line.endswith("\n")
    if not ended and sum(line.count("\r") for line in lines) >= len(lines):
        return "\r".join(lines).split("\r")
    return [line.replace("\r", " ") for line in lines]


def read_lines(path: Path, encoding: str = UTF8) -> list[str]:
    if path.is_dir() or not path.exists():
        raise UserError(f"{path} {'is a folder' if path.exists() else 'is missing'}; name a file")
    if path.suffix.lower() in (".zip", ".xlsx", ".xls", ".ods", ".parquet"):
        raise UserError(f"{path} is not plain text; unpack it, or save it as CSV")
    with open_text(path, encoding=encoding, remedy=ENCODING_REMEDY) as stream:
        return stream_lines(stream, path)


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
