"""Tokenising a corpus on all cores, each distinct sentence once."""

import multiprocessing
import signal
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace

from tqdm import tqdm

from fairseq_curriculum.text.pipeline import TextPipeline

_CHUNK = 2000

_worker_pipeline: TextPipeline


def _start_worker(pipeline: TextPipeline) -> None:
    global _worker_pipeline
    _worker_pipeline = pipeline
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, once
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _tokenise(sentence: str, pipeline: TextPipeline | None = None) -> str:
    return " ".join((pipeline or _worker_pipeline).tokenize(sentence))


def tokenise_all(sentences: Iterable[str], pipeline: TextPipeline, workers: int) -> dict[str, str]:
    """Sentence -> its space-separated words."""
    distinct = list(dict.fromkeys(sentences))
    with ExitStack() as stack:
        words: Iterable[str] = (_tokenise(sentence, pipeline) for sentence in distinct)
        if (workers := min(workers, len(distinct) // _CHUNK // 2)) > 1:
            pool = multiprocessing.Pool(workers, _start_worker, (replace(pipeline),))
            words = stack.enter_context(pool).imap(_tokenise, distinct, _CHUNK)
        words = tqdm(words, "tokenising", len(distinct), unit=" lines", disable=None, leave=False)
        return dict(zip(distinct, words, strict=True))
