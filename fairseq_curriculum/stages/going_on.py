"""A larger budget takes up a finished run of the same settings, and leaves that run as it is.

The learning rate goes back up to where the longer schedule has it at that point.
"""

import logging
import math
import shutil
from dataclasses import replace

from fairseq_curriculum.formats.events import append_event, read_events
from fairseq_curriculum.stages.budget import whole_flag
from fairseq_curriculum.stages.fingerprints import fingerprint, of_flags
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.step import read_record
from fairseq_curriculum.stages.training_run import TrainingRun
from fairseq_curriculum.storage.staging import staged

logger = logging.getLogger(__name__)

_OF_THE_BUDGET = (
    *("max-update", "time-limit", "total-num-update", "warmup-updates"),
    *("validate-interval-updates", "save-interval-updates", "keep-interval-updates"),
)
_LAST = "checkpoint_last.pt"


def can_go_on(run: TrainingRun, *, steps_are_given: bool) -> bool:
    """Whether a larger budget would take this run up. It would move a T that is not given."""
    is_paced_by_budget = run.flags["difficulty"] != "none" and not steps_are_given
    return "series" in run.record and (run.folder / _LAST).is_file() and not is_paced_by_budget


def go_on_from_smaller_budget(run: TrainingRun, data: Data) -> None:
    """Makes the folder of a new run, with the checkpoints of the longest such run, if any."""
    if run.folder.exists():
        return
    series = fingerprint(
        data.key,
        run.data,
        of_flags(run.flags | dict.fromkeys(_OF_THE_BUDGET, False)),
        *run.functions,
    )
    updates = whole_flag(run.flags, "max-update") or math.inf
    seconds = run.flags.get("time-limit") or math.inf
    alike = [
        replace(run, folder=folder)
        for folder in run.folder.parent.glob("[!.]*")
        if (record := read_record(folder))
        and (record.get("series"), record["state"]) == (series, "done")
    ]
    smaller = [
        other
        for other in alike
        if (other.folder / _LAST).is_file() and other.checkpoint.is_file()
        if other.history.update < updates and other.history.seconds < seconds
    ]
    earlier = max(smaller, key=lambda other: other.history.update, default=None)
    with staged(run.folder) as scratch:
        replace(run, folder=scratch).note(series=series)
        if earlier:
            logger.info(f"going on from update {earlier.history.update:,} of {earlier.folder}")
            for name in {_LAST, earlier.checkpoint.name}:
                shutil.copyfile(earlier.folder / name, scratch / name)
            for event in (e for e in read_events(earlier.folder) if e["event"] != "ended"):
                append_event(scratch, event)
