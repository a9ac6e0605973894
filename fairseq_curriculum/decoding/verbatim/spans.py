"""Finding addresses, codes, numbers and emoji, and cutting a sentence into units around them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import regex

from fairseq_curriculum.text.scripts import UNSPACED

Kind = Literal["word", "number", "symbol"]
"""The part that a span plays in its sentence. An address is a word, and an emoji a symbol."""
Fate = Literal["kept", "changed", "dropped"]

_LETTER = rf"[\w--{UNSPACED.pattern}--[\u200d\ufe0f\u20e3]]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_PATH = rf"[^\s<>\"“”«»\u3000-\u303f\uff00-\uff65{_PICTURE}]"
# Any two small letters may be a country's. A longer ending may be a word, as in "this.that".
_DOMAINS = "com|org|net|edu|gov|info|biz|dev|app|xyz|tech|site|online|shop|blog|(?-i:[a-z]{2})"
_NAME = rf"[{_LETTER}\-]++"
_SPAN = rf"""(?<symbol>(?:(?={_PICTURE}|[\d\#*]\ufe0f?\u20e3)\X)+)
    | (?<![{_LETTER}+%\-]|{_LETTER}\.)(?<address>
        (?:[a-z][a-z\d+]*+://|www\.){_PATH}++
        | (?:mailto:)?[{_LETTER}+%\-]++(?:[.'][{_LETTER}+%\-]++)*+@{_NAME}(?:\.{_NAME})++
            (?:\?\w++={_PATH}++)?
        | (?:{_NAME}\.)+(?:(?:{_DOMAINS})(?!{_LETTER})|[a-z]{{2,}}(?=/\w))
            (?::\d+)?(?:/{_PATH}*+)?
        | @{_LETTER}{{2,}})
    | (?<!{_LETTER})(?<code>
        (?=[a-z\d]{{5}})[a-z]*+\d++[a-z]++\d{_LETTER}*+ | \{{++\w++\}}++
        | `[^`]{{1,200}}+` | \[[^\]]{{1,200}}+\]\([^\s)]{{1,2000}}+\)
        | (?<stress>\*\*?+|__?+)[^\s*_][^*_]{{0,80}}+(?<!\s)\g<stress>(?!{_LETTER}))
    | (?<number>(?:(?<!\S)[\-+−])?\p{{Sc}}?\d++(?:[.,:/\-]\d++)*+
        (?:[%\p{{Sc}}]|(?:st|nd|rd|th)(?!{_LETTER}))?)"""
# Only markup holds spaces. Every other span holds one of these, and most sentences hold none.
_BEGINS_MARKUP, _UNBROKEN = re.compile(r"[`\[*_]"), re.compile("[^ ]+")
_MAY_HOLD_SPAN = re.compile(r"[\d@{©®]|\.[^\s.]|://|[wW]{3}\.|[^\x00-\u0600\u2010-\u2027]")
WORD = regex.compile(rf"{_LETTER}+", regex.V1)
_UNIT = regex.compile(rf"{_LETTER}+|\X", regex.V1)
_WORD_AROUND = regex.compile(rf"(?<=({_LETTER}*))({_LETTER}*)", regex.V1)
# A lone digit within a word may stand for its sound, as in "2nite" and "gr8", but not in "2pm".
_SOUNDED = regex.compile(r"(?!\d(?:[ap]m|[kmgt][gmb]?|[xsh])$)(?=..)[A-Z]?[a-z]*[1248][a-z]*")
_NUMBER_EDGES = regex.compile(r"(?<!\d[.,]?|(?<!\S)[\-−])"), regex.compile(r"(?![.,]?\d)")
_ADDRESS_EDGES = [regex.compile(e, regex.V1) for e in (rf"(?<!{_LETTER})", rf"(?!/?{_LETTER})")]
_OPENING = {")": "(", "]": "[", "}": "{"}


class Span(NamedTuple):
    start: int
    stop: int
    kind: Kind


@dataclass(frozen=True)
class Unit:
    """A span, or else a word or a punctuation mark. `space` is what stands before it."""

    space: str
    text: str
    kind: Kind | None = None
    shown: str = ""
    """What the model sees of a source's unit: nothing for one that is left out."""
    optional: bool = False
    """Whether the training targets often drop such a span."""

    @property
    def is_word(self) -> bool:
        return any(map(str.isalnum, self.text))


@cache  # when it is first needed, as it takes long
def _span_pattern() -> "regex.Pattern[str]":
    return regex.compile(_SPAN, regex.V1 | regex.VERBOSE | regex.IGNORECASE)


def _matches(text: str) -> Iterator["regex.Match[str]"]:
    """The pattern is slow, so it is tried only where it may match."""
    if _BEGINS_MARKUP.search(text):
        yield from _span_pattern().finditer(text)
    elif _MAY_HOLD_SPAN.search(text):
        for run in _UNBROKEN.finditer(text):
            if _MAY_HOLD_SPAN.search(run[0]):
                yield from _span_pattern().finditer(text, *run.span())


def find_spans(text: str) -> Iterator[Span]:
    for match in _matches(text):
        start, stop = match.span()
        if match["symbol"]:
            yield Span(start, stop, "symbol")
        elif match["code"]:
            yield Span(start, stop, "word")
        elif match["address"]:
            yield Span(start, start + len(_without_closing_marks(match[0])), "word")
        elif stop - start > 1 or not _is_sounded(text, start):
            yield Span(start, stop, "number")


def _is_sounded(text: str, digit: int) -> bool:
    return bool(_SOUNDED.fullmatch("".join(_WORD_AROUND.match(text, digit).groups())))


def _without_closing_marks(address: str) -> str:
    """The sentence's punctuation is no part of it, but a bracket that it opened itself is."""
    while True:
        address = address.rstrip(".,;:!?'’…")
        opening = _OPENING.get(address[-1])
        if not opening or address.count(opening) >= address.count(address[-1]):
            return address
        address = address[:-1]


def units_of(text: str, spans: Iterable[Span]) -> list[Unit]:
    """`text` is clean, and `spans` are in order."""
    units, done = [], 0

    def add(start: int, stop: int, kind: Kind | None = None) -> None:
        units.append(Unit(" " if text[start - 1 : start] == " " else "", text[start:stop], kind))

    for start, stop, kind in [*spans, Span(len(text), len(text), "word")]:
        for match in _UNIT.finditer(text, done, start):
            if word := match[0].lstrip():
                add(match.end() - len(word), match.end())
        if start < stop:
            add(start, stop, kind)
        done = stop
    return units


def joined(units: Iterable[Unit]) -> str:
    return "".join(unit.space + unit.text for unit in units).lstrip()


def times_held(text: str, span: str, kind: Kind | None) -> int:
    """Of the span whole: 15, 5.2 and -5 do not hold 5, but 5kg does. Nor does a/b hold a."""
    if kind != "number" and not any(mark in span for mark in ".@"):
        return text.count(span)
    before, after = _NUMBER_EDGES if kind == "number" else _ADDRESS_EDGES
    count, at = 0, -1
    while (at := text.find(span, at + 1)) >= 0:
        count += bool(before.match(text, at) and after.match(text, at + len(span)))
    return count
