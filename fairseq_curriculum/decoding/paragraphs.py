"""The parts of a line: its indent and leading marks, and its sentences."""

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
_Number = TypeVar("_Number", int, float)


def leading_marks(line: str) -> str:
    """The indent, and the marks of a heading, a list or a quotation, if text follows them."""
    return found[0] if (found := _MARKS.match(line)) else ""


def split_sentences(text: str, language: str) -> list[str]:
    """Each with the space after it. They are slices of `text`, so joined they give it back."""
    found = sentencex.get_sentence_boundaries(primary_language(language), text)
    cuts = sorted({sentence["start_index"] for sentence in found[1:]})
    # An ASCII mark with no space after it is inside something, such as an address.
    cuts = [cut for cut in cuts if text[cut - 1].isspace() or not text[cut - 1].isascii()]
    return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]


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
