"""Splitting a paragraph into sentences, by the rules of Wikimedia's sentencex."""

from itertools import pairwise

import sentencex


def split_sentences(text: str, language: str) -> list[str]:
    """Each with the space after it. They are slices of `text`, so joined they give it back."""
    found = sentencex.get_sentence_boundaries(language, text)
    cuts = sorted({sentence["start_index"] for sentence in found[1:]})
    # An ASCII mark with no space after it is inside something, such as an address.
    cuts = [cut for cut in cuts if text[cut - 1].isspace() or not text[cut - 1].isascii()]
    return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]
