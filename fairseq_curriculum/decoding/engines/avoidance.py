"""Negative lexical constraints (Kajiwara 2019), matched on text and not on token ids.

BPE can spell a word in many ways, and a model that is denied one spelling finds another. So a
token is banned where it would finish an avoided word, whatever pieces began it. Pieces that only
look like the word ("bob@@ cat", "cat@@ egory") stay free.
"""

from collections import defaultdict
from collections.abc import Sequence

from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.symbols import RESERVED
from fairseq_curriculum.text.words import spaced


class Avoidance:
    """`phrases` are in the form of `words.delimited`, such as " new york "."""

    def __init__(
        self, phrases: tuple[str, ...], symbols: Sequence[str], pipeline: TextPipeline
    ) -> None:
        self.phrases = phrases
        surfaces = [" " if symbol in RESERVED else pipeline.surface(symbol) for symbol in symbols]
        self.continues = [not surface.endswith(" ") for surface in surfaces]
        self._texts = list(map(spaced, surfaces))
        self._reach = max(map(len, phrases), default=0)
        starting: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for index, text in enumerate(self._texts):
            starting[text[0]].append((index, text))
            if text[0] == " " and text[1:]:  # after a space, its own leading space is not seen
                starting[text[1]].append((index, text))
        # The beginning of a phrase -> the tokens that would finish it.
        self._finishers: defaultdict[str, set[int]] = defaultdict(set)
        for phrase in phrases:
            self._finishers[""].update(i for i, text in enumerate(self._texts) if phrase in text)
            for cut in range(1, len(phrase)):
                begun = phrase[:cut]
                self._finishers[begun].update(
                    i for i, text in starting[phrase[cut]] if _join(begun, text).startswith(phrase)
                )

    def banned(self, prefix: Sequence[int]) -> set[int]:
        """The tokens that may not follow `prefix`, which begins with fairseq's start symbol."""
        tail = ""
        for token in reversed(prefix):
            tail = _join(self._texts[token], tail)
            if len(tail) >= self._reach:
                break
        endings = (tail[start:] for start in range(len(tail) + 1))
        return set().union(*(self._finishers.get(ending, ()) for ending in endings))


def _join(left: str, right: str) -> str:
    return left + (right.lstrip() if left.endswith(" ") else right)
