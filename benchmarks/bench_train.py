"""Training speed and memory against stock fairseq: same model, data and batch size."""

import json
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from benchmarks.harness import binarise, in_turn, run, write_pairs
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.kernels.products import library_for

PAIRS = 30_000
STOCK = "--task translation --optimizer adam --criterion label_smoothed_cross_entropy"
FUSED = "--task curriculum_translation --optimizer fused_adam --criterion fused_cross_entropy"
OURS = f"{FUSED} --difficulty none"
COMMON = "--label-smoothing 0.1 --lr 0.0003 --disable-validation --no-save --log-format json"
SMALL = (
    "--cpu --arch transformer_small --share-all-embeddings --max-tokens 2048 --max-update 60 "
    "--log-interval 10"
)
REWRITER = (
    "--cpu --arch rewriter --swap-words 0.2 --max-tokens 1024 --num-workers 0 --max-update 250 "
    "--log-interval 50"
)
# fairseq-train, which then prints its peak of GPU memory. The trainer resets that at each update.
TRAIN = """
from fairseq_cli.train import cli_main
from torch import cuda
peaks, reset = [0], cuda.reset_peak_memory_stats
cuda.reset_peak_memory_stats = lambda: (peaks.append(cuda.max_memory_reserved()), reset())
cli_main()
print(max(peaks) / 2**20)
"""


@dataclass
class Training:
    """Called, it trains and returns real target tokens a second after the first log interval."""

    data: Path
    flags: str
    host_mb: list[float] = field(default_factory=list)
    gpu_mb: list[float] = field(default_factory=list)

    def __call__(self) -> float:
        flags = [*f"{COMMON} {self.flags}".split(), "--save-dir", self.data.parent / "unused"]
        result = run([sys.executable, "-c", TRAIN, self.data, *flags])
        lines = result.output.splitlines()
        _, *rest = [json.loads(x.split("| train_inner |")[1]) for x in lines if "_inner |" in x]
        self.host_mb.append(result.peak_mb)
        self.gpu_mb.append(next(float(x) for x in lines[::-1] if x.replace(".", "").isdigit()))
        return statistics.harmonic_mean(
            *([float(log[key]) for log in rest] for key in ("wps", "wpb"))
        )


def compare(rates: list[float]) -> dict[str, Any]:
    return {"ratio": rates[0] / rates[1], "tokens_per_second": rates[0], "baseline": rates[1]}


def memory(ours: list[float], stock: list[float]) -> dict[str, Any]:
    return {"ratio": max(ours) / max(stock), "mb": max(ours), "baseline_mb": max(stock)}


def make_data(scratch: Path, types: int) -> Path:
    write_pairs(scratch, PAIRS)
    binarise(scratch, "--nwordssrc", types)
    return scratch / "bin"


def matrix_product_rate() -> float:
    """Floating-point operations a second in a large float32 product, by the quicker library."""
    a, b = torch.randn(2, 2048, 2048)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        with library_for(a):
            torch.mm(a, b)
        times.append(time.perf_counter() - start)
    return 2 * 2048**3 / statistics.median(times)


def share_of_products(training: Training, encoder: int, decoder: int, width: int) -> dict[str, Any]:
    """Tokens a second, against the most that the rate of a large matrix product would allow.

    `encoder` and `decoder` count the weights that a token meets, less the output layer. Each
    costs 2 operations in the forward pass, and 4 in the backward pass. Padding is not counted.
    """
    pairs = BinarisedPairs.find(training.data)
    sources = float(pairs.source.offsets[-1] / pairs.target.offsets[-1])
    operations = 6 * (encoder * sources + decoder + width * len(pairs.target_symbols))
    return compare(in_turn(training, lambda: matrix_product_rate() / operations))


def measure(scratch: Path) -> dict[str, Any]:
    data = make_data(scratch, types=4000)
    ours, stock = Training(data, f"{OURS} {SMALL}"), Training(data, f"{STOCK} {SMALL}")
    rates = in_turn(ours, stock)
    results = {"train-cpu": compare(rates), "train-cpu-memory": memory(ours.host_mb, stock.host_mb)}

    rewriter = Training(make_data(scratch, types=2000), f"{OURS} {REWRITER}")
    # In squares of its width. The encoder has LSTMs, attention and keys; the decoder an LSTM, a
    # query and the layer that combines.
    weights = (6 + 4 + 1) * 128**2, (12 + 1 + 2) * 128**2
    results["rewriter-cpu-ceiling"] = share_of_products(rewriter, *weights, width=128)

    flags = "--cpu --arch transeq --max-tokens 2048 --max-update 12 --log-interval 3"
    transeq, gru = Training(make_data(scratch, types=15_000), f"{OURS} {flags}"), 2 * 3 * 300**2
    encoder = 6 * (4 * 300 * 300 + 2 * 300 * 2048) + gru
    return results | {"transeq-cpu-ceiling": share_of_products(transeq, encoder, gru, width=300)}
