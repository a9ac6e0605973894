"""The default model on ONNX Runtime against fairseq, with a glossary, and behind `serve`.

`python -m benchmarks engine` trains a model on the synthetic corpus first. For a real one:

    python -m benchmarks.bench_engine CHECKPOINT PREPARED
"""

import compileall
import gc
import json
import logging
import random
import re
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import fairseq_curriculum
from benchmarks.bench_paraphrase import first_answer
from benchmarks.harness import CLI, hardware, in_turn, run
from fairseq_curriculum import Paraphraser, train
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.stages.export import ExportOptions, export
from fairseq_curriculum.storage.lines import read_lines

_CLIENTS, _SINGLES, _IN_PROCESS, _TERMS, _TERMS_IN_USE = 16, 50, 1000, 10_000, 100


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _against(ours: float, theirs: float) -> dict[str, float]:
    return {
        "ratio": round(theirs / ours, 2),
        "seconds": round(ours, 4),
        "against": round(theirs, 4),
    }


def _glossary(lines: Sequence[str], path: Path) -> Path:
    """Made-up terms, and some of the text's own words, which are to be kept."""
    rng, own = random.Random(1), sorted(set(re.findall(r"\w{4,}", " ".join(lines).lower())))
    terms = {"".join(rng.choices(string.ascii_lowercase, k=9)) for _ in range(_TERMS)}
    terms.update(rng.sample(own, min(_TERMS_IN_USE, len(own) // 20)))
    path.write_text("".join(f"{term}\t{term}\n" for term in sorted(terms)), encoding="utf-8")
    return path


def _served(model: Path, lines: list[str], batch: Callable[[], float]) -> list[float]:
    """Seconds for clients that each send one sentence at a time, and for `batch`."""
    argv = [*CLI, "serve", str(model), "--port", "0"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.findall(r":(\d+)/", server.stderr.readline())[0])

            def client(own: list[str]) -> None:
                connection = HTTPConnection("127.0.0.1", port)
                for line in own:
                    connection.request(
                        "POST", "/paraphrase", json.dumps({"texts": [line]}).encode()
                    )
                    json.load(connection.getresponse())["results"]

            shares = [lines[i::_CLIENTS] for i in range(_CLIENTS)]
            with ThreadPoolExecutor(_CLIENTS) as pool:
                return in_turn(lambda: _seconds(lambda: list(pool.map(client, shares))), batch)
        finally:
            server.terminate()


def compare(checkpoint: Path, prepared: Path, scratch: Path) -> dict[str, dict[str, Any]]:
    logging.disable(logging.WARNING)
    compileall.compile_dir(fairseq_curriculum.__path__[0], quiet=1)  # as pip does for the rest
    data = PreparedFolder.open(prepared)
    model = export(checkpoint, prepared, scratch / "model", ExportOptions(dev_sentences=0)).path
    lines = read_lines(sources := data.source("test"))
    some, results = lines[:_IN_PROCESS], {}

    # Quicker than its defaults: large batches, and a length limit that is no looser than ours.
    flags = "--task curriculum_translation --cpu --beam 5 --max-len-a 2 --max-len-b 10"
    arguments = [data.bin, "--path", checkpoint, "--results-path", scratch, "--batch-size", 128]
    stock, ours = FairseqCommand("generate", [*arguments, *flags.split()]).argv, []

    def paraphrasing() -> float:
        ours.append(run([*CLI, "paraphrase", model], stdin=sources))
        return ours[-1].seconds

    results["engine"] = _against(*in_turn(paraphrasing, lambda: run(stock).seconds))
    results["engine"] |= {"sentences": len(lines), "peak_mb": round(max(r.peak_mb for r in ours))}

    firsts = (lambda e=e: first_answer(model, lines[0], e) for e in ("onnx", "fairseq"))
    results["engine-first-answer"] = _against(*in_turn(*firsts))
    quick, slow = (Paraphraser.load(model, engine=e, device="cpu") for e in ("onnx", "fairseq"))
    gc.freeze()  # or a collection among torch's many objects would fall on some timings
    singly = (
        lambda p=p: _seconds(lambda: list(map(p, lines[:_SINGLES]))) / _SINGLES
        for p in (quick, slow)
    )
    results["engine-single-sentence"] = _against(*in_turn(*singly, rounds=2))

    def batch() -> float:
        return _seconds(lambda: quick(some))

    for name, own in {"unused": [], "in-use": some}.items():
        glossed = partial(quick, some, glossary=_glossary(own, scratch / f"{name}.tsv"))
        results[f"engine-glossary-{name}"] = _against(*in_turn(partial(_seconds, glossed), batch))
    results["engine-served"] = _against(*_served(model, some, batch))
    return results


def measure(scratch: Path) -> dict[str, dict[str, Any]]:
    train(synthetic_pairs(8000), scratch / "trained", max_update=300, test_size=3000)
    (checkpoint,) = scratch.glob("trained.work/runs/*/checkpoint_best.pt")
    return compare(checkpoint, next(scratch.glob("trained.work/data/*/prepared")), scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measured = compare(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
    print(hardware(), *(f"{name}: {json.dumps(one)}" for name, one in measured.items()), sep="\n")
