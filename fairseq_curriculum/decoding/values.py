"""The values of a sentence's numbers, whether they are in digits or in English words."""

import re
from collections.abc import Iterator

from fairseq_curriculum.text.words import NUMBERS, Wording

_VALUES = {word: int(digits) for word, digits in NUMBERS.items()}
_VALUES |= {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_VALUES |= {re.sub("y$", "ie", word) + "th": value for word, value in _VALUES.items()}
_VALUES |= {"first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12}


def values_in(wording: Wording) -> set[str]:
    """Generous where words can be read in two ways, but "twenty-five" is neither 20 nor 5."""
    found = Wording(wording.text, "und").numbers
    for clause in re.split(r"[.;:!?]", wording.text):
        for words in (re.findall(rf"\w+{also}", clause.lower()) for also in ("", "|,")):
            found.update(map(str, _spelt(words)))
    return found


def _spelt(words: list[str]) -> Iterator[int]:
    parts: list[int] = []  # as [2000, 300, 40, 5]
    for word in [*words, ""]:
        value = _VALUES.get(word)
        if value and value >= 100:
            smaller = sum(part for part in parts if part < value)
            if any(
                value <= part < 10 * value for part in parts
            ):  # "one hundred and two hundred" is two numbers
                parts = []
            parts = [*(part for part in parts if part >= value), (smaller or 1) * value]
        elif parts and value and parts[-1] >= 20 and parts[-1] % 10 ** len(str(value)) == 0:
            parts.append(value)
        else:
            if parts:
                yield sum(parts)
            if not (word == "and" and parts and parts[-1] >= 100):
                parts = [] if value is None else [value]
