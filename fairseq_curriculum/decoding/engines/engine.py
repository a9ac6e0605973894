"""What the two engines have in common: a beam search over tokens."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

ENGINES = ("auto", "ctranslate2", "fairseq")
INSTALL_CTRANSLATE2 = "pip install ctranslate2"

Tokens = Sequence[str]


class Query(NamedTuple):
    tokens: Tokens
    keep: Sequence[Tokens] = ()


class Hypothesis(NamedTuple):
    """`score` is the mean natural log-probability of the tokens and the end of the sentence."""

    tokens: Tokens
    score: float


@dataclass(frozen=True, kw_only=True)
class Search:
    """`suppress` holds tokens, and `avoid` words in the form of `words.delimited`."""

    beam: int
    max_length: int
    suppress: Tokens = ()
    avoid: tuple[str, ...] = ()


class Engine(Protocol):
    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        """Each query's finished beam, best first. Either all queries have `keep` or none has."""


@contextmanager
def logging_left_alone() -> Iterator[None]:
    """Importing fairseq sets up the root logger, which belongs to the calling program."""
    placeholder = logging.NullHandler()  # basicConfig does nothing where there is a handler
    logging.root.addHandler(placeholder)
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
