"""`score` with every metric but METEOR, against sacreBLEU's command computing BLEU alone."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import in_turn, run, sentence_pairs
from fairseq_curriculum.evaluation import METRICS

SENTENCES = 4_000
WIDTH = 300

# The command, timed from outside; it reports the part of that time spent in reading vectors.
_SCORE = """
import time
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.evaluation.metrics import word_vectors as embedding

def timed(*args, read=embedding.read_vectors, **options):
    start = time.perf_counter()
    vectors = read(*args, **options)
    print("loading:", time.perf_counter() - start, flush=True)
    return vectors

embedding.read_vectors = timed
assert main() == 0
"""


class Task:
    """One system whose output is never its source: half of that, then half of its reference."""

    def __init__(self, folder: Path, count: int) -> None:
        folder.mkdir()
        sources, references = zip(*sentence_pairs(count), strict=True)
        outputs = []
        for source, reference in zip(sources, references, strict=True):
            first, second = source.split(), reference.split()
            outputs.append(" ".join(["so", *first[: len(first) // 2], *second[len(second) // 2 :]]))
        words = sorted({word for line in [*sources, *references] for word in line.split()})
        rng = np.random.default_rng(0)
        rows = [" ".join(map(str, row)) for row in rng.normal(size=(100, WIDTH)).round(4)]
        vectors = [f"{word} {rows[number % len(rows)]}" for number, word in enumerate(words)]
        files = {"source": sources, "reference": references, "output": outputs, "vectors": vectors}
        for name, lines in files.items():
            (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        self.folder, self.peak_mb, self.bleu = folder, 0.0, set[float]()

    def sacrebleu(self) -> float:
        files = [self.folder / "reference", "-i", self.folder / "output"]
        done = run([sys.executable, "-m", "sacrebleu", *files, "-b", "-w", 4, "--force"])
        self.bleu.add(float(done.output))
        return done.seconds

    def score(self) -> float:
        metrics = ",".join(name for name in METRICS if name != "meteor")
        options = [f"--{name}={self.folder / name}" for name in ("source", "reference", "vectors")]
        options += [f"--metrics={metrics}", "--format=json"]
        done = run([sys.executable, "-c", _SCORE, "score", self.folder / "output", *options])
        loading = float(re.findall(r"^loading: (.+)", done.output, re.MULTILINE)[0])
        report, _ = json.JSONDecoder().raw_decode(done.output, done.output.index("{"))
        self.bleu.add(round(report["systems"]["output"]["bleu"]["score"], 4))
        self.peak_mb = done.peak_mb
        return done.seconds - loading


def measure(scratch: Path) -> dict[str, dict[str, Any]]:
    small, large = Task(scratch / "small", SENTENCES), Task(scratch / "large", 10 * SENTENCES)
    ours, theirs = in_turn(small.score, small.sacrebleu, rounds=3)
    ours_large, theirs_large = in_turn(large.score, large.sacrebleu, rounds=1)
    if len(small.bleu) != 1 or len(large.bleu) != 1:
        raise RuntimeError(f"the two commands disagree on BLEU: {small.bleu}, {large.bleu}")
    return {
        "score": {
            "ratio": round(ours / theirs, 2),
            "sentences": SENTENCES,
            "seconds": round(ours, 2),
            "sacrebleu_seconds": round(theirs, 2),
            "peak_mb": round(small.peak_mb),
        },
        "score-tenfold": {
            "ratio": round(ours_large / ours, 2),
            "memory_ratio": round(large.peak_mb / small.peak_mb, 2),
            "seconds": round(ours_large, 2),
            "sacrebleu_seconds": round(theirs_large, 2),
            "peak_mb": round(large.peak_mb),
        },
    }
