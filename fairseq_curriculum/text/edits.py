"""The edits that turn one sentence into another, word by word."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import editdistance
import regex

from fairseq_curriculum.text.scripts import UNSPACED

_WORD = regex.compile(rf"\s*+(?:[\w--{UNSPACED.pattern}]++|\X)", regex.V1)
_AT_ONCE = 200  # words
_SAMPLE, _LONGEST = 1000, 300
_FEW_CHARACTERS, _WORDS_FOR_EACH = 0.12, 3


class Edit(NamedTuple):
    """A stretch of the first sentence, and what the second has in its place."""

    before: str
    after: str
    changed: bool


def spaced_words(text: str) -> list[str]:
    """Words and punctuation marks, each with the space before it.

    In a script without spaces, each character is a word.
    """
    return list(_WORD.findall(text))


def edits(source: str, output: str) -> list[Edit]:
    """Their `before` add up to `source`, and their `after` to `output`, but for a closing space."""
    old, new = spaced_words(source), spaced_words(output)
    codes = _opcodes(list(map(str.lstrip, old)), list(map(str.lstrip, new)))
    return [
        Edit("".join(old[i:j]), "".join(new[k:m]), kind != "equal") for kind, i, j, k, m in codes
    ]


def _opcodes(old: list[str], new: list[str]) -> Iterator[tuple[str, int, int, int, int]]:
    """As difflib's. Its time can grow with the cube of the length, so it sees a part at a time."""
    if old and old == new:
        yield "equal", 0, len(old), 0, len(new)
        return
    a = b = 0
    while a < len(old) or b < len(new):
        parts = old[a : a + _AT_ONCE], new[b : b + _AT_ONCE]
        codes = SequenceMatcher(None, *parts, False).get_opcodes()
        kind, i, _, k, _ = codes[-1]
        is_cut = a + _AT_ONCE < len(old) or b + _AT_ONCE < len(new)
        if is_cut and kind != "equal" and max(i, k) > _AT_ONCE // 2:
            codes.pop()  # those words may have their match in the next part
        yield from ((kind, a + i, a + j, b + k, b + m) for kind, i, j, k, m in codes)
        a, b = a + codes[-1][2], b + codes[-1][4]


def changes(source: str, output: str) -> Iterator[tuple[str, str]]:
    """The two sides of each edit, or of each of its words if both have as many."""
    for before, after, _ in (edit for edit in edits(source, output) if edit.changed):
        old, new = spaced_words(before), spaced_words(after)
        pairs = zip(old, new, strict=True) if len(old) == len(new) else [(before, after)]
        yield from ((one.strip(), other.strip()) for one, other in pairs)


def only_respell(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether the targets change few characters of their sources, but those in many words."""
    sample = [(s[:_LONGEST], t[:_LONGEST]) for s, t in pairs[:: 1 + len(pairs) // _SAMPLE]]

    def changed(sides: Sequence[tuple[Sequence[str], Sequence[str]]]) -> float:
        distance: int = sum(editdistance.eval(*pair) for pair in sides)
        return distance / max(1, sum(max(map(len, pair)) for pair in sides))

    characters = changed(sample)
    words = changed([(source.split(), target.split()) for source, target in sample])
    return characters < _FEW_CHARACTERS and words > _WORDS_FOR_EACH * characters
