"""step.json: how a step ran. It, and not the log, says that the step is finished."""

import json
from pathlib import Path
from typing import Any, NotRequired

from typing_extensions import TypedDict

from fairseq_curriculum.storage.versioned import DamagedError, Format

RECORD_FILE = "step.json"
_STAMP = "data-"


class _StoredPoint(TypedDict):
    update: int
    tokens: int
    value: float


class StoredCurve(TypedDict):
    metric: str
    points: list[_StoredPoint]


class Record(TypedDict):
    data: str
    """The fingerprint of what the step read."""
    state: str
    error: str
    attempts: list[dict[str, Any]]
    curve: NotRequired[StoredCurve]
    """Of a finished training step. Version 1 left it in the log."""
    diverged: NotRequired[bool]
    mixed_precision: NotRequired[list[str]]
    """What a training step chose: off or bf16, or both if it was resumed on another device."""


RECORD = Format(
    "fairseq-curriculum experiment step",
    2,
    Record,
    "it is written anew from the step's other files",
)


def read_record(folder: Path) -> Record | None:
    """None if there is none, or a damaged one."""
    try:
        return RECORD.read(folder / RECORD_FILE) if (folder / RECORD_FILE).is_file() else None
    except DamagedError:
        return None


def stamp(folder: Path, data: str) -> None:
    """Repeats the record's fingerprint as an empty file's name, which outlasts damage to both."""
    (folder / f"{_STAMP}{data}").touch()


def data_read(folder: Path) -> str | None:
    """The fingerprint of what the step in `folder` read, if that is known."""
    if record := read_record(folder):
        return record["data"]
    return next((path.name.removeprefix(_STAMP) for path in folder.glob(f"{_STAMP}*")), None)


def folder_for(usual: Path, data: str) -> Path:
    """Where a step runs on `data`: beside its usual folder, if that has work on other data."""
    other = usual.with_name(f"{usual.name}-{data[:6]}")
    return other if data and (other.exists() or data_read(usual) not in (None, data)) else usual


def reported_curve(train: Path, lr: object) -> StoredCurve | None:
    """What the study's report.json kept of a run whose record has no curve and whose log is gone.

    Of a rate that lost the search, that is only its best score.
    """
    folder = f"{train.parent.name}/{train.name}"
    try:
        report = json.loads((train.parent.parent / "report.json").read_bytes())
        if not any(step["folder"] == folder for step in report["steps"]):
            return None
        (size,) = (
            s for s in report["sizes"] if not s["size"] or train.name.startswith(f"{s['size']}-")
        )
        for curve in size["curves"]:
            if curve["log"].startswith(f"{folder}/"):
                return {"metric": curve["metric"], "points": curve["points"]}
        best = _StoredPoint(update=0, tokens=0, value=float(size["lr_trials"][str(lr)]))
        return {"metric": size["curves"][0]["metric"], "points": [best]}
    except (OSError, LookupError, TypeError, ValueError):
        return None
