"""The training benchmark on a GPU, where there is one."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from benchmarks.bench_train import OURS, STOCK, Training, compare, make_data, memory
from benchmarks.harness import in_turn

ARCHITECTURES = ("rewriter", "transformer_gyafc", "transeq")
PRECISIONS = {"fp32": "", "bf16": "--bf16"}
FLAGS = "--max-tokens 4096 --num-workers 4 --max-update 300 --log-interval 100"


def measure(scratch: Path, architectures: Sequence[str] = ARCHITECTURES) -> dict[str, Any]:
    if not torch.cuda.is_available():
        return {}
    data, results = make_data(scratch, types=15_836), {}
    for arch in architectures:
        for precision, flag in PRECISIONS.items():
            name, flags = f"train-gpu-{arch}-{precision}", f"--arch {arch} {FLAGS} {flag}"
            ours, stock = (Training(data, f"{parts} {flags}") for parts in (OURS, STOCK))
            results[name] = compare(in_turn(ours, stock, rounds=2))
            results[f"{name}-memory"] = memory(ours.gpu_mb, stock.gpu_mb)
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for key, result in measure(Path(folder), sys.argv[1:]).items():
            print(f"{key}: {', '.join(f'{name} {value:,.2f}' for name, value in result.items())}")
