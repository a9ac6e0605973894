"""The sources and references that outputs are scored against."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.sentences import Lines, Text
from fairseq_curriculum.text.symbols import without_tag


@dataclass(frozen=True)
class Split:
    name: str
    source: Lines
    references: list[Lines]

    @classmethod
    def read(cls, name: str, source: Text, references: Sequence[Text]) -> "Split":
        if isinstance(references, str | os.PathLike):
            references = [references]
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
