"""`--mixed-precision bf16` against `off` on a CPU that has bfloat16 instructions."""

from pathlib import Path
from typing import Any

import torch

from benchmarks.bench_train import OURS, Training, compare, make_data
from benchmarks.harness import in_turn
from fairseq_curriculum.training.precision import has_native_bfloat16

MODELS = {"transeq": 15_000, "transformer_gyafc": 15_000, "transformer_small": 4000}  # their types


def measure(scratch: Path) -> dict[str, Any]:
    if not has_native_bfloat16(torch.device("cpu")):
        print("precision: skipped, as this CPU has no bfloat16 instructions")
        return {}
    results = {}
    for arch, types in MODELS.items():
        data = make_data(scratch, types)
        flags = f"{OURS} --cpu --arch {arch} --max-tokens 2048 --max-update 24 --log-interval 4"
        runs = (Training(data, f"{flags} --mixed-precision {choice}") for choice in ("bf16", "off"))
        results[f"bf16-{arch}"] = compare(in_turn(*runs))
    return results
