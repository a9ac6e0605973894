"""Reading a corpus file's lines, and pairs from parallel text files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from fairseq_curriculum.corpora.corpus import Drops, Example, sentence
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.files import open_text

MAX_FIELD_CHARS = 1_000_000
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


def parallel_examples(files: Sequence[tuple[object, list[str]]], drops: Drops) -> Iterator[Example]:
    """Line i of the first (name, lines) with line i of each other one."""
    filled = max(
        next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0) for _, lines in files
    )
    if any(len(lines) < filled for _, lines in files):
        counts = ", ".join(f"{name} has {len(lines):,}" for name, lines in files)
        raise UserError(f"parallel files need the same number of lines, but {counts}")
    for index in range(filled):
        source, *targets = [sentence(lines[index], name, index + 1) for name, lines in files]
        references = tuple(filter(None, targets))
        if source and references:
            yield Example(source, references)
        else:
            reason = "empty sentence" if source or references else "blank row"
            drops.add(reason, f"{files[0][0]}, line {index + 1}")
