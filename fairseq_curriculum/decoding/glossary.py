"""A glossary says what a word or a phrase must become.

Its terms are replaced before the model reads a sentence, and an output must then hold them all.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import regex

from fairseq_curriculum.decoding.glossary_table import read_entries
from fairseq_curriculum.decoding.verbatim.spans import Span, find_spans
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.scripts import UNSPACED

Entries = Mapping[str, str]
Words = tuple[str, ...]

_WORD = regex.compile(rf"[\w--{UNSPACED.pattern}]+|(?!\s)\X", regex.V1)
_LATIN_WORD = re.compile(r"\w+|\S")  # the same, and quicker, where no character combines
_CLITIC = re.compile(r"(?<=\w)['’](?:[stdm]|re|ve|ll)\b", re.IGNORECASE)
_LETTERED = re.compile(r"\b[^\W\d_](?:(?:\.[^\W\d_]\b)+|-\w+)")  # U.S. and u-turn hold no u


def _words(text: str) -> list[re.Match[str]]:
    return list((_LATIN_WORD if max(text, default="") < "\u0300" else _WORD).finditer(text))


def _key(text: str) -> Words:
    return tuple(word[0] for word in _words(text.replace("’", "'")))


class _Index:
    """Terms by their words. One without capitals matches in any case."""

    def __init__(self, entries: Entries) -> None:
        self.entries = {_key(term): (term, wanted) for term, wanted in entries.items()}
        self.longest: dict[str, int] = {}
        for key in self.entries:
            first = key[0].lower()
            self.longest[first] = max(len(key), self.longest.get(first, 0))


class Glossed(NamedTuple):
    text: str
    terms: list[Span]
    """Where the glossary's own words stand in it."""


class Glossary:
    """Where several tables have one term, the last has its way."""

    def __init__(self, tables: Iterable[Path | Entries]) -> None:
        found = (_Index(t) if isinstance(t, Mapping) else _of_file(t) for t in tables)
        self._indexes = [index for index in found if index.entries][::-1]

    def __bool__(self) -> bool:
        return bool(self._indexes)

    def apply(self, text: str) -> Glossed:
        """The longest term is replaced first, and then the leftmost."""
        if not (self._indexes and (found := list(self._matches(text)))):
            return Glossed(text, [])
        inner = {i for span in find_spans(text) for i in range(span.start + 1, span.stop)}
        for lettered in _LETTERED.finditer(text):
            inner.update(range(lettered.start() + 1, lettered.end()))
        for clitic in _CLITIC.finditer(text):  # "John's" holds John, but "don't" holds no don
            inner.update(range(clitic.start() + (clitic[0][1] not in "tT"), clitic.end()))
        taken, chosen = set[int](), []
        for start, stop, wanted in sorted(found, key=lambda match: match[0] - match[1]):
            if inner.isdisjoint((start, stop)) and taken.isdisjoint(range(start, stop)):
                taken.update(range(start, stop))
                chosen.append((start, stop, wanted))
        written, terms, done = "", [], 0
        for start, stop, wanted in sorted(chosen):
            written += text[done:start] + " " * _would_join(written + text[done:start], wanted)
            terms.append(Span(len(written), len(written) + len(wanted), "word"))
            written, done = written + wanted + " " * _would_join(wanted, text[stop:]), stop
        return Glossed(written + text[done:], terms)

    def _matches(self, text: str) -> Iterator[tuple[int, int, str]]:
        words = _words(text.replace("’", "'"))
        for i, word in enumerate(words):
            first = word[0].lower()
            for index in self._indexes:
                for count in range(1, min(index.longest.get(first, 0), len(words) - i) + 1):
                    key = tuple(w[0] for w in words[i : i + count])
                    entry = index.entries.get(key) or index.entries.get((*map(str.lower, key),))
                    if entry:
                        start, stop = word.start(), words[i + count - 1].end()
                        yield start, stop, _in_case_of(text[start:stop], *entry)


def _would_join(left: str, right: str) -> bool:
    """As "&" would in "R&D", if it became "and"."""
    meeting = left[-1:] + right[:1]
    return len(meeting) == 2 and meeting.isalnum() and not UNSPACED.search(meeting)


def _in_case_of(typed: str, term: str, wanted: str) -> str:
    if term == wanted:
        return typed
    if not (term.islower() and typed[0].isupper() and wanted.split()[0].islower()):
        return wanted
    return wanted.upper() if typed.isupper() and len(typed) > 1 else wanted[0].upper() + wanted[1:]


def places_of(term: str, text: str) -> list[Span]:
    """Where the text holds it as whole words, in any case."""
    words = _words(text)
    starts, stops = {word.start() for word in words}, {word.end() for word in words}
    found = (match.span() for match in re.finditer(re.escape(term), text, re.IGNORECASE))
    return [Span(start, stop, "word") for start, stop in found if start in starts and stop in stops]


def holds(text: str, terms: Sequence[str]) -> bool:
    counts = Counter(map(str.lower, terms))
    return all(len(places_of(term, text)) >= count for term, count in counts.items())


def in_case_of_terms(text: str, terms: Sequence[str]) -> str:
    """A term with capitals gets them back. The model may capitalise one that has none."""
    for term, count in Counter(term for term in terms if term != term.lower()).items():
        places = places_of(term, text)
        wrong = [place for place in places if text[place.start : place.stop] not in terms]
        lacking = count - sum(text[place.start : place.stop] == term for place in places)
        for start, stop, _ in wrong[: max(0, lacking)]:
            text = text[:start] + term + text[stop:]
    return text


def _of_file(path: Path) -> _Index:
    """Read again only once it has changed, so a running server follows an edit."""
    if not path.is_file():
        raise UserError(f"the glossary {path} is missing; name a table of two columns")
    return _read(path.absolute(), (status := path.stat()).st_mtime_ns, status.st_size)


@lru_cache(8)
def _read(path: Path, *_: int) -> _Index:
    return _Index(read_entries(path))
