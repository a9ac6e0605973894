"""The training benchmark on a GPU, where there is one."""

from pathlib import Path
from typing import Any

import torch

from benchmarks.bench_train import OURS, STOCK, Training, compare, make_data, memory
from benchmarks.harness import in_turn

PRECISIONS = {"fp32": "", "bf16": "--bf16"}
# The first interval is about an epoch, in which CUDA graphs are captured.
FLAGS = "--max-tokens 4096 --num-workers 4 --max-update 300 --log-interval 100"


def measure(scratch: Path) -> dict[str, Any]:
    if not torch.cuda.is_available():
        return {}
    data, results = make_data(scratch, types=15_836), {}
    for arch in ("transformer_gyafc", "transeq"):
        for precision, flag in PRECISIONS.items():
            variants = {"": OURS, "-graphs": f"{OURS} --cuda-graphs", "-baseline": STOCK}
            runs = [Training(data, f"{x} --arch {arch} {FLAGS} {flag}") for x in variants.values()]
            rates, stock = in_turn(*runs, rounds=2), runs[-1]
            for suffix, ours, rate in zip(variants, runs[:-1], rates, strict=False):
                name = f"train-gpu-{arch}-{precision}{suffix}"
                start = sum(ours.first_interval) / sum(stock.first_interval)
                results[name] = compare([rate, rates[-1]]) | {"first_interval_ratio": start}
                results[f"{name}-memory"] = memory(ours.gpu_mb, stock.gpu_mb)
    return results
