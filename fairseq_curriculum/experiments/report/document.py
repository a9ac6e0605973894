"""A report as plain blocks, rendered as HTML, Markdown and LaTeX. All text in them is escaped."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2

from fairseq_curriculum.evaluation.markup import escape, table
from fairseq_curriculum.text.cleaning import printable
from fairseq_curriculum.text.edits import Edit


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 3


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Verdict:
    sentences: Sequence[str]
    question: str = ""


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many columns hold text; the rest hold numbers."""

    @property
    def for_papers(self) -> bool:
        """Long text would run off a page."""
        return self.labels == 1


@dataclass(frozen=True)
class Picture:
    path: str
    """Where the Markdown finds it, from the experiment's folder."""
    png: bytes
    description: str
    pdf: bytes = b""


@dataclass(frozen=True)
class Code:
    summary: str
    text: str
    folded: bool = True


@dataclass(frozen=True)
class Marked:
    caption: str
    rewrites: Mapping[str, Sequence[Edit]]
    """Of one source, by name."""


Block = Heading | Text | Verdict | Table | Picture | Code


def to_html(title: str, blocks: Sequence[Block | Marked]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["printable"] = printable
    named = [(type(block).__name__, block) for block in blocks]
    return environment.get_template("report.html.jinja").render(title=title, blocks=named) + "\n"


def to_markdown(title: str, blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_markdown, [Heading(title, 1), *blocks])) + "\n"


def to_latex(blocks: Sequence[Block]) -> str:
    """The tables alone, each with the headings above it as its caption. They need no package."""
    tables, section, caption = [], "", ""
    for block in blocks:
        if isinstance(block, Heading):
            caption = escape(block.text, "latex")
            if block.level == 2:
                section = caption
            elif section:
                caption = f"{section}: {caption}"
        elif isinstance(block, Table) and block.for_papers:
            body = table(block.head, block.rows, "latex", labels=block.labels)
            lines = [r"\begin{table*}", r"\centering\small", body, rf"\caption{{{caption}}}"]
            tables.append("\n".join([*lines, r"\end{table*}", ""]))
    return "\n".join(tables)


def _markdown(block: Block) -> str:
    def text(words: str) -> str:
        return escape(words, "markdown")

    match block:
        case Heading():
            return f"{'#' * block.level} {text(block.text)}"
        case Text():
            return text(block.text)
        case Verdict():
            first, *rest = map(text, block.sentences)
            return " ".join([text(block.question), f"**{first}**", *rest]).lstrip()
        case Table():
            return table(block.head, block.rows, "markdown", labels=block.labels)
        case Picture():
            return f"![{text(block.description)}]({block.path})"
        case Code():
            fence = "`" + max(["``", *re.findall("`+", block.text)], key=len)
            return f"{text(block.summary)}:\n\n{fence}\n{block.text}\n{fence}"
