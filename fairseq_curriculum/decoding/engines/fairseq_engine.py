"""Searching with fairseq's own generator: every architecture, constraint and device."""

import math
from collections.abc import Iterator, Sequence

import torch
from fairseq.data.data_utils import collate_tokens
from fairseq.sequence_generator import SequenceGenerator
from fairseq.token_generation_constraints import pack_constraints

from fairseq_curriculum.decoding.engines.avoidance import Avoidance
from fairseq_curriculum.decoding.engines.engine import Hypothesis, Query, Search
from fairseq_curriculum.decoding.engines.strategies import strategy
from fairseq_curriculum.decoding.engines.torch_setup import one_thread_if_forked, set_up
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import EngineOptions
from fairseq_curriculum.decoding.weights import load_model

# Source tokens times the beam.
_BATCH_TOKENS = {"cpu": 8_000, "cuda": 60_000}


class FairseqEngine:
    seeds_each_query = True

    def __init__(self, folder: ModelFolder, options: EngineOptions) -> None:
        self.device = set_up(options)
        self._model = load_model(folder).to(self.device)
        self._source, self._target = self._model.encoder.dictionary, self._model.decoder.dictionary
        self._pipeline = folder.pipeline
        self._avoidance = Avoidance((), self._target.symbols, self._pipeline)

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        one_thread_if_forked()
        if self._avoidance.phrases != search.avoid:
            self._avoidance = Avoidance(search.avoid, self._target.symbols, self._pipeline)
        found: dict[int, list[Hypothesis]] = {}
        for batch in self._batches(queries, search.beam):
            beams = self._generate([queries[i] for i in batch], search)
            found |= dict(zip(batch, beams, strict=True))
        return [found[i] for i in range(len(queries))]

    def _batches(self, queries: Sequence[Query], beam: int) -> Iterator[list[int]]:
        order = sorted(range(len(queries)), key=lambda i: -len(queries[i].tokens))
        while order:
            # Short sources still have long outputs, and each row has its logits.
            longest = max(8, len(queries[order[0]].tokens))
            size = max(1, _BATCH_TOKENS[self.device.type] // (beam * longest))
            yield order[:size]
            del order[:size]

    def _generate(self, queries: list[Query], search: Search) -> list[list[Hypothesis]]:
        source, target = self._source, self._target
        rows = [torch.tensor([*map(source.index, q.tokens), source.eos()]) for q in queries]
        inputs = {
            "src_tokens": collate_tokens(rows, source.pad(), left_pad=True).to(self.device),
            "src_lengths": torch.tensor([len(row) for row in rows], device=self.device),
        }
        kept = [[torch.tensor([*map(target.index, word)]) for word in q.keep] for q in queries]
        generator = SequenceGenerator(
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
