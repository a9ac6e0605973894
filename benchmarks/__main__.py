"""Runs each `bench_NAME.py`'s `measure(scratch)` and gathers benchmarks/results.json.

`python -m benchmarks quality` and `curricula` are apart: they train on the public corpora.
"""

import argparse
import importlib
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import curricula, quality
from benchmarks.harness import hardware
from fairseq_curriculum.storage.staging import write_text

HERE = Path(__file__).parent


def main() -> None:
    names = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(names)} (all)")
    chosen = parser.parse_args().names or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}")

    path = HERE / "results.json"
    results = json.loads(path.read_text()) if path.exists() and chosen != names else {}
    machine = hardware()
    print(machine)
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            measured = importlib.import_module(f"benchmarks.bench_{name}").measure(Path(scratch))
        for key, result in measured.items():
            results[key] = result | {"hardware": machine}
            print(f"{key}: {json.dumps(result)}", flush=True)
        write_text(path, json.dumps(results, indent=2) + "\n")


APART = {"quality": quality.main, "curricula": curricula.main}
if sys.argv[1:] and sys.argv[1] in APART:
    APART[sys.argv[1]](sys.argv[2:])
else:
    main()
