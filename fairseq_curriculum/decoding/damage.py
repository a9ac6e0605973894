"""Signs that a search has gone astray: its output is far beyond what the training pairs do."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from fairseq_curriculum.text.words import Wording

LOOPS, DROPS_TEXT = "loops", "drops-text"
_SLACK = 1.25
_SHORT = 20  # letters added to a length, since a short sentence may well double or halve
_UNRECORDED = {"repeats": 4.0}


def _repeats(source: Wording, output: Wording) -> float:
    """How many more runs of three words recur."""

    def recurring(words: list[str]) -> int:
        runs = list(zip(words, words[1:], words[2:], strict=False))
        return len(runs) - len(set(runs))

    return (count := recurring(output.words)) and count - recurring(source.words)


def _growth(source: Wording, output: Wording) -> float:
    return (len(output.letters) - len(source.letters)) / (len(source.letters) + _SHORT)


def _shortening(source: Wording, output: Wording) -> float:
    return len(source.letters) - len(output.letters)


def _loss(source: Wording, output: Wording) -> float:
    """The share of the source's runs of three letters that are gone."""
    letters = source.letters
    gone = sum(letters[i : i + 3] not in output.letters for i in range(len(letters) - 2))
    return gone / (len(letters) + _SHORT)


class Measure(NamedTuple):
    measure: Callable[[Wording, Wording], float]
    margin: float
    flag: str


MEASURES = {
    "repeats": Measure(_repeats, 2, LOOPS),
    "growth": Measure(_growth, 1, LOOPS),
    "shortening": Measure(_shortening, 15, DROPS_TEXT),
    "loss": Measure(_loss, 0.1, DROPS_TEXT),
}


def damage(
    source: Wording, output: Wording, limits: Mapping[str, float], *, rewriting: bool
) -> Iterator[str]:
    """`limits` has the values that 99% of the pairs stay within. A paraphrase may be all new."""
    for name, (measure, margin, flag) in MEASURES.items():
        limit = {**_UNRECORDED, **limits}.get(name) if rewriting or name != "loss" else None
        if limit is not None and measure(source, output) > _SLACK * limit + margin:
            yield flag
