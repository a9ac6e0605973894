"""Tables and paragraphs for a terminal, Markdown and LaTeX, in which users' names stay text."""

import re
import textwrap
from collections.abc import Sequence

from fairseq_curriculum.text.cleaning import printable

Rows = Sequence[Sequence[str]]

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.")
_MARKDOWN_BLOCK = re.compile(r"^(\d*)([-+.)=])(?= |$)")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the \\ that ends a row, a bracket or a star would be read as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def escape(text: str, format: str) -> str:
    text = printable(text)
    if format == "markdown":
        return _MARKDOWN_BLOCK.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", text))
    if format == "latex":
        return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))
    return text


def paragraph(text: str, format: str) -> str:
    text = escape(text, format)
    if format != "table":
        return text
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def table(head: Sequence[str], rows: Rows, format: str, *, labels: int = 1) -> str:
    """The first `labels` columns are set to the left, and the numbers to the right."""
    from tabulate import tabulate  # JSON does without

    head, *rows = [[escape(cell, format) for cell in row] for row in [head, *rows]]
    align = ["left"] * labels + ["right"] * (len(head) - labels)
    style = {"table": "simple", "markdown": "pipe", "latex": "latex_raw"}[format]
    return str(tabulate(rows, head, style, disable_numparse=True, colalign=align))
