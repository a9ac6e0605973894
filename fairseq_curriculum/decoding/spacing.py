"""A model that learnt from tokenised text has never seen "slowly.", but only "slowly ."."""

import re
from collections.abc import Collection, Iterator, Sequence

from fairseq_curriculum.decoding.glossary import places_of
from fairseq_curriculum.decoding.verbatim.spans import find_spans

MARKS = ",.;:!?"
_MARK = re.compile(rf'(?<=[^\s{MARKS}])( ?)(?!\.\.)([{MARKS}]++)(?=[ "”]|$)')
_ABBREVIATION = re.compile(r"\b(?:[A-Z][a-z]{,2}|\w\.\w)\.(?= \w)")


def spacings(text: str) -> Iterator[tuple[str, bool]]:
    """Each mark that ends a word or follows one, and whether a space is before it."""
    return ((found[2][0], bool(found[1])) for found in _MARK.finditer(text))


def lacks_spaces(text: str, marks: Collection[str]) -> bool:
    """Whether most of those marks have no space before them."""
    return sum(-1 if spaced else 1 for mark, spaced in spacings(text) if mark in marks) > 0


def respaced(text: str, marks: Collection[str], space: str, phrases: Sequence[str]) -> str:
    """With `space`, which may be empty, before the marks. Not within `phrases`, code or "Mr."."""
    spans = [*find_spans(text), *(place for one in phrases for place in places_of(one, text))]
    fixed = {i for start, stop, _ in spans for i in range(start, stop)}
    fixed.update(found.end() - 1 for found in _ABBREVIATION.finditer(text))
    return _MARK.sub(
        lambda at: space + at[2] if at[2][0] in marks and at.start() not in fixed else at[0], text
    )
