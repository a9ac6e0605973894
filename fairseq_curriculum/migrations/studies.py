"""Studies and work folders of release 0.1.0, whose finished runs must go on counting."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairseq_curriculum.formats.events import Event, read_events

COMPARE = Path(__file__).with_name("compare-1.toml")
"""What `compare` was: a plain transformer on Moses's tokens. A study that began so goes on so."""

_RECORD = re.compile(r"\| \w+ \| (\{\"epoch\".*\})$", re.MULTILINE)


def began_as_compare(out: Path, recipe: dict[str, Any]) -> bool:
    """`recipe` is the one in the study's experiment.json, and empty if that is lost."""
    if not recipe:
        records = out.glob("runs/baseline-seed*/step.json")
        return any(is_earlier_run(p.parent) and b'"digest"' not in p.read_bytes() for p in records)
    return recipe.get("version") == 1 and "hard-first" in recipe.get("arms", ())


def is_earlier_run(run: Path) -> bool:
    """Whether release 0.1.0 began it: it has a folder, but no first event that states a version."""
    return run.is_dir() and "version" not in next(read_events(run), {})


def earlier_training(run: Path, arch: str) -> int:
    """Its `TRAINING` number. TRANSEQ's start changed as runs began to repeat their fingerprint."""
    return 1 if arch.startswith("transeq") and not any(run.glob("data-*")) else 2


def events_in_log(log: Path) -> Iterator[Event]:
    """Those that a run would report today. Its tokens follow from the logged mean of a batch."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    records = []
    for line in _RECORD.findall(text):
        with suppress(ValueError):  # cut short by a kill
            records.append(
                {name: float(value) for name, value in json.loads(line).items() if value}
            )
    means = {int(r["num_updates"]): r["wpb"] for r in records if "wpb" in r}
    of_epochs = [r["train_wpb"] for r in records if r.get("train_wpb")]
    spans = sorted(means.items()) or [(0, of_epochs[-1] if of_epochs else 0)]
    for precision in set(re.findall(r"\| mixed precision: (\w+) ", text)):
        yield {"event": "started", "update": 0, "epoch_updates": 0, "precision": precision}
    for record in (r for r in records if "valid_num_updates" in r):
        update = int(record["valid_num_updates"])
        scores = {n: record[f"valid_{n}"] for n in ("loss", "bleu") if f"valid_{n}" in record}
        yield {"event": "validated", "update": update, "tokens": _tokens(update, spans), **scores}
    if "| done training in " in text[-4000:]:
        yield {"event": "ended"}
    elif "FloatingPointError: " in text[-20_000:]:
        yield {"event": "diverged"}


def _tokens(update: int, spans: list[tuple[int, float]]) -> int:
    """Each span ends at an update, and gives the mean tokens of a batch since the one before."""
    total, start = 0.0, 0
    for end, mean in [*spans, (update, spans[-1][1])]:
        total += mean * (min(end, update) - start)
        start = min(end, update)
    return round(total)


def reported_curve(run: Path, lr: object) -> Any:
    """What report.json kept of a run whose step.json, of version 1, has no curve; or None.

    Of a rate that lost the search, that is only its best score.
    """
    folder = f"{run.parent.name}/{run.name}"
    with suppress(OSError, LookupError, TypeError, ValueError):
        report = json.loads((run.parent.parent / "report.json").read_bytes())
        if any(step["folder"] == folder for step in report["steps"]):
            sizes = report["sizes"]
            (size,) = (s for s in sizes if not s["size"] or run.name.startswith(f"{s['size']}-"))
            for curve in (c for c in size["curves"] if c["log"].startswith(f"{folder}/")):
                return curve
            best = {"update": 0, "tokens": 0, "value": float(size["lr_trials"][str(lr)])}
            return {"metric": size["curves"][0]["metric"], "points": [best]}
    return None
