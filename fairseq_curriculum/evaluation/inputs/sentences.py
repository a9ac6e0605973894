"""A split's sources and references, from files or lists, kept in step line by line."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.symbols import without_tag

FilePath = str | os.PathLike[str]
Text = FilePath | Sequence[str]
"""A file with one sentence a line, or the sentences themselves. A lone string is a path."""

# Aligning two sentences takes time in the product of their lengths.
LONGEST_SENTENCE = 10_000


@dataclass(frozen=True)
class Lines:
    name: str
    """The path, or what the list stands for."""
    lines: list[str]

    @classmethod
    def read(cls, text: Text, role: str) -> "Lines":
        if not isinstance(text, str | os.PathLike):
            lines = list(text)
            if not all(isinstance(line, str) for line in lines):
                raise TypeError(f"{role} must be a path or a list of sentences")
            return cls(role, [line.strip() for line in lines])
        try:
            # Files joined with `cat` keep their byte order marks.
            lines = [line.removeprefix("\ufeff").strip() for line in read_lines(Path(text))]
        except OSError as error:
            raise UserError(f"cannot read {role}, {text}: {error.strerror}") from error
        return cls(str(text), lines)

    @property
    def filled(self) -> int:
        """The number of lines, less the blank ones at the end."""
        return next((n for n in range(len(self.lines), 0, -1) if self.lines[n - 1]), 0)

    def fitted(self, count: int, source: str) -> "Lines":
        """Exactly `count` sentences. Only blank lines past the last are forgiven."""
        if not self.filled <= count <= len(self.lines):
            raise UserError(
                f"{self.name} has {len(self.lines):,} lines but {source} has {count:,}; they must "
                "match line by line, with an empty line for a missing output or reference"
            )
        for number, line in enumerate(self.lines, start=1):
            if len(line) > LONGEST_SENTENCE:
                raise UserError(
                    f"{self.name}, line {number}: {len(line):,} characters are past the limit of "
                    f"{LONGEST_SENTENCE:,}; give one sentence a line"
                )
            if "\0" in line:
                raise UserError(f"{self.name}, line {number} holds a NUL; give UTF-8 text")
        return replace(self, lines=self.lines[:count])


@dataclass(frozen=True)
class Split:
    name: str
    source: Lines
    references: list[Lines]

    @classmethod
    def read(cls, name: str, source: Text, references: Sequence[Text]) -> "Split":
        sources = Lines.read(source, "the source")
        columns = [Lines.read(text, f"reference {n}") for n, text in enumerate(references, 1)]
        if not sources.filled:
            raise UserError(f"{sources.name} holds no sentences")
        count = min(len(sources.lines), max(side.filled for side in [sources, *columns]))
        sources = sources.fitted(count, sources.name)
        split = cls(
            name,
            replace(sources, lines=list(map(without_tag, sources.lines))),
            [column.fitted(count, sources.name) for column in columns],
        )
        for number, group in enumerate(split.groups, start=1):
            if not group:
                raise UserError(
                    f"line {number} is empty in {', '.join(column.name for column in columns)}; "
                    "give that sentence a reference, or remove the line from every file"
                )
        return split

    def __len__(self) -> int:
        return len(self.source.lines)

    @property
    def groups(self) -> list[list[str]]:
        """Each sentence's references. An empty line is one reference fewer, not a short one."""
        rows = zip(*(column.lines for column in self.references), strict=True)
        return [[line for line in row if line] for row in rows]
