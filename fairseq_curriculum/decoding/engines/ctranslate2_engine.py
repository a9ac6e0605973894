"""Beam search with CTranslate2, on the CPU and without torch. It has no word constraints."""

from collections.abc import Sequence

import ctranslate2

from fairseq_curriculum.decoding.engines.engine import Hypothesis, Query, Search
from fairseq_curriculum.decoding.folder import CTRANSLATE2_FOLDER, ModelFolder, damaged

# Source tokens times the beam. Small batches keep a step's logits in the processor's cache.
_BATCH_TOKENS = 2560


class CTranslate2Engine:
    def __init__(self, folder: ModelFolder, *, threads: int) -> None:
        path = folder.path / CTRANSLATE2_FOLDER
        try:
            # A batch for each core: these models' matrices are too small to share out.
            self._translator = ctranslate2.Translator(
                str(path), inter_threads=threads, intra_threads=1
            )
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise damaged(path, error) from error

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        results = self._translator.translate_batch(
            [query.tokens for query in queries],
            beam_size=search.beam,
            num_hypotheses=search.beam,
            max_batch_size=max(1, _BATCH_TOKENS // search.beam),
            batch_type="tokens",
            max_input_length=0,
            max_decoding_length=search.max_length,
            disable_unk=True,
            suppress_sequences=[[token] for token in search.suppress],
            return_scores=True,
        )
        return [list(map(Hypothesis, result.hypotheses, result.scores)) for result in results]
