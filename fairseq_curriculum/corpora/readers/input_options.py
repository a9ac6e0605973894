"""The options that say how a corpus's files are laid out."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from fairseq_curriculum.corpora.readers.labels import Condition, condition
from fairseq_curriculum.options import Options, option, switch
from fairseq_curriculum.storage.lines import UTF8
from fairseq_curriculum.tables.delimited import DELIMITERS
from fairseq_curriculum.tables.table import Layout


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


_option = partial(option, group="input")
_column = partial(_option, read=str, metavar="C")


@dataclass(frozen=True, kw_only=True)
class InputOptions(Options):
    """None is left to be found out."""

    encoding: str = _option(UTF8, "of the files, such as cp1252", read=_encoding)
    format: str | None = _option(None, "default: as it looks", choices=("table", "json"))
    delimiter: str | None = _option(None, f"{', '.join(DELIMITERS)}, or any", read=_delimiter)
    quoting: str | None = _option(None, "none: quotation marks are text", choices=("csv", "none"))
    sheet: str | None = _option(None, "of a workbook that has several", metavar="NAME")
    header: bool | None = _option(None, "whether a row names the columns", read=switch)
    source_column: str | None = _column(None, "a name, or a number from 1")
    target_column: Sequence[str] = _column((), "likewise; repeat it for several")
    cell_lists: bool = _option(True, "take a target such as ['One.', 'Two.'] for several")
    join_words: bool | None = _option(
        None, "whether rows or lists of single words make sentences", read=switch
    )
    where: Sequence[Condition] = _option(
        (), "keep only these rows: label=1, 'score>=4'", read=condition, metavar="C=VALUE"
    )
    style_column: str | None = _column(None, "names each row's task or style")
    difficulty_column: str | None = _column(None, "your own scores for a curriculum; high is hard")
    ignore_column: Sequence[str] = _column((), "has recurring values that do not matter")
    skip_bad_rows: bool = _option(False, "drop and count rows with a wrong number of fields")
    blank_lines: str | None = _option(
        None, "in parallel files: spacing to skip, or empty sentences", choices=("skip", "empty")
    )

    @property
    def columns(self) -> list[str]:
        tested = (condition.column for condition in self.where)
        given = [self.source_column, *self.target_column, *tested, self.style_column]
        given.append(self.difficulty_column)
        return [column for column in given if column]

    @property
    def layout(self) -> Layout:
        return Layout(
            format=self.format,
            delimiter=self.delimiter,
            quoting=self.quoting,
            sheet=self.sheet,
            header=self.header,
            names=[column for column in self.columns if not column.isdecimal()],
            width=max((int(column) for column in self.columns if column.isdecimal()), default=0),
        )
