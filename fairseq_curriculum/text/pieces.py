"""The two ways in which pieces spell words.

subword-nmt marks a piece whose word goes on: `bob@@ cat`. SentencePiece marks one that begins a
word: `▁bob cat`, and so does BART's byte-level BPE: `Ġbob cat`. With the second kind, a word is
known to have ended only at the next piece.
"""

import re
from collections.abc import Sequence

from fairseq_curriculum.text.cleaning import clean

GOES_ON, BEGINS = "@@", "▁"

_GOES_ON = re.compile(r"(?<=[^\s@])@@(?: |$)")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level BPE writes a visible byte as its Latin-1 character, and the others from U+0100 on.
_HIDDEN_BYTES = dict(enumerate([*range(0x21), *range(0x7F, 0xA1), 0xAD], 0x100))
_SPACE_BYTE = "Ġ"


def join_continued(pieces: Sequence[str]) -> str:
    return f"{' '.join(pieces)} ".replace(f"{GOES_ON} ", "").rstrip()


def begun_surface(piece: str) -> str:
    """A byte that is only part of a character becomes a surrogate, as in Python's file names."""
    if byte := _BYTE.fullmatch(piece):
        return bytes.fromhex(byte[1]).decode(errors="surrogateescape")
    return piece.replace(BEGINS, " ")


def byte_level_surface(piece: str) -> str:
    return (
        piece.translate(_HIDDEN_BYTES).encode("latin-1", "replace").decode(errors="surrogateescape")
    )


def are_bytes(text: str) -> bool:
    """Whether byte-level BPE could have written `text`."""
    return max(text.translate(_HIDDEN_BYTES), default="") <= "\xff"


def _are_byte_level(pieces: Sequence[str]) -> bool:
    """Ġ is also a Maltese capital, but no language begins every third word with it."""
    return 3 * sum(piece.startswith(_SPACE_BYTE) for piece in pieces) > len(pieces)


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
    if _are_byte_level(pieces):
        return byte_level_surface("".join(pieces)).split()
    return (join_begun if BEGINS in "".join(pieces) else join_continued)(pieces).split()


def has_marks(text: str) -> bool:
    """Whether `text` holds pieces of either kind."""
    if _SPACE_BYTE in text and _are_byte_level(text.split()):
        return True
    return BEGINS in text or (GOES_ON in text and bool(_GOES_ON.search(text)))


def has_bytes(text: str) -> bool:
    return bool(_BYTE.search(text))
