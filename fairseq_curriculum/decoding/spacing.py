"""A model that learnt from tokenised text has never seen "slowly.", but only "slowly ."."""

import re
from collections.abc import Collection, Iterator

MARKS = ",.;:!?"
_MARK = re.compile(rf"(?<=[^\s{MARKS}])( ?)([{MARKS}]++)(?= |$)")


def spacings(text: str) -> Iterator[tuple[str, bool]]:
    """Each mark that ends a word or follows one, and whether a space is before it."""
    return ((found[2][0], bool(found[1])) for found in _MARK.finditer(text))


def lacks_spaces(text: str, marks: Collection[str]) -> bool:
    """Whether it has some of the marks, and a space before none of them."""
    return bool(marks) and {spaced for mark, spaced in spacings(text) if mark in marks} == {False}


def respaced(text: str, marks: Collection[str], space: str) -> str:
    """With `space`, which may be empty, before each of the marks."""
    return _MARK.sub(lambda found: space + found[2] if found[2][0] in marks else found[0], text)
