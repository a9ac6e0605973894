"""What is done to every sentence before any pipeline sees it."""

import re
import unicodedata

# Colour codes, control characters but white space, zero-width spaces, BOMs and lone surrogates.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\ufeff\ud800-\udfff]"
)


def clean(text: str) -> str:
    """One line in NFC with single spaces, so that no tool can see a line break in it."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def printable(text: str) -> str:
    """Spells out line breaks, and the escape sequences that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
