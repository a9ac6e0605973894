"""Language tags, as in BCP 47, and telling English text from other text."""

import re
from collections.abc import Iterable
from itertools import islice

ENGLISH, UNDETERMINED = "en", "und"

_TAG = re.compile(r"([a-z]{2,3}|[ix](?=-))([-_][a-z0-9]{1,8})*", re.IGNORECASE)
# Not "a", "in", "is" or "to", which are common in other languages too.
_ENGLISH_WORDS = re.compile(
    r"\b(the|and|with|from|that|this|there|it|you|your|she|they|what|which|who|why|how|not|be|are"
    r"|were|have|has|can|would)\b",
    re.IGNORECASE,
)
_ENGLISH_SHARE = 0.04


def language_tag(value: object) -> str:
    if not _TAG.fullmatch(str(value)):
        raise ValueError("give a BCP 47 tag, such as en, id or pt-BR")
    return str(value)


def primary_language(tag: str) -> str:
    """en for en-GB."""
    return tag.replace("_", "-").partition("-")[0].lower()


def is_english(tag: str) -> bool:
    return primary_language(tag) == ENGLISH


def english_or_undetermined(sentences: Iterable[str]) -> str:
    """By the first few thousand."""
    text = " ".join(islice(sentences, 4000))
    share = len(_ENGLISH_WORDS.findall(text)) / max(len(text.split()), 1)
    return ENGLISH if share >= _ENGLISH_SHARE else UNDETERMINED
