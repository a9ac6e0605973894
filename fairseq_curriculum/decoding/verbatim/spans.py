"""Finding addresses, codes, numbers and emoji, and cutting a sentence into units around them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import regex

from fairseq_curriculum.text.scripts import UNSPACED

Kind = Literal["word", "number", "symbol"]
"""The part that a span plays in its sentence. An address is a word, and an emoji a symbol."""

_LETTER = rf"[\w--{UNSPACED.pattern}--[\u200d\ufe0f\u20e3]]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_PATH = rf"[^\s<>\"“”«»\u3000-\u303f\uff00-\uff65{_PICTURE}]"
_DOMAINS = "com|org|net|edu|gov|info|io|dev|app|ai|co|eu|uk|de|fr|ru|cn|jp|ca|au|nl|ch|br"
_NAME = rf"[{_LETTER}\-]++"
_SPAN = regex.compile(
    rf"""(?<symbol>(?:(?={_PICTURE}|[\d\#*]\ufe0f?\u20e3)\X)+)
    | (?<![{_LETTER}+%\-]|{_LETTER}\.)(?<address>
        (?:[a-z][a-z\d+]*+://|www\.){_PATH}++
        | (?:mailto:)?[{_LETTER}+%\-]++(?:[.'][{_LETTER}+%\-]++)*+@{_NAME}(?:\.{_NAME})++
        | (?:{_NAME}\.)+(?:(?:{_DOMAINS})(?!{_LETTER})|[a-z]{{2,}}(?=/\w))
            (?::\d+)?(?:/{_PATH}*+)?
        | @{_LETTER}{{2,}})
    | (?<!{_LETTER})(?<code>
        (?=[a-z\d]{{5}})[a-z]*+\d++[a-z]++\d{_LETTER}*+ | \{{++\w++\}}++)
    | (?<number>(?:(?<!\S)[\-+−])?\p{{Sc}}?\d++(?:[.,:/\-]\d++)*+[%\p{{Sc}}]?)""",
    regex.V1 | regex.VERBOSE | regex.IGNORECASE,
)
_UNIT = regex.compile(rf"{_LETTER}+|\X", regex.V1)
_IS_LETTER = regex.compile(_LETTER, regex.V1).match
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

    @property
    def is_word(self) -> bool:
        return any(map(str.isalnum, self.text))


def find_spans(text: str) -> Iterator[Span]:
    for match in _SPAN.finditer(text):
        start, stop = match.span()
        if match["symbol"]:
            yield Span(start, stop, "symbol")
        elif match["code"]:
            yield Span(start, stop, "word")
        elif match["address"]:
            yield Span(start, start + len(_without_closing_marks(match[0])), "word")
        # A lone digit within a word is spelling, as in "2nite" and "gr8".
        elif stop - start > 1 or not (_IS_LETTER(text, stop) or _IS_LETTER(text[:start][-1:])):
            yield Span(start, stop, "number")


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
        units.append(Unit(" " * (text[start - 1 : start] == " "), text[start:stop], kind))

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


def holds(text: str, span: Unit) -> bool:
    """Whether `text` has the span whole: 15 and 5.2 do not hold 5, but 5kg does."""
    if span.kind != "number":
        return span.text in text
    return bool(regex.search(rf"(?<!\d[.,]?){regex.escape(span.text)}(?![.,]?\d)", text))
