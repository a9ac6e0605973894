"""What the engines have in common: a search over tokens."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

INSTALL_CTRANSLATE2 = "pip install ctranslate2"
TOP_K = 20  # label smoothing spreads a tenth of the probability over all the other tokens

Tokens = Sequence[str]


class Query(NamedTuple):
    tokens: Tokens
    keep: Sequence[Tokens] = ()
    draw: int = 0
    """Tells this query's random numbers from those of the call's other queries."""
    max_length: int = 0
    """If not 0, its own limit, at most `Search.max_length`."""


class Hypothesis(NamedTuple):
    """`score` is the mean natural log-probability of the tokens and the end of the sentence."""

    tokens: Tokens
    score: float
    finished: bool = True
    """False if the search was cut off here, at `Search.max_length`. The end is still scored."""


@dataclass(frozen=True, eq=False)
class Sampling:
    """One call's random draws. Each token is one of the `TOP_K` likeliest."""

    temperature: float
    seed: int | None


@dataclass(frozen=True, kw_only=True)
class Search:
    """`suppress` holds tokens, and `avoid` words in the form of `words.delimited`."""

    beam: int
    max_length: int
    suppress: Tokens = ()
    avoid: tuple[str, ...] = ()
    sampling: Sampling | None = None
    """With it, `beam` is the number of draws."""


class Engine(Protocol):
    seeds_each_query: bool
    """If not, the queries of a search use one stream of random numbers in turn."""
    limits_each_query: bool
    """If not, the queries of a search must all have its `max_length`."""

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        """Each query's final beam, best first. Either all queries have `keep` or none has."""


@contextmanager
def logging_left_alone() -> Iterator[None]:
    """Importing fairseq sets up the root logger, which belongs to the calling program."""
    placeholder = logging.NullHandler()  # basicConfig does nothing where there is a handler
    logging.root.addHandler(placeholder)
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
