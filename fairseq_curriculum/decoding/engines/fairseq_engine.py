"""Searching with fairseq's own generator: every architecture, constraint and device."""

import math
from collections.abc import Sequence

import torch
from fairseq.data.data_utils import collate_tokens
from fairseq.sequence_generator import SequenceGenerator
from fairseq.token_generation_constraints import pack_constraints

from fairseq_curriculum.decoding.engines.avoidance import Avoidance
from fairseq_curriculum.decoding.engines.engine import Hypothesis, Query, Search
from fairseq_curriculum.decoding.engines.strategies import strategy
from fairseq_curriculum.decoding.engines.torch_setup import (
    gpu_lost_to_fork,
    ready_after_fork,
    set_up,
)
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import EngineOptions
from fairseq_curriculum.decoding.weights import load_model
from fairseq_curriculum.errors import UserError

# Source tokens times the beam.
_BATCH_TOKENS = {"cpu": 8_000, "cuda": 60_000}
# Sentences times the beam times the vocabulary: the logits of one step.
_BATCH_LOGITS = {"cpu": 2**26, "cuda": 2**28}


class FairseqEngine:
    seeds_each_query, limits_each_query = True, False

    def __init__(self, folder: ModelFolder, options: EngineOptions) -> None:
        self._folder, self._options, self._pipeline = folder, options, folder.pipeline
        self._load()
        self._source, self._target = self._model.encoder.dictionary, self._model.decoder.dictionary
        self._avoidance = Avoidance((), self._target.symbols, self._pipeline)

    def _load(self) -> None:
        device = set_up(self._options)
        self._model, self.device = load_model(self._folder).to(device), device
        self._share = 1.0
        """Of the usual batch, which shrinks for good when memory runs out."""

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        if self.device.type == "cuda" and gpu_lost_to_fork():
            self._load()
        ready_after_fork(self.device.type)
        if self._avoidance.phrases != search.avoid:
            self._avoidance = Avoidance(search.avoid, self._target.symbols, self._pipeline)
        found: dict[int, list[Hypothesis]] = {}
        order = sorted(range(len(queries)), key=lambda i: -len(queries[i].tokens))
        while order:
            usual = self._batch_size(len(queries[order[0]].tokens), search.beam)
            batch = order[: max(1, round(usual * self._share))]
            try:
                beams = self._generate([queries[i] for i in batch], search)
            except (MemoryError, RuntimeError) as error:
                if not _is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise UserError(
                        f"{self.device} has too little free memory for one sentence with a beam "
                        f"of {search.beam}; free some, lower --beam, or choose another --device"
                    ) from None
                self._share = len(batch) // 2 / usual
                continue
            found |= dict(zip(batch, beams, strict=True))
            del order[: len(batch)]
        return [found[i] for i in range(len(queries))]

    def _batch_size(self, longest: int, beam: int) -> int:
        kind = self.device.type
        # Short sources still have long outputs.
        rows = min(_BATCH_TOKENS[kind] // max(8, longest), _BATCH_LOGITS[kind] // len(self._target))
        return max(1, rows // beam)

    def _generate(self, queries: list[Query], search: Search) -> list[list[Hypothesis]]:
        source, target = self._source, self._target
        rows = [torch.tensor([*map(source.index, q.tokens), source.eos()]) for q in queries]
        inputs = {
            "src_tokens": collate_tokens(rows, source.pad(), left_pad=True).to(self.device),
            "src_lengths": torch.tensor([len(row) for row in rows], device=self.device),
        }
        kept = [[torch.tensor([*map(target.index, word)]) for word in q.keep] for q in queries]
        generator = getattr(self._model, "generator", SequenceGenerator)(
            [self._model],
            target,
            beam_size=search.beam,
            max_len_b=search.max_length,
            unk_penalty=math.inf,
            tokens_to_suppress=search.suppress,
            search_strategy=strategy(target, self._avoidance, queries, search.sampling),
        )
        beams = generator.generate(
            [self._model],
            {"net_input": inputs},
            constraints=pack_constraints(kept) if queries[0].keep else None,
        )
        return [[self._hypothesis(item, search) for item in beam] for beam in beams]

    def _hypothesis(self, item: dict[str, torch.Tensor], search: Search) -> Hypothesis:
        tokens = [self._target[i] for i in item["tokens"].tolist()[:-1]]
        return Hypothesis(tokens, float(item["score"]), len(tokens) < search.max_length)


def _is_out_of_memory(error: Exception) -> bool:
    """torch's allocator for the CPU raises a plain RuntimeError."""
    typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return typed or "DefaultCPUAllocator" in str(error)
