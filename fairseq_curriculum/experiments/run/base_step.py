"""One command of a study, in a folder of its own, with a record of how it ran.

A folder's name ends in a fingerprint of the step's settings, so other settings get another folder.
The record holds a second fingerprint, of the data that the step read. Nothing that took training
is deleted.
"""

import logging
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, cast

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.experiments.run.record import (
    RECORD,
    RECORD_FILE,
    Record,
    data_read,
    read_record,
    stamp,
)

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Step:
    stage: ClassVar[str]
    name: str
    folder: Path
    flags: Flags
    data: str = ""
    """The fingerprint of what it reads."""
    waits_for: list[str] = field(default_factory=list)
    """What must be done or known before it can start."""

    @property
    def argv(self) -> list[str]:
        raise NotImplementedError

    @property
    def command(self) -> str:
        """As a user would type it."""
        raise NotImplementedError

    @property
    def product(self) -> Path:
        """The small file that later steps and the report read. Without it the step runs again."""
        raise NotImplementedError

    @property
    def has_product(self) -> bool:
        return self.product.is_file()

    def ran_to_its_end(self) -> bool:
        """Whether the command has finished unseen: on a cluster, or as the runner was killed."""
        return self.has_product

    def collect(self) -> None:
        """Checks and tidies what the command left. Raises `UserError` if it is of no use."""

    @property
    def log(self) -> Path:
        return self.folder / f"{self.stage}.log"

    @property
    def record(self) -> Record:
        return read_record(self.folder) or Record(
            data=self.data, state="new", error="", attempts=[]
        )

    def note(self, **changes: Any) -> None:
        RECORD.write(self.folder / RECORD_FILE, cast(Record, self.record | changes))
        if "state" in changes and self.data:
            stamp(self.folder, self.data)

    def mend_record(self) -> None:
        """Brings a damaged or older record up to date, and says what could not be."""
        if (self.folder / RECORD_FILE).is_file() and not read_record(self.folder):
            logger.warning(f"warning: {RECORD.damaged(self.folder / RECORD_FILE, 'unreadable')}")
            if self.data and data_read(self.folder) is None:
                logger.warning(
                    f"warning: nothing else says what {self.folder} read, so it counts for the "
                    "present data; if you have changed a sidecar since, move that folder away"
                )
            self.note()

    @property
    def state(self) -> str:
        """waiting, new, started, failed, done, or stale if its product is gone or cut short."""
        if self.waits_for:
            return "waiting"
        state = self.record["state"]
        return "stale" if state == "done" and not self.has_product else state

    @property
    def hindrance(self) -> str | None:
        """Why its folder must be set aside before it can run, if it must."""
        return f"{self.product} is gone or cut short" if self.state == "stale" else None

    @property
    def done(self) -> bool:
        return self.state == "done"

    @property
    def finished(self) -> bool:
        """Done, or needing only to be collected."""
        unjudged = self.state in ("new", "started") or self._rerun_by_hand
        return self.done or (unjudged and self.ran_to_its_end())

    @property
    def _rerun_by_hand(self) -> bool:
        """Whether its log has grown since it was recorded as failed."""
        if self.state != "failed" or not self.log.is_file():
            return False
        return self.log.stat().st_mtime > (self.folder / RECORD_FILE).stat().st_mtime

    @property
    def seconds(self) -> float:
        """Of the attempts that were seen to end."""
        return float(sum(attempt.get("seconds", 0) for attempt in self.record["attempts"]))

    @property
    def failure(self) -> str:
        where = f" (see {self.log})" if self.log.is_file() else ""
        return f"{self.name}: {self.record['error']}{where}"

    def set_aside(self) -> Path:
        """Renames the folder, so that the step can start afresh."""
        names = (self.folder.with_name(f"{self.folder.name}.old{n}") for n in count(1))
        return self.folder.rename(next(name for name in names if not name.exists()))
