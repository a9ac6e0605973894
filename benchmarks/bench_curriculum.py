"""Training speed with the curriculum on, all of it in the ramp, against off."""

from pathlib import Path
from typing import Any

from benchmarks.bench_train import FUSED, OURS, SMALL, Training, compare, make_data
from benchmarks.harness import in_turn


def measure(scratch: Path) -> dict[str, Any]:
    data = make_data(scratch, types=4000)
    on, off = (Training(data, f"{x} {SMALL}") for x in (f"{FUSED} --competence-steps 60", OURS))
    # The expected difference is smaller than a machine's noise, hence more rounds.
    return {"curriculum-on-off": compare(in_turn(on, off, rounds=5))}
