"""Beam search, sampling and constrained search, made aware of whole words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from fairseq.search import BeamSearch, LexicallyConstrainedBeamSearch, Search
from torch import Tensor

from fairseq_curriculum.decoding.engines.avoidance import Avoidance
from fairseq_curriculum.decoding.engines.engine import TOP_K, Query, Sampling
from fairseq_curriculum.text.symbols import PAD


def strategy(
    dictionary: Any, avoidance: Avoidance, queries: Sequence[Query], sampling: Sampling | None
) -> Any:
    """The one that the queries need, with its steps wrapped if there are words to avoid."""
    if sampling:
        search: Any = _SamplingSearch(dictionary, sampling, queries)
    elif queries[0].keep:
        search = _KeepingSearch(dictionary, avoidance.texts)
    else:
        search = BeamSearch(dictionary)
    search.stop_on_max_len = True  # a beam that cannot end is no cause for fairseq's assertion
    if avoidance.phrases:
        search.step = partial(_avoiding_step, avoidance, search.step)
    return search


def _avoiding_step(
    avoidance: Avoidance, inner: Any, step: int, lprobs: Tensor, scores: Tensor, *rest: Tensor
) -> Any:
    """lprobs: (batch, beam, vocabulary); `rest` begins with prefixes: (batch * beam, step + 1)."""
    size, rows = lprobs.size(2), enumerate(rest[0].tolist())
    if cells := [row * size + token for row, prefix in rows for token in avoidance.banned(prefix)]:
        lprobs.view(-1)[cells] = -math.inf
    return inner(step, lprobs, scores, *rest)


class _SamplingSearch(Search):
    """Top-k sampling by the Gumbel-max trick, with a generator of its own for each sentence.

    fairseq's sampling uses torch's global generator, and puts the temperature into the scores.
    """

    def __init__(self, dictionary: Any, sampling: Sampling, queries: Sequence[Query]) -> None:
        super().__init__(dictionary)
        self._temperature, seed = sampling.temperature, sampling.seed
        seeds = [None if seed is None else [seed, query.draw] for query in queries]
        self._generators = list(map(np.random.default_rng, seeds))

    def step(
        self, step: int, lprobs: Tensor, scores: Tensor, prefixes: Tensor, sentences: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each of the results is (batch, beam): total scores, tokens, and the rows they extend."""
        best, tokens = lprobs.topk(min(TOP_K, lprobs.size(2)))
        noise = np.stack(
            [self._generators[i].gumbel(size=best.shape[1:]) for i in sentences.tolist()]
        )
        drawn = (best / self._temperature + torch.from_numpy(noise).to(best)).argmax(2, True)
        total = best.gather(2, drawn)[..., 0] + (scores[..., step - 1] if step else 0)
        rows = torch.arange(total.size(1), device=total.device).repeat(len(total), 1)
        return total, tokens.gather(2, drawn)[..., 0], rows


@dataclass(frozen=True)
class _WordState:
    """fairseq's constraint state, except that a constraint is met by whole words only.

    To fairseq, the pieces of "bobcat" and of "category" may meet the constraint "cat".
    """

    state: Any
    surfaces: Sequence[str]
    """As `Avoidance.texts`."""
    within_word: bool = False
    before: Any = None
    """The state before a token that has met a constraint, if that token's word may yet go on."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.state, name)

    @property
    def _onward(self) -> Any:
        return () if self.state.is_root else self.state.node.next_tokens()

    def next_tokens(self) -> Any:
        tokens = self.state.next_tokens()
        if not self.within_word:
            return tokens
        return {t for t in tokens if t in self._onward or self.surfaces[t].startswith(" ")}

    def advance(self, token: Tensor) -> "_WordState":
        index = int(token)
        surface, counts = self.surfaces[index], index in self.next_tokens()
        spoilt = self.before is not None and not counts and surface[0] != " "
        state = (self.before if spoilt else self.state).advance(index if counts else PAD)
        unended = not surface.endswith(" ")
        before = self.state if unended and state.node.terminal else None
        return _WordState(state, self.surfaces, unended, before)


class _KeepingSearch(LexicallyConstrainedBeamSearch):
    """Post and Vilar 2018's dynamic beam allocation, with the kept words in any order."""

    def __init__(self, dictionary: Any, surfaces: Sequence[str]) -> None:
        super().__init__(dictionary, "unordered")
        self._surfaces = surfaces

    def init_constraints(self, batch_constraints: Tensor, beam_size: int) -> None:
        super().init_constraints(batch_constraints, beam_size)
        for beam in self.constraint_states:
            beam[:] = [_WordState(state, self._surfaces) for state in beam]
