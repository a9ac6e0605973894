"""What the benchmarks share: timing commands in turn, and pairs to run them on."""

import os
import platform
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path

from fairseq_curriculum.commands import FairseqCommand

CLI = [sys.executable, "-m", "fairseq_curriculum"]
# fairseq would start a rank on each GPU, where the benchmarks mean one.
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


# A process starts with its parent's peak memory as its own, so a small one goes in between.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, end="")
sys.exit(status != 0)
"""


def run(argv: Sequence[object], *, stdin: Path | None = None) -> Run:
    """Runs a command to its end. Memory is the peak of its largest process."""
    command = [sys.executable, "-S", "-c", _MEASURE, *map(str, argv)]
    with tempfile.TemporaryFile("w+") as log, Path(stdin or os.devnull).open() as source:
        failed = subprocess.call(command, stdin=source, stdout=log, stderr=log)
        log.seek(0)
        output = log.read()
    if failed:
        raise RuntimeError(f"{argv} failed:\n{output[-4000:]}")
    output, seconds, cpu, peak = output.rsplit(" ", 3)
    megabytes = int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(float(seconds), float(cpu), megabytes, output)


def in_turn(*measurements: Callable[[], float], rounds: int = 3) -> list[float]:
    """The median of each measurement, taken in turn so that drift falls on all alike."""
    rows = [[measure() for measure in measurements] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def real_data(name: str) -> Path | None:
    folder = os.environ.get("FAIRSEQ_CURRICULUM_DATA")
    return Path(folder, name) if folder else None


def sentence_pairs(count: int) -> list[tuple[str, str]]:
    """Tokenised pairs: Quora's, repeated as needed, or generated ones of similar lengths."""
    if path := real_data("quora/pairs-85k.tsv"):
        rows = [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n") if line]
        return [(rows[i % len(rows)][0], rows[i % len(rows)][1]) for i in range(count)]
    rng = random.Random(0)
    words = [f"w{rank}" for rank in range(20_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def phrase(length: int) -> list[str]:
        return rng.choices(words, cum_weights=zipf, k=length)

    pairs = []
    for _ in range(count):
        source = phrase(3 + int(rng.gammavariate(3, 2.3)))
        kept = rng.randint(1, len(source))
        target = source[:kept] + phrase(max(1, len(source) - kept + rng.randint(-3, 3)))
        pairs.append((" ".join(source), " ".join(target)))
    return pairs


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    parts = [f"{os.cpu_count()} x {model[1] if model else platform.processor()}"]
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        parts += subprocess.run(query, capture_output=True, text=True).stdout.splitlines()[:1]
    return ", ".join([*parts, f"Python {platform.python_version()}", f"torch {version('torch')}"])


def write_pairs(folder: Path, count: int) -> None:
    """Writes `train` and a small `valid` for `binarise`."""
    pairs = sentence_pairs(count + 200)
    for split, part in {"train": pairs[:count], "valid": pairs[count:]}.items():
        for lang, side in zip(("src", "tgt"), zip(*part, strict=True), strict=True):
            (folder / f"{split}.{lang}").write_text("\n".join(side) + "\n", encoding="utf-8")


def binarise(folder: Path, *options: object, task: str = "curriculum_translation") -> Run:
    """Makes `folder/bin` anew."""
    shutil.rmtree(folder / "bin", ignore_errors=True)
    arguments = [
        "--task", task, "-s", "src", "-t", "tgt", "--joined-dictionary",
        "--destdir", folder / "bin",
        "--trainpref", folder / "train", "--validpref", folder / "valid", *options,
    ]  # fmt: skip
    return run(FairseqCommand("preprocess", arguments).argv)
