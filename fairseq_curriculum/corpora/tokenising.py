"""Tokenising a corpus on all cores, each distinct sentence once."""

import multiprocessing
import signal
from collections.abc import Iterable, Iterator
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


def _tokenise(chunk: str, pipeline: TextPipeline | None = None) -> str:
    """Chunks travel as one string, which costs less to send than a list."""
    tokenize = (pipeline or _worker_pipeline).tokenize
    return "\n".join(" ".join(tokenize(line)) for line in chunk.split("\n"))


def tokenise_all(sentences: Iterable[str], pipeline: TextPipeline, workers: int) -> dict[str, str]:
    """Sentence -> its space-separated words."""
    words = dict.fromkeys(sentences, "")
    distinct = list(words)
    starts = range(0, len(distinct), _CHUNK)
    chunks = ("\n".join(distinct[start : start + _CHUNK]) for start in starts)
    workers = min(workers, len(starts) // 2)
    with ExitStack() as stack:
        results: Iterator[str] = (_tokenise(chunk, pipeline) for chunk in chunks)
        if workers > 1:
            pool = multiprocessing.Pool(workers, _start_worker, (replace(pipeline),))
            results = stack.enter_context(pool).imap(_tokenise, chunks)
        bar = tqdm(total=len(distinct), desc="tokenising", unit=" lines", disable=None, leave=False)
        stack.enter_context(bar)
        for start, result in zip(starts, results, strict=True):
            lines = result.split("\n")
            words.update(zip(distinct[start : start + _CHUNK], lines, strict=True))
            bar.update(len(lines))
    return words
