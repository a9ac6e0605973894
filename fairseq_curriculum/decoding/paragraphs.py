"""The parts of a line: its indent, its marks of Markdown, and its sentences."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

import sentencex

from fairseq_curriculum.decoding.folder import UsualSource
from fairseq_curriculum.text.languages import primary_language

UNRECORDED = UsualSource(characters=120, sentences=1)
"""For a folder that does not say how long its training sources were."""
_MARKS = re.compile(r"\s*+(?:>\s*+|(?:[-*+•◦–]|#{1,6}|\d{1,3}[.)]|\[[ xX]\])\s++)*+(?=\S)")
_FENCE = re.compile(r"(`{3,}+)[^`]*+|(~{3,}+)[^~]*+")
_BARS = re.compile(r"((?<!\s)\s*+(?<!\\)\|[\s|]*+)")
_Number = TypeVar("_Number", int, float)


def leading_marks(line: str) -> str:
    """The indent, and the marks of a heading, a list or a quotation, if text follows them."""
    return found[0] if (found := _MARKS.match(line)) else ""


def line_break(line: str) -> str:
    """The two spaces or the backslash at its end, if text comes before them."""
    text = line.removesuffix("\\").rstrip()
    return line[len(text) :] if text and line.endswith(("  ", "\\")) else ""


def cells(line: str) -> list[str]:
    """A table's row as its cells and the bars between them in turn. Another line is one cell."""
    return _BARS.split(line) if line.startswith("|") and line.count("|") > 1 else [line]


class Fences:
    """Follows a text's fenced code blocks from line to line."""

    def __init__(self) -> None:
        self.open_since: int | None = None
        self._fence = self._marks = ""

    def hold(self, number: int, line: str) -> bool:
        """Whether the next line is a fence, or within a block."""
        if self.open_since is None:
            self._marks = leading_marks(line)
            if found := _FENCE.fullmatch(line, len(self._marks)):
                self.open_since, self._fence = number, found[1] or found[2]
            return bool(found)
        marks, fence, rest = line.partition(self._fence)
        is_level = len(marks) < len(self._marks) + 4 and marks.count(">") == self._marks.count(">")
        if fence and is_level and not (marks.strip("> \t") or rest.rstrip().strip(fence)):
            self.open_since = None
        return True


def split_sentences(text: str, language: str) -> list[str]:
    """Each with the space after it. They are slices of `text`, so joined they give it back."""
    found = sentencex.get_sentence_boundaries(primary_language(language), text)
    cuts = sorted({sentence["start_index"] for sentence in found[1:]})
    # An ASCII mark with no space after it is inside something, such as an address.
    cuts = [cut for cut in cuts if text[cut - 1].isspace() or not text[cut - 1].isascii()]
    return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]


def with_their_symbols(sentences: Sequence[str]) -> list[str]:
    """A part with no letter or digit, such as a last emoji, joins the sentence before it."""
    joined = list(sentences[:1])
    for part in sentences[1:]:
        joined.append(part if any(map(str.isalnum, part)) else joined.pop() + part)
    return joined


def usual_source(sources: Iterable[str], language: str) -> UsualSource:
    """The lengths that 99% of the sources do not exceed: one stray paragraph teaches nothing."""
    characters, sentences = [], []
    for source in sources:
        characters.append(len(source))
        sentences.append(len(split_sentences(source, language)))
    return UsualSource(
        characters=quantile(characters, 0.99),
        sentences=quantile(sentences, 0.99),
        common_sentences=quantile(sentences, 0.75),
    )


def quantile(values: list[_Number], share: float) -> _Number:
    return sorted(values)[math.ceil(share * len(values)) - 1] if values else 0


def is_longer(sentences: Sequence[str], usual: UsualSource, *, rewriting: bool) -> bool:
    """A model that seldom saw two sentences makes one of them, which only a rewrite may do."""
    most = usual["sentences"] if rewriting else usual.get("common_sentences", 1)
    return len(sentences) > most or sum(map(len, sentences)) > usual["characters"]
