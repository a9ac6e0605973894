"""Beam search with fairseq's own generator: every architecture, constraint and device."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from fairseq.data.data_utils import collate_tokens
from fairseq.sequence_generator import SequenceGenerator
from fairseq.token_generation_constraints import pack_constraints

from fairseq_curriculum.decoding.engines.avoidance import Avoidance
from fairseq_curriculum.decoding.engines.engine import Hypothesis, Query, Search
from fairseq_curriculum.decoding.engines.strategies import AvoidingSearch, KeepingSearch
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.weights import load_model
from fairseq_curriculum.errors import UserError

# Source tokens times the beam.
_BATCH_TOKENS = {"cpu": 8_000, "cuda": 60_000}
_IMPORTED_BY = os.getpid()


def _one_thread_if_forked() -> None:
    """OpenMP's threads do not survive a fork, and torch would wait for them for ever."""
    if os.getpid() != _IMPORTED_BY:
        torch.set_num_threads(1)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = torch.cuda.device_count()
    if name != "cpu" and int(name.partition(":")[2] or 0) >= gpus:
        raise UserError(f"--device {name}: torch sees {gpus} GPUs; use --device cpu")
    return torch.device(name)


class FairseqEngine:
    def __init__(self, folder: ModelFolder, *, device: str, threads: int | None) -> None:
        if threads:
            torch.set_num_threads(threads)
        _one_thread_if_forked()
        self.device = _device(device)
        self._model = load_model(folder).to(self.device)
        self._source, self._target = self._model.encoder.dictionary, self._model.decoder.dictionary
        self._pipeline = folder.pipeline
        self._avoidance = Avoidance((), self._target.symbols, self._pipeline)

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        _one_thread_if_forked()
        if self._avoidance.phrases != search.avoid:
            self._avoidance = Avoidance(search.avoid, self._target.symbols, self._pipeline)
        keeping = bool(queries[0].keep)
        strategy = KeepingSearch if keeping else AvoidingSearch
        generator = SequenceGenerator(
            [self._model],
            self._target,
            beam_size=search.beam,
            max_len_b=search.max_length,
            unk_penalty=math.inf,
            tokens_to_suppress=search.suppress,
            search_strategy=strategy(self._target, self._avoidance),
        )
        found: dict[int, list[Hypothesis]] = {}
        for batch in self._batches(queries, search.beam):
            beams = self._generate(generator, [queries[i] for i in batch], keeping)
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

    def _generate(
        self, generator: Any, queries: list[Query], keeping: bool
    ) -> list[list[Hypothesis]]:
        source, target = self._source, self._target
        rows = [torch.tensor([*map(source.index, q.tokens), source.eos()]) for q in queries]
        inputs = {
            "src_tokens": collate_tokens(rows, source.pad(), left_pad=True).to(self.device),
            "src_lengths": torch.tensor([len(row) for row in rows], device=self.device),
        }
        kept = [[torch.tensor([*map(target.index, word)]) for word in q.keep] for q in queries]
        beams = generator.generate(
            [self._model],
            {"net_input": inputs},
            constraints=pack_constraints(kept) if keeping else None,
        )
        return [
            [
                Hypothesis([target[i] for i in item["tokens"].tolist()[:-1]], float(item["score"]))
                for item in beam
            ]
            for beam in beams
        ]
