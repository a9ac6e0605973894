"""Comparing sentences by their words. Raw and tokenised text give the same answers."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate

import editdistance

from fairseq_curriculum.text.languages import is_english
from fairseq_curriculum.text.scripts import UNSPACED

_NEGATING = (
    "no not never none nothing nobody noone nowhere neither nor without cannot aint arent cant "
    "couldnt didnt doesnt dont hadnt hasnt havent isnt mightnt mustnt neednt shant shouldnt wasnt "
    "werent wont wouldnt nt"
)
_NEGATIONS = frozenset(_NEGATING.split())
_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety "
    "hundred"
)
NUMBERS = dict(zip(_CARDINALS.split(), map(str, [*range(20), *range(20, 101, 10)]), strict=True))
"""The digits of each English number word."""
# These can stand for a number, but too often do not for their loss to count.
_LOOSE_NUMBERS = {"one": "1", "first": "1", "second": "2", "third": "3"}
_DIGITS = re.compile(r"\d+(?:,\d{2,3}(?!\d))*(?:\.\d+)*")
_SPACES = re.compile(" +")
_APOSTROPHES = "'’"


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"


class _Table(dict[int, str]):
    """For `str.translate`: folds case, and rewrites each punctuation mark or symbol.

    Where a script has no spaces, each character is set apart as a word.
    """

    def __init__(self, rewrite: Callable[[str], str]) -> None:
        self._rewrite = rewrite

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if _is_mark(character):
            self[code] = self._rewrite(character)
        else:
            self[code] = f" {character} " if UNSPACED.match(character) else character.casefold()
        return self[code]


_MARKS_APART = _Table(lambda mark: " ' " if mark in _APOSTROPHES else f" {mark} ")
_NO_MARKS = _Table(lambda mark: "" if mark in _APOSTROPHES else " ")


def spaced(text: str) -> str:
    """Case-folded, with one space at each word boundary that is inside it."""
    return _SPACES.sub(" ", text.translate(_MARKS_APART))


def delimited(text: str) -> str:
    """A form in which `in` finds whole words: " don ' t " for "Don't"."""
    return spaced(f" {text} ")


def without_outer_marks(text: str) -> str:
    return text.strip("".join(filter(_is_mark, text)))


def span_of(phrase: str, words: Sequence[str]) -> tuple[int, int]:
    """The shortest slice of `words` that holds `phrase`, which is `delimited` and must be there."""
    forms = [delimited(word)[:-1] for word in words]
    starts = list(accumulate(map(len, forms), initial=0))
    spans = [
        (bisect_right(starts, at.start()) - 1, bisect_left(starts, at.start() + len(phrase) - 1))
        for at in re.finditer(f"(?={re.escape(phrase)})", f"{''.join(forms)} ")
    ]
    return min(spans, key=lambda span: starts[span[1]] - starts[span[0]])


def words_of(text: str, *, tokenised: bool = True) -> list[str]:
    """Case-folded and without punctuation: ["i", "dont"] for "I don't." and for "I don 't ."."""
    if tokenised:  # in raw text, such an apostrophe begins a word
        text = text.replace(" '", "'")
    return text.translate(_NO_MARKS).split()


class Wording:
    """What a paraphrase should change, and what it should not lose."""

    def __init__(self, text: str, language: str = "en", *, tokenised: bool = True) -> None:
        self.text, self._english = text, is_english(language)
        self.words = words_of(text, tokenised=tokenised)
        self.letters = "".join(self.words)

    @cached_property
    def negations(self) -> int:
        return sum(word in _NEGATIONS for word in self.words) if self._english else 0

    @cached_property
    def numbers(self) -> set[str]:
        """1,000 equals 1000, and in English 5 equals five."""
        numbers = {digits.replace(",", "") for digits in _DIGITS.findall(self.text)}
        if self._english:
            numbers.update(NUMBERS[w] for w in self.words if w in NUMBERS and w != "one")
        return numbers

    def loses_number_of(self, source: "Wording") -> bool:
        if not source.numbers:
            return False
        return bool(source.numbers - self.numbers - {_LOOSE_NUMBERS.get(w) for w in self.words})

    def only_drops_words_of(self, source: "Wording") -> bool:
        remaining = iter(source.words)
        return len(self.words) < len(source.words) and all(w in remaining for w in self.words)


def change(source: Sequence[str], candidate: Sequence[str]) -> float:
    """The edit distance between two word lists over the longer one's length, from 0 to 1."""
    return int(editdistance.eval(source, candidate)) / max(len(source), len(candidate), 1)
