"""Stands in for fairseq-train and fairseq-generate, in milliseconds: `stand_in.py TOOL ARGUMENTS`.

It writes what they write. Dev BLEU is 10, 30, 39, 40 and 38 over the budget, less 5 for each
doubling of the rate away from 0.002. An output is the reference, or with `--flawed` every second
one is the source. `--crash` fails, and `--hold FILE` waits for as long as that file exists.
A rate above 1 diverges, that in $STAND_IN_NO_MEMORY fails by accident, and `--dropuot` is refused.
"""

import json
import math
import os
import sys
import time
from pathlib import Path

tool, data, *words = sys.argv[1:]


def flag(name, default=None):
    return words[words.index(name) + 1] if name in words else default


def report(event, **facts):
    with Path(flag("--save-dir"), "events.jsonl").open("a") as stream:
        print(json.dumps({"event": event, **facts}), file=stream)


def train():
    folder, budget = Path(flag("--save-dir")), int(flag("--max-update"))
    (folder / "pid").write_text(str(os.getpid()))
    while Path(flag("--hold", folder / "nothing")).exists():
        time.sleep(0.02)
    report(
        "started",
        version=1,
        training=int(os.getenv("STAND_IN_TRAINING", 2)),
        update=0,
        epoch_updates=100,
        precision="off",
    )
    if "--crash" in words or float(flag("--lr")) > 1:
        report("diverged")
        sys.exit("FloatingPointError: <b>gradients</b> are Nan/Inf")
    if flag("--lr") == os.getenv("STAND_IN_NO_MEMORY"):
        sys.exit("torch.OutOfMemoryError: CUDA out of memory")
    penalty = 5 * abs(math.log2(float(flag("--lr")) / 0.002))
    for number, bleu in enumerate([10, 30, 39, 40, 38], 1):
        update = number * budget // 5
        report("validated", update=update, tokens=100 * update, loss=3, bleu=bleu - penalty)
    for name in ("best", "last", "1_5"):
        (folder / f"checkpoint_{name}.pt").write_text(json.dumps(words))
    report("ended")


def generate():
    split, flawed = flag("--gen-subset"), "--flawed" in Path(flag("--path")).read_text()
    sides = [Path(data, "..", "text", f"{split}.{side}").read_text() for side in ("src", "ref0")]
    pairs = zip(*map(str.splitlines, sides), strict=True)
    lines = [f"H-{i}\t-1.0\t{pair[not (flawed and i % 2)]}\n" for i, pair in enumerate(pairs)]
    text = "".join(reversed(lines)) + f"Generate {split} with beam=5: BLEU4 = 0\n"
    Path(flag("--results-path"), f"generate-{split}.txt").write_text(text)


def note(event):
    entry = {"event": event, "tool": tool, "words": words, "threads": os.getenv("OMP_NUM_THREADS")}
    with Path(os.environ["STAND_IN_CALLS"]).open("a") as stream:
        stream.write(json.dumps(entry | {"gpus": os.getenv("CUDA_VISIBLE_DEVICES")}) + "\n")


note("start")
if "--dropuot" in words:
    print(f"{tool}.py: error: unrecognized arguments: --dropuot {flag('--dropuot')}")
    sys.exit(2)
{"train": train, "generate": generate}[tool]()
note("end")
