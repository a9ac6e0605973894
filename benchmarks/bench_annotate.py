"""What sidecars add to fairseq-preprocess, and how annotation scales."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.data.indexed_dataset import MMapIndexedDataset

from benchmarks.harness import CLI, binarise, in_turn, run, write_pairs
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS
from fairseq_curriculum.curriculum.sidecars import annotate
from fairseq_curriculum.formats.binarised import BinarisedPairs

PAIRS = 50_000


def _repeat(folder: Path, times: int) -> Path:
    """The data folder with its pairs repeated, as fairseq-preprocess would take minutes to make."""
    copy = folder.with_name(f"times-{times}")
    copy.mkdir()
    for lang in ("src", "tgt"):
        name = f"train.src-tgt.{lang}"
        index = MMapIndexedDataset.Index(str(folder / f"{name}.idx"))
        with MMapIndexedDataset.Index.writer(str(copy / f"{name}.idx"), index.dtype) as writer:
            writer.write(np.tile(index.sizes, times).tolist())
        (copy / f"{name}.bin").write_bytes((folder / f"{name}.bin").read_bytes() * times)
        (copy / f"dict.{lang}.txt").write_bytes((folder / f"dict.{lang}.txt").read_bytes())
    return copy


def measure(scratch: Path) -> dict[str, Any]:
    write_pairs(scratch, PAIRS)

    def annotation() -> float:
        start = time.perf_counter()
        annotate(BinarisedPairs.find(scratch / "bin"), DEFAULT_METRICS)
        return time.perf_counter() - start

    stock, ours, alone = in_turn(
        lambda: binarise(scratch, task="translation").seconds,
        lambda: binarise(scratch).seconds,
        annotation,
    )
    small, large = (
        run([*CLI, "annotate", _repeat(scratch / "bin", pairs // PAIRS)])
        for pairs in (200_000, 2_000_000)
    )
    return {
        "annotate-overhead": {"ratio": alone / stock, "seconds": alone, "stock_seconds": stock},
        "preprocess": {"ratio": ours / stock, "seconds": ours},
        "annotate-scaling": {
            "ratio": large.seconds / small.seconds,
            "seconds": large.seconds,
            "peak_mb": large.peak_mb,
        },
    }
