"""The two ways in which pieces spell words.

subword-nmt marks a piece whose word goes on: `bob@@ cat`. SentencePiece marks one that begins a
word: `▁bob cat`. With the second kind, a word is known to have ended only at the next piece.
"""

import re
from collections.abc import Sequence

from fairseq_curriculum.text.cleaning import clean

GOES_ON, BEGINS = "@@", "▁"

_GOES_ON = re.compile(r"(?<=[^\s@])@@(?: |$)")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


def join_continued(pieces: Sequence[str]) -> str:
    return f"{' '.join(pieces)} ".replace(f"{GOES_ON} ", "").rstrip()


def begun_surface(piece: str) -> str:
    """A byte that is only part of a character becomes a surrogate, as in Python's file names."""
    if byte := _BYTE.fullmatch(piece):
        return bytes.fromhex(byte[1]).decode(errors="surrogateescape")
    return piece.replace(BEGINS, " ")


def whole_characters(text: str, errors: str = "replace") -> str:
    """Puts the bytes of joined surfaces together."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors=errors)


def join_begun(pieces: Sequence[str]) -> str:
    text = "".join(pieces)
    if "<0x" not in text:
        return " ".join(text.replace(BEGINS, " ").split())
    return clean(whole_characters("".join(map(begun_surface, pieces))))


def join_pieces(pieces: Sequence[str]) -> list[str]:
    """The words that pieces of either kind spell, for data that may lack a pipeline."""
    return (join_begun if BEGINS in "".join(pieces) else join_continued)(pieces).split()


def has_marks(text: str) -> bool:
    """Whether `text` holds pieces of either kind."""
    return BEGINS in text or (GOES_ON in text and bool(_GOES_ON.search(text)))


def has_bytes(text: str) -> bool:
    return bool(_BYTE.search(text))
