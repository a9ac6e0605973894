"""The difficulty metrics of Kadotani et al. (2021), computed from binarised pairs in chunks."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import editdistance
import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.curriculum.user_code import check_name, number_from
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs, Sentences
from fairseq_curriculum.text.pieces import join_pieces
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.stored import PIPELINE_FILE, load_pipeline
from fairseq_curriculum.text.symbols import DIRECTION_TAG, EOS

DEFAULT_METRICS = ("edit-distance", "length", "rarity")

# Values of --difficulty that need no sidecar.
RANDOM, NONE = "random", "none"
# Computed by a model, and not from the pairs alone. Users' own scores may bear this name too.
LOSS = "loss"
_CHUNK_PAIRS = 8192

Unit = Literal["text", "token", "word", "char"]
_Function = TypeVar("_Function", bound=Callable[[Any, Any], float])


class PairDifficulty(NamedTuple):
    function: Callable[[Any, Any], float]
    unit: Unit


REGISTERED: dict[str, PairDifficulty] = {}
METRICS: dict[str, dict[str, Any]] = {"length": {"side": "source"}, "rarity": {"side": "source"}}
"""The built-in ones, with the settings that their sidecars record. These two are computed over
many sources at once, and the edit distances are added below."""


def register_difficulty(name: str, *, unit: Unit = "text") -> Callable[[_Function], _Function]:
    """Makes a function of a source and its target a value of `--difficulty`. Higher is harder.

    It gets two strings, or with the `unit` "token" or "word", two lists of them.
    """
    check_name("difficulty", name, (*METRICS, RANDOM, NONE, LOSS))
    if unit not in get_args(Unit):
        raise UserError(f"the difficulty {name} has the unit {unit!r}; give text, token or word")

    def register(function: _Function) -> _Function:
        REGISTERED[name] = PairDifficulty(function, unit)
        return function

    return register


def own_difficulties() -> list[str]:
    """Those that the user has registered."""
    return [name for name in REGISTERED if name not in METRICS]


def edit_distance(
    source: Sequence[Any], target: Sequence[Any], *, normalised: bool = False
) -> float:
    """Equation 4: the Levenshtein distance, if `normalised` divided by the longer length."""
    distance: int = editdistance.eval(source, target)
    return distance / max(len(source), len(target), 1) if normalised else distance


def _register_edit_distances() -> None:
    infixes: dict[str, Unit] = {"": "token", "-word": "word", "-char": "char"}
    for infix, unit in infixes.items():
        for suffix in ("", "-normalised"):
            name = f"edit-distance{infix}{suffix}"
            register_difficulty(name, unit=unit)(partial(edit_distance, normalised=bool(suffix)))
            METRICS[name] = {"unit": unit, "normalised": bool(suffix)}


_register_edit_distances()


def rarity(surprisals: Sequence[float]) -> float:
    """Equation 2: -sum ln p(w), summed exactly so that word order cannot break a tie."""
    return math.fsum(surprisals)


def _steady(value: float) -> float:
    """The last bits of a sum over a set differ between processes, and must not change a rank."""
    return value if abs(value) >= 1e7 else float(f"{value:.8g}")


@dataclass(frozen=True)
class _Chunk:
    """Sentences without end-of-sentence and tags: `tokens[bounds[i]:bounds[i + 1]]` is one."""

    tokens: NDArray[np.int64]
    bounds: NDArray[np.int64]

    def split(self, per_token: NDArray[Any]) -> list[list[Any]]:
        """Each sentence as a list of `per_token[id]`."""
        flat = per_token[self.tokens].tolist()
        return [flat[start:stop] for start, stop in pairwise(self.bounds.tolist())]


def _read_chunk(side: Sentences, start: int, is_tag: NDArray[np.bool_] | None = None) -> _Chunk:
    stop = min(start + _CHUNK_PAIRS, len(side))
    tokens = side.tokens(start, stop)
    bounds = side.offsets[start : stop + 1] - side.offsets[start]
    filled = np.diff(bounds) > 0
    first, last = bounds[:-1][filled], bounds[1:][filled] - 1
    counted = np.ones(len(tokens), dtype=bool)
    counted[last[tokens[last] == EOS]] = False
    if is_tag is not None:
        counted[first[is_tag[tokens[first]]]] = False
    return _Chunk(tokens[counted], np.concatenate([[0], np.cumsum(counted)])[bounds])


class Difficulties:
    """Computes a difficulty for every pair. Memory holds one chunk and the result."""

    def __init__(self, pairs: BinarisedPairs) -> None:
        self._pairs = pairs
        self._starts = range(0, len(pairs), _CHUNK_PAIRS)
        self._is_tag = np.array([bool(DIRECTION_TAG.fullmatch(s)) for s in pairs.source_symbols])

    def compute(self, name: str) -> NDArray[np.float64]:
        of_sources = {"length": self._lengths, "rarity": self._rarities}
        chunks = of_sources.get(name, partial(self._of_pairs, name))
        return np.concatenate([np.zeros(0), *(np.asarray(chunk) for chunk in chunks())])

    def _sources(self) -> Iterator[_Chunk]:
        return (_read_chunk(self._pairs.source, start, self._is_tag) for start in self._starts)

    def _lengths(self) -> Iterator[Any]:
        """Equation 1: the number of source tokens."""
        return (np.diff(chunk.bounds) for chunk in self._sources())

    def _rarities(self) -> Iterator[Any]:
        # A dictionary's own counts may be joint, or come from another corpus.
        counts = np.zeros(len(self._is_tag))
        for chunk in self._sources():
            counts += np.bincount(chunk.tokens, minlength=len(counts))
        surprisal = np.log(max(counts.sum(), 1) / np.maximum(counts, 1))
        return (list(map(rarity, chunk.split(surprisal))) for chunk in self._sources())

    @cached_property
    def _pipeline(self) -> TextPipeline | None:
        data = self._pairs.folder.resolve()
        is_prepared = data.name == "bin" and (data.parent / PIPELINE_FILE).is_file()
        return load_pipeline(data.parent) if is_prepared else None

    def _in_units(self, unit: Unit, pieces: list[str]) -> Sequence[str]:
        """By the prepared folder's pipeline, or else by the marks that the pieces bear."""
        if unit == "text" and self._pipeline:
            return self._pipeline.decode(" ".join(pieces))
        words = self._pipeline.join(pieces).split() if self._pipeline else join_pieces(pieces)
        return words if unit == "word" else " ".join(words)

    def _of_pairs(self, name: str) -> Iterator[Any]:
        (function, unit), who = REGISTERED[name], f"the difficulty {name}"
        # By symbol, since two dictionaries give one word different ids.
        source_symbols = np.array(self._pairs.source_symbols, dtype=object)
        target_symbols = np.array(self._pairs.target_symbols, dtype=object)
        for start, source in zip(self._starts, self._sources(), strict=True):
            target = _read_chunk(self._pairs.target, start)
            sides: list[Any] = [source.split(source_symbols), target.split(target_symbols)]
            if unit != "token":
                sides = [map(partial(self._in_units, unit), side) for side in sides]
            if name in METRICS:
                yield list(map(function, *sides))
            else:
                yield [
                    _steady(number_from(function, pair, who)) for pair in zip(*sides, strict=True)
                ]
