"""One command in a folder of its own: what it makes, from what, and whether it is done.

There is one rule: a step is done when what it makes is whole, whoever ran the command. step.json
only records how it ran. A folder's name ends in a fingerprint of the step's settings, so other
settings get another folder, and nothing that took training is deleted.
"""

import logging
import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, NotRequired, cast

from typing_extensions import TypedDict

from fairseq_curriculum.commands import Command, Flags
from fairseq_curriculum.storage.versioned import DamagedError, Format
from fairseq_curriculum.text.cleaning import printable

logger = logging.getLogger(__name__)

RECORD_FILE, _STAMP = "step.json", "data-"


class _StoredPoint(TypedDict):
    update: int
    tokens: int
    value: float


class _StoredCurve(TypedDict):
    metric: str
    points: list[_StoredPoint]


class Record(TypedDict):
    data: str
    """The fingerprint of what the step read."""
    state: str
    error: str
    attempts: list[dict[str, Any]]
    curve: NotRequired[_StoredCurve]
    """Of a finished training step. Version 1 left it in the log."""
    diverged: NotRequired[bool]
    training: NotRequired[int]
    series: NotRequired[str]
    """Of a run of `train`: the fingerprint of all its settings but its budget."""
    mixed_precision: NotRequired[list[str]]
    """What a training step chose: off or bf16, or both if it was resumed on another device."""


_RECORD = Format(
    "fairseq-curriculum experiment step", 2, Record, "it is written anew from the step's files"
)


def read_record(folder: Path) -> Record | None:
    """None if there is none, or a damaged one."""
    try:
        return _RECORD.read(folder / RECORD_FILE) if (folder / RECORD_FILE).is_file() else None
    except DamagedError:
        return None


def last_error(printed: str) -> str:
    """To quote to the user: the last error in it, leaving out torchrun's own, or its last line."""
    lines = printed.strip().splitlines()[-100:] or ["it printed nothing"]
    errors = [line for line in lines if re.search(r"[Ee]rror: \S", line)]
    return printable(re.sub(r"^(\S+: )?error: ", "", (errors or lines)[-1].strip())[:500])


def _data_read(folder: Path) -> str | None:
    if record := read_record(folder):
        return record["data"]
    return next((path.name.removeprefix(_STAMP) for path in folder.glob(f"{_STAMP}*")), None)


@dataclass(kw_only=True)
class Step:
    stage: ClassVar[str]
    name: str
    folder: Path
    flags: Flags = field(default_factory=dict)
    data: str = ""
    """The fingerprint of what it reads."""
    waits_for: list[str] = field(default_factory=list)
    """What must be done or known before it can start."""
    ranks: int = 1

    def __post_init__(self) -> None:
        """It runs beside its usual folder, if that holds work on other data."""
        other = self.folder.with_name(f"{self.folder.name}-{self.data[:6]}")
        if self.data and (other.exists() or _data_read(self.folder) not in (None, self.data)):
            self.folder = other

    @property
    def command(self) -> Command:
        raise NotImplementedError

    @property
    def stdout(self) -> Path | None:
        """Where the command's results go, if not into the log."""
        return None

    def is_whole(self) -> bool:
        """Whether all that the command makes is there."""
        raise NotImplementedError

    def make_ready(self) -> None:
        """Sets aside what is in the command's way. Raises `UserError` if it cannot run."""
        if self.record["state"] == "done":
            self.set_aside("some of what it wrote is gone")

    def tidy(self) -> None:
        """Called once it is done, and harmless to call again."""

    @property
    def done(self) -> bool:
        return not self.waits_for and self.is_whole()

    @property
    def state(self) -> str:
        """waiting, done or else, by its record, new, started or failed."""
        if self.waits_for or self.done:
            return "waiting" if self.waits_for else "done"
        return self.record["state"].replace("done", "new")

    def after(self, other: "Step") -> None:
        """Waits for `other`, unless either is done."""
        if not (other.done or self.done):
            self.waits_for.append(other.name)

    @property
    def record(self) -> Record:
        new = Record(data=self.data, state="new", error="", attempts=[])
        return read_record(self.folder) or new

    def note(self, **changes: Any) -> None:
        path = self.folder / RECORD_FILE
        if path.is_file() and not read_record(self.folder):
            logger.warning(f"warning: {_RECORD.damaged(path, 'unreadable')}")
            if self.data and _data_read(self.folder) is None:
                logger.warning(
                    f"warning: nothing else says what {self.folder} read, so it counts for the "
                    "present data; if you have changed a sidecar since, move that folder away"
                )
        _RECORD.write(path, cast(Record, self.record | changes))
        if self.data and "state" in changes:  # an empty file's name outlasts damage to the record
            (self.folder / f"{_STAMP}{self.data}").touch()

    @property
    def seconds(self) -> float:
        """Of the attempts that were seen to end."""
        return float(sum(attempt.get("seconds", 0) for attempt in self.record["attempts"]))

    @property
    def log(self) -> Path:
        return self.folder / f"{self.stage}.log"

    def log_tail(self, size: int = 20_000) -> str:
        """To show to the user. Nothing is decided by it."""
        return self.log.read_bytes()[-size:].decode(errors="replace") if self.log.is_file() else ""

    @property
    def failure(self) -> str:
        where = f" (see {self.log})" if self.log.is_file() else ""
        return f"{self.name}: {self.record['error']}{where}"

    def set_aside(self, reason: str) -> None:
        """Renames the folder, so that the step can start afresh."""
        names = (self.folder.with_name(f"{self.folder.name}.old{n}") for n in count(1))
        place = self.folder.rename(next(name for name in names if not name.exists()))
        logger.info(f"{self.name} runs again, as {reason}; its files are now in {place}")
