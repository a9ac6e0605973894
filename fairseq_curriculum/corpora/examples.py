"""What every reader yields: examples in splits, and a count of the rows left out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean

MAX_SENTENCE_CHARS = 10_000
MAX_REFERENCES = 100


class Example(NamedTuple):
    """A source with its references; in training there is one, the target."""

    source: str
    references: tuple[str, ...]
    style: str = ""


Difficulties = dict[tuple[str, str], list[float]]
"""The scores of `--difficulty-column`, by source and target: one for each row with that pair."""


class Drops:
    """Counts what was left out by reason, and remembers where each reason first applied."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, reason: str, place: str = "", *, count: int = 1) -> None:
        if count:
            self._counts[reason] += count
            self._first.setdefault(reason, place)

    def counts(self) -> dict[str, int]:
        return dict(sorted(self._counts.items()))

    def describe(self) -> list[str]:
        return [
            f"{count:,} {reason}" + (f" (first: {at})" if (at := self._first[reason]) else "")
            for reason, count in self.counts().items()
        ]


@dataclass
class Corpus:
    name: str
    splits: dict[str, list[Example]]
    drops: Drops
    settings: dict[str, Any] = field(default_factory=dict)
    first: Example | None = None
    """The pair at the top of the input, wherever the split put it. It may be a header."""
    difficulties: Difficulties = field(default_factory=dict)


def sentence(text: str, file: object, line: int, unit: str = "line") -> str:
    """The cleaned text, if it keeps to the limit."""
    if len(text) > MAX_SENTENCE_CHARS:
        raise UserError(
            f"{file}, {unit} {line}: a sentence of {len(text):,} characters is past the limit of "
            f"{MAX_SENTENCE_CHARS:,}; shorten or remove it"
        )
    return clean(text)


def as_pairs(examples: Iterable[Example]) -> list[Example]:
    """One example for each reference."""
    return [
        example if len(example.references) == 1 else example._replace(references=(reference,))
        for example in examples
        for reference in example.references
    ]


def capped(example: Example, drops: Drops) -> Example:
    surplus = len(example.references[MAX_REFERENCES:])
    drops.add(f"reference after a source's first {MAX_REFERENCES}", count=surplus)
    return example._replace(references=example.references[:MAX_REFERENCES])


def merge_references(examples: Iterable[Example], drops: Drops) -> list[Example]:
    """One example for each distinct source, with all its distinct references."""
    merged: dict[tuple[str, str], dict[str, None]] = {}
    for source, (reference,), style in as_pairs(examples):
        known = merged.setdefault((source, style), {})
        if reference in known:
            drops.add("repeated reference")
        known[reference] = None
    return [Example(source, tuple(known), style) for (source, style), known in merged.items()]
