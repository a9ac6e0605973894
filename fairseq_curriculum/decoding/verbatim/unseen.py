"""Words that training did not hold. A model spells them from pieces, and may garble a name."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from fairseq_curriculum.decoding.habits import Habits, plain_words
from fairseq_curriculum.decoding.verbatim.spans import WORD, Fate

_DRAWN_OUT = re.compile(r"(.)\1+")  # as in "okk" and "sooo"
_ALIKE, _OFTEN_RESPELT = 0.75, 0.15


class Unseen(NamedTuple):
    word: str
    fate: Fate
    may_be_respelt: bool


def unseen_words(text: str, habits: Habits, *, rewriting: bool) -> Iterator[Unseen]:
    """In lower case, and only of the kinds that the training targets do not change."""
    for kind, (start, stop, _) in plain_words(text, but=habits.knows):
        word, fate = text[start:stop], habits.fate(kind, rewriting=rewriting)
        if not (fate == "changed" or habits.knows(_shortened(word))):
            yield Unseen(word.lower(), fate, habits.share(kind, "changed") > _OFTEN_RESPELT)


def _shortened(word: str) -> str:
    return _DRAWN_OUT.sub(r"\1", word)


def garbles(source: str, output: str, unseen: Unseen) -> bool:
    """To respell a word is not to cut it short. One that may be dropped must leave no trace."""
    word, words = unseen.word, WORD.findall(output.lower())
    if word in words or any(word == one + other for one, other in pairwise(words)):
        return False
    new = set(words).difference(WORD.findall(source.lower()))
    likeness = {other: SequenceMatcher(None, word, other).ratio() for other in new}
    alike = (w for w in new if likeness[w] >= _ALIKE and w not in word and not w.endswith(word))
    if unseen.may_be_respelt and any(alike):
        return False
    return unseen.fate == "kept" or any(value >= 0.5 for value in likeness.values())
