"""The hypotheses of a batch as a search goes on, in numpy. They end by fairseq's rules."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.decoding.engines.engine import TOP_K, Query, Search
from fairseq_curriculum.text.symbols import EOS

Array = NDArray[Any]
Ended = tuple[float, list[int]]
"""The mean log-probability, and the tokens."""
_Ending = list[tuple[int, Ended]]
"""The hypotheses that end at a step, each with its place among the unfinished sentences."""


def _survivors(count: int, over: set[int]) -> list[int]:
    """The last take the places of those that are over, so that the others need not move."""
    left = count - len(over)
    last = (i for i in range(left, count) if i not in over)
    return [next(last) if i in over else i for i in range(left)]


class Beams:
    """Beam search. If it `is_patient`, it waits as in models/rewriter/search.py.

    Hypotheses and candidates are numbered through the whole batch, since numpy takes several times
    as long to index by sentence and place, and other threads wait for it.
    """

    def __init__(self, queries: Sequence[Query], search: Search, *, is_patient: bool = False):
        self._width, self._is_patient, sentences = search.beam, is_patient, len(queries)
        self.limits = [query.max_length or search.max_length for query in queries]
        self.candidates = search.beam + 1
        """How many next tokens it needs for each hypothesis."""
        self.prefixes: Array = np.full((sentences, 1, search.max_length + 2), EOS)
        """(unfinished sentences, hypotheses, tokens)"""
        self._totals: Array = np.zeros((sentences, 1, 1), np.float32)
        self._going, self._numbers = list(range(sentences)), np.arange(sentences)[:, None]
        self._ended: list[list[Ended]] = [[] for _ in range(sentences)]

    def must_end(self, step: int) -> list[int]:
        """Among the unfinished sentences."""
        return [i for i, sentence in enumerate(self._going) if self.limits[sentence] == step]

    def extend(self, step: int, tokens: Array, scores: Array) -> tuple[list[int], Array]:
        """Takes each hypothesis's candidates, as (sentences, hypotheses, candidates).

        Returns the sentences that go on, as `_survivors` orders them, and for each the hypotheses
        that its new ones extend.
        """
        count, hypotheses, columns = tokens.shape
        totals, sentences = scores + self._totals, list(range(count))
        best = self._choose(tokens, scores, totals) + self._numbers[:count] * (hypotheses * columns)
        self.prefixes, kept = self.prefixes.reshape(count * hypotheses, -1), best[:, : self._width]
        if EOS in tokens.take(kept) or step in self.limits:
            ending = self._ending(step, kept, tokens, totals)
            totals[tokens == EOS] = -np.inf
            kept = self._unended(best, tokens)
            rivals = totals.take(kept).max(axis=1) / (step + 1)
            sentences = _survivors(count, self._end(step, ending, rivals.tolist()))
            kept, self._going = kept.take(sentences, axis=0), [self._going[i] for i in sentences]
        rows, self._totals = kept // columns, totals.take(kept)[..., None]
        self.prefixes = self.prefixes.take(rows, axis=0)
        self.prefixes[..., step + 1] = tokens.take(kept)
        return sentences, rows

    def _choose(self, tokens: Array, scores: Array, totals: Array) -> Array:
        """Each sentence's best candidates: twice the beam, as half of them may end."""
        return (-totals).reshape(len(totals), -1).argsort(axis=1)[:, : 2 * self._width]

    def _ending(self, step: int, kept: Array, tokens: Array, totals: Array) -> _Ending:
        sentences, places = (tokens.take(kept) == EOS).nonzero()
        chosen = kept[sentences, places]
        means = (totals.take(chosen) / (step + 1)).tolist()
        prefixes = self.prefixes[chosen // tokens.shape[2], 1 : step + 1].tolist()
        found = zip(sentences.tolist(), means, prefixes, strict=True)
        return [(i, (mean, prefix)) for i, mean, prefix in found if mean > -math.inf]

    def _unended(self, best: Array, tokens: Array) -> Array:
        """A beam of each sentence's `best`, with those that end put last."""
        order = (tokens.take(best) == EOS).argsort(axis=1, kind="stable")[:, : self._width]
        kept: Array = best.take(order + self._numbers[: len(best)] * best.shape[1])
        return kept

    def _end(self, step: int, ending: _Ending, rivals: list[float]) -> set[int]:
        """Stores the hypotheses that end here. Returns the sentences whose search is over."""
        over = {i for i, rival in enumerate(rivals) if rival == -math.inf}
        over.update(self.must_end(step))
        for i, hypothesis in ending:
            ended, limit = self._ended[self._going[i]], self.limits[self._going[i]]
            if len(ended) < self._width or (self._is_patient and step < limit):
                ended.append(hypothesis)
            if len(ended) >= self._width and (not self._is_patient or max(ended)[0] >= rivals[i]):
                over.add(i)
        return over

    def results(self) -> list[list[Ended]]:
        return [sorted(one, key=itemgetter(0), reverse=True)[: self._width] for one in self._ended]


class Sampled(Beams):
    """Top-k sampling by the Gumbel-max trick, with a generator of its own for each sentence."""

    def __init__(self, queries: Sequence[Query], search: Search) -> None:
        super().__init__(queries, search)
        assert search.sampling
        self.candidates, self._temperature = TOP_K, search.sampling.temperature
        seed = search.sampling.seed
        seeds = [None if seed is None else [seed, query.draw] for query in queries]
        self._generators = list(map(np.random.default_rng, seeds))

    def _choose(self, tokens: Array, scores: Array, totals: Array) -> Array:
        shape = self._width, tokens.shape[2]
        noise = np.stack([self._generators[i].gumbel(size=shape) for i in self._going])
        rows = np.arange(self._width) % tokens.shape[1]  # at first, all extend one
        drawn: Array = (scores / self._temperature + noise).argmax(axis=2) + rows * shape[1]
        return drawn


class _Progress(NamedTuple):
    """How far a hypothesis has come with the phrases that it must hold."""

    missing: frozenset[tuple[int, ...]]
    begun: frozenset[tuple[tuple[int, ...], int]] = frozenset()
    """Missing phrases that its last tokens begin, each with the number of those tokens. A phrase
    is begun in full until it is known that its last word does not go on."""
    within_word: bool = False

    @property
    def tokens_left(self) -> int:
        return sum(map(len, self.missing)) - max((count for _, count in self.begun), default=0)

    @property
    def wanted(self) -> list[int]:
        onward = (phrase[count] for phrase, count in self.begun if count < len(phrase))
        return [*onward, *(phrase[0] for phrase in self.missing)]


def _advance(surfaces: Sequence[str], progress: _Progress, token: int) -> _Progress:
    missing, begun, within_word = progress
    starts_word, ends_word = surfaces[token].startswith(" "), surfaces[token].endswith(" ")
    if starts_word:
        missing -= {phrase for phrase, count in begun if count == len(phrase)}
    if starts_word or not within_word:
        begun |= {(phrase, 0) for phrase in missing}
    begun = frozenset((p, n + 1) for p, n in begun if p in missing and p[n : n + 1] == (token,))
    if ends_word:
        missing -= {phrase for phrase, count in begun if count == len(phrase)}
    return _Progress(
        missing, frozenset(item for item in begun if item[0] in missing), not ends_word
    )


class Keeping(Beams):
    """Post and Vilar 2018's dynamic beam allocation: whole words, in any order.

    `surfaces` are `Avoidance.texts`.
    """

    def __init__(
        self,
        queries: Sequence[Query],
        search: Search,
        phrases: list[list[list[int]]],
        surfaces: Sequence[str],
    ):
        super().__init__(queries, search)
        self.candidates += 2 * max(map(len, phrases))
        self._advance = cache(partial(_advance, surfaces))
        self._progress = [[_Progress(frozenset(map(tuple, some)))] for some in phrases]

    def steer(self, bias: Array) -> None:
        """Asks for the tokens that lead on, and forbids an early end."""
        for rows, beam in zip(bias, self._progress, strict=True):
            for row, progress in zip(rows, beam, strict=True):
                row[[token for token in progress.wanted if row[token] == 0]] = math.inf
                if self._advance(progress, EOS).missing:
                    row[EOS] = -math.inf

    def extend(self, step: int, tokens: Array, scores: Array) -> tuple[list[int], Array]:
        sentences, rows = super().extend(step, tokens, scores)
        before = list(chain.from_iterable(self._progress))
        self._progress = [
            list(map(self._advance, map(before.__getitem__, origins), written))
            for origins, written in zip(
                rows.tolist(), self.prefixes[..., step + 1].tolist(), strict=True
            )
        ]
        return sentences, rows

    def _choose(self, tokens: Array, scores: Array, totals: Array) -> Array:
        """The best with each number of tokens left, then the second best with each, and so on."""
        chosen, columns = [], tokens.shape[2]
        for beam, some, sums in zip(self._progress, tokens.tolist(), totals, strict=True):
            taken, turns = Counter[int](), {}
            for i in (-sums).argsort(axis=None).tolist():
                left = self._advance(
                    beam[i // columns], some[i // columns][i % columns]
                ).tokens_left
                taken[left] += 1
                turns[i] = sums.flat[i] == -math.inf, taken[left], left
            chosen.append(sorted(turns, key=turns.__getitem__)[: 2 * self._width])
        return np.array(chosen)
