"""Which columns of a table hold the source, the target and the label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_curriculum.storage.lines import UTF8

USUAL_NAMES = [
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


def plain_name(name: str) -> str:
    """`Sentence 1`, `sentence_1` and `SENTENCE1` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user said about the files; None is left to be found out.

    A column is a name or a number from 1. `where` is a (column, value) that kept rows must have.
    `more_targets` are the columns of further references. With `cell_lists`, a target that is
    written as a list of quoted sentences is those sentences.
    """

    format: str | None = None
    encoding: str = UTF8
    delimiter: str | None = None
    quoting: str | None = None
    header: bool | None = None
    source_column: str | None = None
    target_column: str | None = None
    where: tuple[str, str] | None = None
    blank_lines: str | None = None
    more_targets: Sequence[str] = ()
    cell_lists: bool = True

    @property
    def columns(self) -> list[str]:
        given = [
            self.source_column,
            self.target_column,
            *self.more_targets,
            self.where and self.where[0],
        ]
        return [column for column in given if column]

    @property
    def names(self) -> list[str]:
        """The columns that were given by name."""
        return [column for column in self.columns if not column.isdecimal()]

    def is_header(self, cells: Sequence[str]) -> bool:
        plain = {plain_name(cell) for cell in cells if len(cell) < 100}
        if self.source_column in self.names or self.target_column in self.names:
            return any(plain_name(name) in plain for name in self.names) and len(cells) > 1
        return any(plain.issuperset(pair) for pair in USUAL_NAMES)

    def find_columns(self, names: Sequence[str]) -> list[int]:
        """The source's, the targets' and any `where` column's index; a ValueError says why not."""
        plain = [plain_name(name) for name in names]
        wanted = [self.source_column, self.target_column]
        if None in wanted:
            usual = [pair for pair in USUAL_NAMES if set(pair) <= set(plain)]
            if not usual and len(names) != 2:
                raise ValueError(
                    "choose with --source-column and --target-column, which may be repeated"
                )
            default = usual[0] if usual else ["1", "2"]
            if given := wanted[0] or wanted[1]:
                others = [d for d in default if _index(d, names) != _index(given, names)]
                default = [others[0], others[-1]]
            wanted = [column or fallback for column, fallback in zip(wanted, default, strict=True)]
        columns = [
            _index(c, names)
            for c in [*wanted, *self.more_targets, self.where and self.where[0]]
            if c
        ]
        texts = columns[: 2 + len(self.more_targets)]
        if len(set(texts)) < len(texts):
            raise ValueError("--source-column and --target-column name the same one twice")
        return columns


def _index(column: str, names: Sequence[str]) -> int:
    if column.isdecimal():
        if not 1 <= int(column) <= len(names):
            raise ValueError(f"there is no column {column}; they are counted from 1")
        return int(column) - 1
    found = [i for i, name in enumerate(names) if name == column] or [
        i for i, name in enumerate(names) if plain_name(name) == plain_name(column)
    ]
    if not found:
        raise ValueError(f"none is named {column}; see --source-column and --target-column")
    if len(found) > 1:
        raise ValueError(
            f"several are named {column}; give --source-column and --target-column numbers"
        )
    return found[0]
