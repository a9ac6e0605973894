"""Which columns of a table hold the source, the target and the label."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from fairseq_curriculum.corpora.readers.delimited import DELIMITERS, QUOTINGS
from fairseq_curriculum.corpora.readers.parallel import BLANK_LINES
from fairseq_curriculum.options import Options, option, switch
from fairseq_curriculum.storage.lines import UTF8

FORMATS = ("table", "json")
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


def _encoding(name: object) -> str:
    try:
        "".encode(str(name))
        return UTF8 if codecs.lookup(str(name)).name == "utf-8" else str(name)
    except LookupError as error:
        raise ValueError("give a text encoding such as cp1252") from error


def _delimiter(text: object) -> str:
    delimiter = (DELIMITERS | {"\\t": "\t"}).get(str(text), str(text))
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"give one character, or {', '.join(DELIMITERS)}")
    return delimiter


def _condition(text: object) -> tuple[str, str]:
    column, equals, value = str(text).partition("=")
    if not column or not equals:
        raise ValueError("write it as COLUMN=VALUE, such as label=1")
    return column, value


_option = partial(option, group="input")
_column = partial(_option, read=str, metavar="C")


@dataclass(frozen=True, kw_only=True)
class Layout(Options):
    """What the user said about the files; None is left to be found out."""

    encoding: str = _option(UTF8, "of the files, such as cp1252", read=_encoding)
    format: str | None = _option(None, "default: by its name and beginning", choices=FORMATS)
    delimiter: str | None = _option(None, f"{', '.join(DELIMITERS)}, or any", read=_delimiter)
    quoting: str | None = _option(None, "none: quotation marks are text", choices=QUOTINGS)
    header: bool | None = _option(None, "whether a row names the columns", read=switch)
    source_column: str | None = _column(None, "a name, or a number from 1")
    target_column: Sequence[str] = _column((), "likewise; repeat it for several")
    cell_lists: bool = _option(True, "take a target such as ['One.', 'Two.'] for several")
    where: tuple[str, str] | None = _option(
        None, "keep only these rows: label=1", read=_condition, metavar="C=VALUE"
    )
    blank_lines: str | None = _option(
        None, "in parallel files: spacing to skip, or empty sentences", choices=BLANK_LINES
    )

    @property
    def first_target(self) -> str | None:
        return next(iter(self.target_column), None)

    @property
    def more_targets(self) -> Sequence[str]:
        return self.target_column[1:]

    @property
    def columns(self) -> list[str]:
        given = [
            self.source_column,
            *self.target_column,
            self.where and self.where[0],
        ]
        return [column for column in given if column]

    @property
    def names(self) -> list[str]:
        """The columns that were given by name."""
        return [column for column in self.columns if not column.isdecimal()]

    def is_header(self, cells: Sequence[str]) -> bool:
        plain = {plain_name(cell) for cell in cells if len(cell) < 100}
        if self.source_column in self.names or self.first_target in self.names:
            return any(plain_name(name) in plain for name in self.names) and len(cells) > 1
        return any(plain.issuperset(pair) for pair in USUAL_NAMES)

    def find_columns(self, names: Sequence[str]) -> list[int]:
        """The source's, the targets' and any `where` column's index; a ValueError says why not."""
        plain = [plain_name(name) for name in names]
        wanted = [self.source_column, self.first_target]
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
