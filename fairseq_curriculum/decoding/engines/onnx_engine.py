"""Searching with ONNX Runtime, on the CPU and without torch: the rewriter, and TRANSEQ."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from fairseq_curriculum.cores import thread_limit, usable_cores
from fairseq_curriculum.decoding.engines.avoidance import Avoidance
from fairseq_curriculum.decoding.engines.beams import Array, Beams, Keeping, Sampled
from fairseq_curriculum.decoding.engines.engine import Hypothesis, Query, Search, Tokens
from fairseq_curriculum.decoding.folder import ONNX_FILES, ONNX_FOLDER, ModelFolder, damaged
from fairseq_curriculum.decoding.options import EngineOptions
from fairseq_curriculum.text.symbols import EOS, PAD, UNK

# Small batches keep a step's logits in the processor's cache.
_BATCH_LOGITS = 2**18  # sentences times the beam times the vocabulary
_FEWEST_ROWS, _FEWEST_TO_SHARE = 64, 20
# The encoder needs memory for each pair of a sentence's tokens, and 64 times that for each token.
_BATCH_PLACES, _PLACES_A_TOKEN = 2**17, 64


def _session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    # A batch for each core, as these matrices are too small to share out. With no threads of its
    # own, a session also survives a fork.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would be planned anew for each shape
    options.enable_cpu_mem_arena = False  # it would keep the most that any batch has needed
    # The higher levels join operators into ones that are slower at these sizes.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common class
        raise damaged(path, error) from error


def _only(sentences: list[int], inputs: dict[str, Array]) -> dict[str, Array]:
    """In place: a sentence either stays where it is, or takes the place of one that is over."""
    for place, sentence in enumerate(sentences):
        if place != sentence:
            for values in inputs.values():
                values[place] = values[sentence]
    return {name: values[: len(sentences)] for name, values in inputs.items()}


class OnnxEngine:
    seeds_each_query = limits_each_query = True

    def __init__(self, folder: ModelFolder, options: EngineOptions) -> None:
        folder.verify(ONNX_FOLDER)
        self._encoder, self._step = (_session(folder.path / ONNX_FOLDER / n) for n in ONNX_FILES)
        self._encoded = [output.name for output in self._encoder.get_outputs()]
        self._is_patient = "patient" in self._step.get_modelmeta().custom_metadata_map
        self._threads = options.threads or thread_limit() or usable_cores()
        self._symbols = folder.target_symbols
        self._source_ids, self._target_ids = (
            {symbol: i for i, symbol in enumerate(side)}
            for side in (folder.source_symbols, folder.target_symbols)
        )
        avoidance = partial(Avoidance, symbols=self._symbols, pipeline=folder.pipeline)
        self._avoidance = lru_cache(4)(avoidance)

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        order = sorted(range(len(queries)), key=lambda i: -len(queries[i].tokens))
        batches = list(self._batches([queries[i] for i in order], search.beam))
        run = partial(self._search, search=search)
        if min(self._threads, len(batches)) > 1:
            pool = ThreadPoolExecutor(self._threads)
            try:
                found = list(pool.map(run, batches))
            finally:
                pool.shutdown(cancel_futures=True)
        else:
            found = list(map(run, batches))
        by_place = dict(zip(order, chain.from_iterable(found), strict=True))
        return [by_place[i] for i in range(len(queries))]

    def _batches(self, queries: list[Query], beam: int) -> Iterator[list[Query]]:
        start, rows = 0, max(_FEWEST_ROWS, _BATCH_LOGITS // len(self._symbols))
        rows = min(rows, max(_FEWEST_TO_SHARE, beam * -(-len(queries) // self._threads)))
        while start < len(queries):
            length = len(queries[start].tokens) + 1
            fitting = _BATCH_PLACES // (length * (length + _PLACES_A_TOKEN))
            yield queries[start : (start := start + max(1, min(rows // beam, fitting)))]

    def _search(self, queries: list[Query], search: Search) -> list[list[Hypothesis]]:
        source = np.full((len(queries), len(queries[0].tokens) + 1), PAD)
        for row, query in zip(source, queries, strict=True):
            ids = [*(self._source_ids.get(token, UNK) for token in query.tokens), EOS]
            row[: len(ids)] = ids
        inputs = dict(zip(self._encoded, self._encoder.run(None, {"source": source}), strict=True))
        state, beams = inputs.pop("state"), self._beams(queries, search)
        count = np.array([min(beams.candidates, len(self._symbols))])
        usual = np.zeros((1, 1, len(self._symbols)), np.float32)
        usual[..., [PAD, UNK, *self._ids(search.suppress)]] = -math.inf
        for step in range(search.max_length + 1):
            bias = self._bias(usual, step, beams, search)
            moment = {"previous": beams.prefixes[..., step], "state": state, "bias": bias}
            tokens, scores, state = self._step.run(None, inputs | moment | {"count": count})
            sentences, rows = beams.extend(step, tokens, scores)
            if not sentences:
                break
            if len(sentences) < len(state):
                inputs = _only(sentences, inputs)
            state = state.reshape(-1, state.shape[2]).take(rows, axis=0)
        spell = self._symbols.__getitem__
        return [
            [Hypothesis(list(map(spell, ids)), score, len(ids) < limit) for score, ids in ended]
            for ended, limit in zip(beams.results(), beams.limits, strict=True)
        ]

    def _ids(self, tokens: Tokens) -> list[int]:
        return [self._target_ids.get(token, UNK) for token in tokens]

    def _beams(self, queries: list[Query], search: Search) -> Beams:
        if search.sampling:
            return Sampled(queries, search)
        if queries[0].keep:
            phrases = [list(map(self._ids, query.keep)) for query in queries]
            return Keeping(queries, search, phrases, self._avoidance(search.avoid).texts)
        return Beams(queries, search, is_patient=self._is_patient)

    def _bias(self, usual: Array, step: int, beams: Beams, search: Search) -> Array:
        is_last = step in beams.limits
        if not (search.avoid or isinstance(beams, Keeping) or step == 0 or is_last):
            return usual
        bias = np.tile(usual, (*beams.prefixes.shape[:2], 1))
        if step == 0:
            bias[..., EOS] = -math.inf
        elif is_last:
            ending = beams.must_end(step)
            bias[ending, :, :EOS] = bias[ending, :, EOS + 1 :] = -math.inf
        if search.avoid:
            banned, prefixes = self._avoidance(search.avoid).banned, beams.prefixes[..., : step + 1]
            rows = bias.reshape(-1, len(self._symbols))
            for row, prefix in zip(rows, prefixes.reshape(len(rows), -1).tolist(), strict=True):
                row[list(banned(prefix))] = -math.inf
        if isinstance(beams, Keeping):
            beams.steer(bias)
        return bias
