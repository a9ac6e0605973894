"""The hypotheses of a batch as a search goes on, in numpy. They end by fairseq's rules."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.decoding.engines.engine import TOP_K, Query, Search
from fairseq_curriculum.text.symbols import EOS

Array = NDArray[Any]
Ended = tuple[float, list[int]]
"""The mean log-probability, and the tokens."""


class Beams:
    """Beam search. If it `is_patient`, it waits as in models/rewriter/search.py."""

    def __init__(self, queries: Sequence[Query], search: Search, *, is_patient: bool = False):
        self._width, self._is_patient, sentences = search.beam, is_patient, len(queries)
        self.limits = [query.max_length or search.max_length for query in queries]
        self._last_steps = np.array(self.limits)
        self.candidates = search.beam + 1
        """How many next tokens it needs for each hypothesis."""
        self.prefixes: Array = np.full((sentences, 1, search.max_length + 2), EOS)
        """(unfinished sentences, hypotheses, tokens)"""
        self._totals: Array = np.zeros((sentences, 1), np.float32)
        self._going = self._all = np.arange(sentences)
        self._ended: list[list[Ended]] = [[] for _ in range(sentences)]

    def must_end(self, step: int) -> Array:
        """For each unfinished sentence."""
        at_limit: Array = self._last_steps[self._going] == step
        return at_limit

    def extend(self, step: int, tokens: Array, scores: Array) -> tuple[Array, Array]:
        """Takes each hypothesis's candidates, as (sentences, hypotheses, candidates).

        Returns the sentences that go on, and for each the hypotheses that its new ones extend.
        """
        totals, width = scores + self._totals[..., None], self._width
        sentences = self._all[: len(tokens)]
        rows, columns = self._choose(tokens, scores, totals)
        picked = sentences[:, None], rows, columns
        tokens, totals = tokens[picked], totals[picked]
        if (ends := tokens == EOS).any() or step in self.limits:
            ending = (ends & np.isfinite(totals))[:, :width]
            going_on = np.where(ends, -np.inf, totals)
            is_over = self._end(step, ending, rows, totals, going_on.max(axis=1))
            sentences, self._going = sentences[~is_over], self._going[~is_over]
            kept = sentences[:, None], ends[sentences].argsort(axis=1, kind="stable")[:, :width]
            tokens, totals, rows = tokens[kept], going_on[kept], rows[kept]
        tokens, self._totals, rows = tokens[:, :width], totals[:, :width], rows[:, :width]
        self.prefixes = self.prefixes[sentences[:, None], rows]
        self.prefixes[..., step + 1] = tokens
        return sentences, rows

    def _choose(self, tokens: Array, scores: Array, totals: Array) -> tuple[Array, Array]:
        """The best candidates' hypotheses and columns: twice the beam, as half of them may end."""
        best = (-totals).reshape(len(totals), -1).argsort(axis=1)[:, : 2 * self._width]
        return np.divmod(best, totals.shape[2])

    def _end(self, step: int, ending: Array, rows: Array, totals: Array, rivals: Array) -> Array:
        """Stores the hypotheses that end here. Returns whether each sentence's search is over."""
        is_over: Array = np.isinf(rivals) | self.must_end(step)
        sentences, places = ending.nonzero()
        means = (totals[sentences, places] / (step + 1)).tolist()
        prefixes = self.prefixes[sentences, rows[sentences, places], 1 : step + 1].tolist()
        for i, mean, prefix in zip(sentences.tolist(), means, prefixes, strict=True):
            ended = self._ended[self._going[i]]
            if len(ended) < self._width or (
                self._is_patient and step < self.limits[self._going[i]]
            ):
                ended.append((mean, prefix))
            if len(ended) >= self._width:
                is_over[i] |= not self._is_patient or max(ended)[0] >= rivals[i] / (step + 1)
        return is_over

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

    def _choose(self, tokens: Array, scores: Array, totals: Array) -> tuple[Array, Array]:
        shape = self._width, tokens.shape[2]
        noise = np.stack([self._generators[i].gumbel(size=shape) for i in self._going])
        rows = np.arange(self._width) % tokens.shape[1]  # at first, all extend one
        return np.tile(rows, (len(tokens), 1)), (scores / self._temperature + noise).argmax(axis=2)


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

    def extend(self, step: int, tokens: Array, scores: Array) -> tuple[Array, Array]:
        sentences, rows = super().extend(step, tokens, scores)
        self._progress = [
            list(map(self._advance, map(self._progress[i].__getitem__, origins), written))
            for i, origins, written in zip(
                sentences.tolist(),
                rows.tolist(),
                self.prefixes[..., step + 1].tolist(),
                strict=True,
            )
        ]
        return sentences, rows

    def _choose(self, tokens: Array, scores: Array, totals: Array) -> tuple[Array, Array]:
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
        return np.divmod(np.array(chosen), columns)
