"""Every GPU test and benchmark, and `train` on one corpus, as a table for docs/speed.md.

Each part is one command, which is stopped before ten minutes. Name some to run only those.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from tabulate import tabulate

from benchmarks import bench_gpu
from benchmarks.harness import CLI, hardware, real_data
from fairseq_curriculum.demo.corpus import synthetic_pairs

_MOST_SECONDS = 570
_PYTEST = [sys.executable, "-m", "pytest", "--quiet", "--tb=short", "-k", "gpu"]
_OWN_PART = ("tests/models", "tests/speed")


def _parts(scratch: Path) -> dict[str, tuple[list[object], str]]:
    """Each part's command, and a pattern for the lines of its output that give its result."""
    if stif := real_data("stif"):
        corpus = [stif / "train.src", scratch / "model", "--target", stif / "train.tgt"]
    else:
        corpus = [scratch / "pairs.json", scratch / "model"]
        records = [{"source": source, "target": target} for source, target in synthetic_pairs(2000)]
        (scratch / "pairs.json").write_text(json.dumps(records))
    counts, others = r"^\d+ \w+.* in [\d.]+s", [f"--ignore={folder}" for folder in _OWN_PART]
    bench = [sys.executable, "-m", "benchmarks.bench_gpu"]
    return {
        **{f"test-{Path(folder).name}": ([*_PYTEST, folder], counts) for folder in _OWN_PART},
        "test-others": ([*_PYTEST, *others], counts),
        **{f"bench-{arch}": ([*bench, arch], "^train-gpu.*") for arch in bench_gpu.ARCHITECTURES},
        "train": ([*CLI, "train", *corpus], r"^(?:model|copy) +[\d.]+ ± [\d.]+"),
    }


def _run(name: str, argv: list[object], pattern: str) -> dict[str, object]:
    print(f"running {name}", file=sys.stderr, flush=True)
    start, words = time.perf_counter(), list(map(str, argv))
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=_MOST_SECONDS)
    except subprocess.TimeoutExpired:
        return {"part": name, "status": "timed out", "seconds": _MOST_SECONDS, "result": ""}
    if done.returncode:
        print(done.stdout[-8000:], done.stderr[-4000:], file=sys.stderr)
    found = "; ".join(" ".join(line.split()) for line in re.findall(pattern, done.stdout, re.M))
    status, seconds = "failed" if done.returncode else "passed", time.perf_counter() - start
    return {"part": name, "status": status, "seconds": round(seconds), "result": found}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        parts = _parts(Path(scratch))
        parser = argparse.ArgumentParser(prog="make gpu-check", description=__doc__)
        parser.add_argument("names", nargs="*", metavar="PART", help=f"{', '.join(parts)} (all)")
        if unknown := set(names := parser.parse_args().names or list(parts)) - set(parts):
            parser.error(f"no part named {min(unknown)}; choose from {', '.join(parts)}")
        if not torch.cuda.is_available():
            sys.exit("torch sees no GPU, so there is nothing to check")
        rows = [_run(name, *parts[name]) for name in names]
    print(hardware(), tabulate(rows, "keys", "github"), sep="\n\n")
    sys.exit(any(row["status"] != "passed" for row in rows))


if __name__ == "__main__":
    main()
