"""The two ways in which pieces spell words.

subword-nmt marks a piece whose word goes on: `bob@@ cat`. SentencePiece marks one that begins a
word: `▁bob cat`. With the second kind, a word is known to have ended only at the next piece.
"""

import re
from collections.abc import Sequence

GOES_ON, BEGINS = "@@", "▁"

_GOES_ON = re.compile(r"(?<=[^\s@])@@(?: |$)")


def join_continued(pieces: Sequence[str]) -> str:
    return f"{' '.join(pieces)} ".replace(f"{GOES_ON} ", "").rstrip()


def join_pieces(pieces: Sequence[str]) -> list[str]:
    """The words that pieces of either kind spell, for data that may lack a pipeline."""
    if BEGINS in (text := "".join(pieces)):
        return text.replace(BEGINS, " ").split()
    return join_continued(pieces).split()


def has_marks(text: str) -> bool:
    """Whether `text` holds pieces of either kind."""
    return BEGINS in text or (GOES_ON in text and bool(_GOES_ON.search(text)))
