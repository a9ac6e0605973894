"""A beam search that waits for its best hypothesis.

fairseq stops once `beam` hypotheses have ended. The rewriter's runners-up are mostly the best one
with a word left out. They end sooner, and fill those places before the best one can.
"""

from typing import Any

import torch
from fairseq.search import BeamSearch
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from fairseq_curriculum.models.rewriter.encoder import Encoded


class PatientGenerator(SequenceGenerator):
    """Goes on until no unfinished hypothesis scores above the best finished one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._waits = type(self.search) is BeamSearch  # not in sampling, nor under constraints
        self._candidates: list[Tensor] = []
        step, candidates = self.search.step, self._candidates

        def recording_step(*arguments: Any) -> list[Tensor]:
            candidates[:] = step(*arguments)
            return candidates

        self.search.step = recording_step
        reorder = self.model.reorder_encoder_out

        def reorder_if_resized(encoded: list[Any], order: Tensor) -> Any:
            # Until a sentence ends, rows move only within their beam, which shares one source.
            is_same = isinstance(encoded[0], Encoded) and len(encoded[0].tokens) == len(order)
            return encoded if is_same else reorder(encoded, order)

        self.model.reorder_encoder_out = reorder_if_resized

    def finalize_hypos(self, step: int, *arguments: Any) -> list[int]:
        """Returns the rows of the batch whose search is over."""
        *ending, finalized, finished, beam, attention, lengths, longest = arguments
        new: list[list[Any]] = [[] for _ in finalized]
        lists = (new, list(finished)) if self._waits else (finalized, finished)
        over: list[int] = super().finalize_hypos(
            step, *ending, *lists, beam, attention, lengths, longest
        )
        if not self._waits:
            return over
        scores, tokens, _ = self._candidates
        going = scores.masked_fill(tokens.eq(self.eos), -torch.inf).amax(dim=1)
        rivals = (going / (step + 1) ** (self.len_penalty * self.normalize_scores)).tolist()
        over = []
        for row, sentence in enumerate([i for i, done in enumerate(finished) if not done]):
            if not new[sentence]:
                continue
            if step == longest:  # a loop scores well, and would crowd out all that ended by itself
                del new[sentence][beam - len(finalized[sentence]) :]
            best = sorted(finalized[sentence] + new[sentence], key=lambda h: -float(h["score"]))
            finalized[sentence] = best[:beam]
            if step == longest or (len(best) >= beam and float(best[0]["score"]) >= rivals[row]):
                finished[sentence] = True
                over.append(row)
        return over
