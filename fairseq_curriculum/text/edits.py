"""The edits that turn one sentence into another, word by word."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import editdistance
import regex

from fairseq_curriculum.text.scripts import UNSPACED

_WORD = regex.compile(rf"\s*+(?:[\w--{UNSPACED.pattern}]++|\X)", regex.V1)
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
    matcher = SequenceMatcher(None, list(map(str.lstrip, old)), list(map(str.lstrip, new)), False)
    return [
        Edit("".join(old[i:j]), "".join(new[k:m]), kind != "equal")
        for kind, i, j, k, m in matcher.get_opcodes()
    ]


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
