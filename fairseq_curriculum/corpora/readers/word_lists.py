"""Sentences that are stored word by word, as in corpora of lexical normalisation."""

import re
from collections.abc import Sequence

from fairseq_curriculum.text.scripts import UNSPACED

JOIN_OR_NOT = "pass --join-words if they are the words of a sentence, or --no-join-words if not"

_LONGEST_UNSPACED_WORD = 4
_BOUNDARY = re.compile(r"[<\[]/?(s|bos|eos|sep|sent|sentence)/?[>\]]", re.IGNORECASE)
_BETWEEN_UNSPACED = re.compile(
    rf"(?<={UNSPACED.pattern}|[，。！？、；：]) (?={UNSPACED.pattern}|[，。！？、；：])"
)


def is_word(text: str) -> bool:
    return " " not in text and len(UNSPACED.findall(text)) <= _LONGEST_UNSPACED_WORD


def is_boundary(texts: Sequence[str]) -> bool:
    """Whether a row holds only a mark such as `</s>`."""
    return any(texts) and all(_BOUNDARY.fullmatch(text.strip()) for text in texts if text)


def are_words(items: Sequence[str]) -> bool:
    """A few may be more, as where "gonna" becomes "going to"."""
    return 3 * sum(is_word(item.strip()) for item in items) >= 2 * len(items)


def joined(words: Sequence[str]) -> str:
    text = " ".join(filter(None, words))
    return text if text.isascii() else _BETWEEN_UNSPACED.sub("", text)
