"""Searching with CTranslate2, on the CPU and without torch. It has no word constraints."""

import ctypes
import os
import random
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import ctranslate2

from fairseq_curriculum.cores import thread_limit, usable_cores
from fairseq_curriculum.decoding.engines.engine import TOP_K, Hypothesis, Query, Sampling, Search
from fairseq_curriculum.decoding.folder import CTRANSLATE2_FOLDER, ModelFolder, damaged
from fairseq_curriculum.decoding.options import EngineOptions

# Source tokens times the beam. Small batches keep a step's logits in the processor's cache.
_BATCH_TOKENS = 2560
_LARGE_VOCABULARY = 2**16  # beyond it, batches shrink in proportion
_SCORED_TOKENS = 256  # scoring holds the logits of all steps at once
# CTranslate2's default, with which each thread seeds itself. Any other gives them all one stream.
_NO_SEED = 2**32 - 1


class CTranslate2Engine:
    seeds_each_query = limits_each_query = False

    def __init__(self, folder: ModelFolder, options: EngineOptions) -> None:
        folder.verify(CTRANSLATE2_FOLDER)
        self._path = folder.path / CTRANSLATE2_FOLDER
        self._threads = options.threads or thread_limit() or usable_cores()
        self._frame, self._types = folder.pipeline.frame, len(folder.target_symbols)
        self._load()

    def _load(self) -> None:
        self._translator = self._new_translator(self._threads)
        self._seeded: WeakKeyDictionary[Sampling, Any] = WeakKeyDictionary()
        self._process = os.getpid()
        _LOADED.add(self)

    def _new_translator(self, threads: int) -> Any:
        try:
            # A batch for each core: these models' matrices are too small to share out.
            return ctranslate2.Translator(str(self._path), inter_threads=threads, intra_threads=1)
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise damaged(self._path, error) from error

    def _sampler(self, sampling: Sampling, queries: Sequence[Query]) -> Any:
        """Setting a seed starts its stream again, so each search needs a seed of its own.

        Release 4.9.1 reads it only at a thread's first draw, so a call also needs one new thread.
        """
        if sampling.seed is None:
            ctranslate2.set_random_seed(_NO_SEED)
            return self._translator
        draws = [query.draw for query in queries]
        ctranslate2.set_random_seed(random.Random(f"{sampling.seed} {draws}").getrandbits(31))
        if sampling not in self._seeded:
            self._seeded[sampling] = self._new_translator(1)
        return self._seeded[sampling]

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        if self._process != os.getpid():
            self._load()
        before, after, opening = self._frame
        translator = self._translator
        how: dict[str, float] = {"beam_size": search.beam}
        if sampling := search.sampling:
            translator = self._sampler(sampling, queries)
            how = {
                "beam_size": 1,
                "sampling_topk": min(TOP_K, self._types),
                "sampling_temperature": sampling.temperature,
            }
        sources = [[*before, *query.tokens, *after] for query in queries]
        results = translator.translate_batch(
            sources,
            [list(opening)] * len(queries) if opening else None,
            num_hypotheses=search.beam,
            max_batch_size=self._scaled(_BATCH_TOKENS // search.beam),
            batch_type="tokens",
            max_input_length=0,
            min_decoding_length=len(opening) + 1,
            max_decoding_length=len(opening) + search.max_length,
            disable_unk=True,
            suppress_sequences=[[token] for token in search.suppress],
            return_scores=True,
            **how,
        )
        beams = [list(map(self._hypothesis, r.hypotheses, r.scores)) for r in results]
        self._score_cut_off(sources, beams, search.max_length)
        return beams

    def _scaled(self, tokens: int) -> int:
        return max(1, min(tokens, tokens * _LARGE_VOCABULARY // self._types))

    def _hypothesis(self, tokens: list[str], score: float) -> Hypothesis:
        """CTranslate2's mean counts the opening, as tokens of probability 1."""
        own = tokens[len(self._frame.opening) :]
        return Hypothesis(own, score * (len(tokens) + 1) / (len(own) + 1))

    def _score_cut_off(
        self, sources: list[list[str]], beams: list[list[Hypothesis]], limit: int
    ) -> None:
        """Its search scores no end of the sentence at the limit, which would flatter a loop."""
        opening = self._frame.opening
        cut = [
            (i, j)
            for i, beam in enumerate(beams)
            for j, hypothesis in enumerate(beam)
            if len(hypothesis.tokens) >= limit
        ]
        results = self._translator.score_batch(
            [sources[i] for i, _ in cut],
            [[*opening, *beams[i][j].tokens] for i, j in cut],
            max_batch_size=self._scaled(_SCORED_TOKENS),
            batch_type="tokens",
            max_input_length=0,
        )
        for (i, j), result in zip(cut, results, strict=True):
            own = result.log_probs[len(opening) :]
            beams[i][j] = Hypothesis(beams[i][j].tokens, sum(own) / len(own), finished=False)
        for beam in beams:
            beam.sort(key=lambda hypothesis: -hypothesis.score)


def _abandon_translators() -> None:
    """A forked process has none of a translator's threads, and would wait for them to free it."""
    for engine in _LOADED:
        for translator in (engine._translator, *engine._seeded.values()):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(translator))


_LOADED: WeakSet[CTranslate2Engine] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_translators)
