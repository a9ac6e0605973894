"""Negative lexical constraints (Kajiwara 2019), matched on text and not on token ids.

BPE can spell a word in many ways, and a model that is denied one spelling finds another. So a
token is banned where it would finish an avoided word, whatever pieces began it. Pieces that only
look like the word, as in "bobcat" and "category", stay free. Where pieces mark the beginnings of
words, the token that finishes a word is the one after it.
"""

from collections import defaultdict
from collections.abc import Sequence

from fairseq_curriculum.text.pieces import whole_characters
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.symbols import RESERVED
from fairseq_curriculum.text.words import spaced


class Avoidance:
    """`phrases` are in the form of `words.delimited`, such as " new york "."""

    def __init__(
        self, phrases: tuple[str, ...], symbols: Sequence[str], pipeline: TextPipeline
    ) -> None:
        self.phrases = phrases
        self.texts = [" " if s in RESERVED else spaced(pipeline.surface(s)) for s in symbols]
        """What each token writes, with a space at every word boundary that it shows."""
        self._bytes = [i for i, text in enumerate(self.texts) if _is_byte(text[-1])]
        self._reach = max(map(len, phrases), default=0) * (4 if self._bytes else 1)
        starting: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for index, text in enumerate(self.texts):
            starting[text[0]].append((index, text))
            if text[0] == " " and text[1:]:  # after a space, its own leading space is not seen
                starting[text[1]].append((index, text))
        # The beginning of a phrase -> the tokens that would finish it.
        self._finishers: defaultdict[str, set[int]] = defaultdict(set)
        for phrase in phrases:
            self._finishers[""].update(i for i, text in enumerate(self.texts) if phrase in text)
            for cut in range(1, len(phrase)):
                begun = phrase[:cut]
                self._finishers[begun].update(
                    i for i, text in starting[phrase[cut]] if _join(begun, text).startswith(phrase)
                )

    def banned(self, prefix: Sequence[int]) -> set[int]:
        """The tokens that may not follow `prefix`, which begins with fairseq's start symbol."""
        tail = ""
        for token in reversed(prefix):
            tail = _join(self.texts[token], tail)
            if len(tail) >= self._reach:
                break
        if self._bytes and not tail.isascii():
            tail = spaced(whole_characters(tail, "surrogateescape"))
        endings = (tail[start:] for start in range(len(tail) + 1))
        banned = set[int]().union(*(self._finishers.get(ending, ()) for ending in endings))
        if _is_byte(tail[-1]):  # the next byte may complete a punctuation mark or an emoji
            for token in self._bytes:
                text = spaced(whole_characters(tail + self.texts[token], "surrogateescape"))
                if any(text.count(phrase) > tail.count(phrase) for phrase in self.phrases):
                    banned.add(token)
        return banned


def _is_byte(character: str) -> bool:
    return "\udc80" <= character <= "\udcff"


def _join(left: str, right: str) -> str:
    return left + (right.lstrip() if left.endswith(" ") else right)
