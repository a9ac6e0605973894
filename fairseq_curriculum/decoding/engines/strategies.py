"""Beam search, sampling and constrained search, made aware of whole words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from fairseq.search import BeamSearch, LexicallyConstrainedBeamSearch, Search
from torch import Tensor

from fairseq_curriculum.decoding.engines.avoidance import Avoidance
from fairseq_curriculum.decoding.engines.engine import TOP_K, Sampling
from fairseq_curriculum.text.symbols import PAD


def _ban(avoidance: Avoidance, lprobs: Tensor, prefixes: Tensor) -> None:
    """lprobs: (batch, beam, vocabulary), changed in place; prefixes: (batch * beam, step + 1)."""
    if avoidance.phrases:
        size = lprobs.size(2)
        rows = enumerate(prefixes.tolist())
        cells = [row * size + token for row, prefix in rows for token in avoidance.banned(prefix)]
        if cells:
            lprobs.view(-1)[cells] = -math.inf


class AvoidingSearch(BeamSearch):
    def __init__(self, dictionary: Any, avoidance: Avoidance) -> None:
        super().__init__(dictionary)
        self._avoidance = avoidance
        self.stop_on_max_len = True  # a beam that cannot end is no cause for fairseq's assertion

    def step(self, step: int, lprobs: Tensor, scores: Tensor, prefixes: Tensor, *rest: Any) -> Any:
        _ban(self._avoidance, lprobs, prefixes)
        return super().step(step, lprobs, scores, prefixes, *rest)


class SamplingSearch(Search):
    """Top-k sampling by the Gumbel-max trick, with a generator of its own for each sentence.

    fairseq's sampling uses torch's global generator, and puts the temperature into the scores.
    """

    def __init__(
        self, dictionary: Any, avoidance: Avoidance, sampling: Sampling, draws: Sequence[int]
    ) -> None:
        super().__init__(dictionary)
        self._avoidance, self._temperature, seed = avoidance, sampling.temperature, sampling.seed
        self._generators = [
            np.random.default_rng(None if seed is None else [seed, d]) for d in draws
        ]
        self.stop_on_max_len = True

    def step(
        self, step: int, lprobs: Tensor, scores: Tensor, prefixes: Tensor, sentences: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each of the results is (batch, beam): total scores, tokens, and the rows they extend."""
        _ban(self._avoidance, lprobs, prefixes)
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


class KeepingSearch(LexicallyConstrainedBeamSearch):
    """Post and Vilar 2018's dynamic beam allocation, with the kept words in any order."""

    def __init__(self, dictionary: Any, avoidance: Avoidance) -> None:
        super().__init__(dictionary, "unordered")
        self._avoidance = avoidance
        self.stop_on_max_len = True

    def init_constraints(self, batch_constraints: Tensor, beam_size: int) -> None:
        super().init_constraints(batch_constraints, beam_size)
        for beam in self.constraint_states:
            beam[:] = [_WordState(state, self._avoidance.texts) for state in beam]

    def step(self, step: int, lprobs: Tensor, scores: Tensor, prefixes: Tensor, *rest: Any) -> Any:
        _ban(self._avoidance, lprobs, prefixes)
        return super().step(step, lprobs, scores, prefixes, *rest)
