"""One call of fairseq-train, as a step."""

import logging
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from fairseq_curriculum.commands import FairseqCommand, Flags, words
from fairseq_curriculum.curriculum.competence import steps_for_share
from fairseq_curriculum.curriculum.difficulty import own_difficulties
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.events import (
    EVENTS_FILE,
    Curve,
    History,
    Point,
    append_event,
    read_events,
)
from fairseq_curriculum.migrations.studies import earlier_training, events_in_log, reported_curve
from fairseq_curriculum.stages import own_functions
from fairseq_curriculum.stages.budget import whole_flag
from fairseq_curriculum.stages.fingerprints import KEY_LENGTH, fingerprint, of_flags
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.step import Step

logger = logging.getLogger(__name__)

TASK = ("--task", "curriculum_translation")
OWN_FLAGS = ("save-dir", "restore-file", "task", "log-format")
OUTPUT_FILE, PENDING = "output.txt", "PENDING"


def with_shares(flags: Flags) -> Flags:
    """Turns competence-share, and any value such as "5%", into that share of max-update."""
    resolved = dict(flags)
    if (share := resolved.pop("competence-share", None)) and flags["difficulty"] != "none":
        if not re.fullmatch(r"\d*\.?\d+(e-\d+)?", str(share)):
            raise UserError(f"competence-share is {share}; give a share such as 0.5")
        resolved.setdefault(
            "competence-steps", steps_for_share(float(share), whole_flag(flags, "max-update"))
        )
    for name, value in flags.items():
        if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?%", value):
            if not (budget := whole_flag(flags, "max-update")):
                raise UserError(f"{name} is {value} of max-update, which is not set; give either")
            resolved[name] = max(1, round(budget * float(value[:-1]) / 100))
    return resolved


@dataclass(kw_only=True)
class TrainingRun(Step):
    stage = "train"
    prepared: Path
    keeps_intervals: bool = False
    """Whether the user asked for checkpoints within epochs."""
    keeps_only_weights: bool = False
    functions: Sequence[str] = ()
    """Fingerprints of what the user's own difficulty and pacing give."""

    @classmethod
    def of(
        cls,
        name: str,
        data: Data,
        flags: Flags,
        work: Path,
        *,
        ranks: int = 1,
        unknown: Sequence[str] = (),
        keeps_only_weights: bool = False,
        reads_sidecar: bool = True,
    ) -> Self:
        """Its folder is in `work`. While any of its settings is `unknown`, it has no key."""
        kept, interval = flags.get("keep-interval-updates"), flags.get("validate-interval-updates")
        asked = bool(kept or (not interval and flags.get("save-interval-updates")))
        if interval:  # only a validation that is saved can become the best checkpoint
            flags = flags | {"save-interval-updates": interval, "keep-interval-updates": 1}
        elif flags.get("time-limit"):  # the task sets the intervals
            flags = flags | {"keep-interval-updates": 1}
        own = own_functions.fingerprints(flags, data)
        unknown = [*unknown, *(data.waits_for if own else ())]
        key = fingerprint(data.key, of_flags(flags), ranks, *own)[:KEY_LENGTH]
        sidecar = (
            flags["difficulty"]
            if reads_sidecar and flags["difficulty"] not in own_difficulties()
            else "none"
        )
        contents = data.contents("train", "valid", difficulty=sidecar)
        return cls(
            name=f"train {name}",
            folder=work / "runs" / f"{name}-{PENDING if unknown else key}",
            flags=flags | ({"keep-interval-updates": kept} if kept else {}),  # no part of the key
            waits_for=list(dict.fromkeys([*data.waits_for, *unknown])),
            prepared=data.path,
            ranks=ranks,
            keeps_intervals=asked,
            keeps_only_weights=keeps_only_weights,
            functions=own,
            data=contents,
        )

    @property
    def command(self) -> FairseqCommand:
        own = ["--save-dir", self.folder, "--log-format", "json", "--no-epoch-checkpoints"]
        if self.ranks == 1 and "distributed-world-size" not in self.flags:
            own += ["--distributed-world-size", 1]  # or fairseq takes every GPU
        arguments = [self.prepared / "bin", *TASK, *words(self.flags), *own]
        return FairseqCommand("train", arguments, self.ranks)

    @property
    def checkpoint(self) -> Path:
        """The one to decode. Without validation, fairseq writes no best one."""
        validates = not self.flags.get("disable-validation")
        return self.folder / f"checkpoint_{'best' if validates else 'last'}.pt"

    @property
    def history(self) -> History:
        reported = (self.folder / EVENTS_FILE).is_file()
        return History.of(read_events(self.folder) if reported else events_in_log(self.log))

    @property
    def curve(self) -> Curve:
        """Of a finished run. It has no points where every copy of them is lost."""
        stored = self.record.get("curve")
        if not stored and not (curve := self.history.curve).points:
            stored = reported_curve(self.folder, self.flags.get("lr"))
        return Curve(stored["metric"], [Point(**p) for p in stored["points"]]) if stored else curve

    @property
    def diverged(self) -> bool:
        """As against failing by accident, such as for want of memory."""
        if not (history := self.history).ending:
            return self.record.get("diverged", False)
        return history.ending == "diverged" or bool(
            history.validations and not history.curve.points
        )

    @property
    def training(self) -> int:
        """Of a finished run: the `TRAINING` of the release that began it."""
        earlier = earlier_training(self.folder, str(self.flags.get("arch")))
        return self.record.get("training") or min(self.history.trainings, default=earlier)

    @property
    def has_outputs(self) -> bool:
        return any(path.stat().st_size for path in self.folder.glob(f"*/{OUTPUT_FILE}"))

    def is_whole(self) -> bool:
        """Its checkpoints may have been left behind. Only a finished run is ever decoded."""
        if self.record["state"] == "done" or self.has_outputs:
            return True
        saved = self.checkpoint.is_file() or self.record["state"] == "new"
        return saved and self.history.ending == "ended" and not self.diverged

    def most_updates(self, epoch_updates: int) -> int | None:
        epochs = str(self.flags.get("max-epoch"))  # fairseq refuses what is no number
        by_epochs = int(epochs) * epoch_updates if epochs.isdecimal() else 0
        return min(filter(None, [whole_flag(self.flags, "max-update"), by_epochs]), default=None)

    @property
    def can_resume(self) -> bool:
        return (self.folder / "checkpoint_last.pt").is_file()

    @property
    def would_overwrite(self) -> bool:
        """With nothing to resume, fairseq would start from scratch and write over what is there."""
        earlier = [*self.folder.glob("checkpoint*.pt"), *self.folder.glob("*/*.txt")]
        return bool(earlier) and not self.can_resume

    def make_ready(self) -> None:
        if self.would_overwrite:
            self.set_aside("its last checkpoint is gone")
        for partial in self.folder.glob(".partial-*.pt"):
            partial.unlink()
        if not (self.folder / EVENTS_FILE).is_file():
            for event in events_in_log(self.log):
                append_event(self.folder, event)

    def require_checkpoint(self, needed_by: Step) -> None:
        """Outputs of the old weights must not stand beside new ones, nor be deleted unasked."""
        if self.checkpoint.is_file():
            return
        if self.has_outputs:
            raise UserError(
                f"{self.checkpoint} is gone, and training again would replace that run's finished "
                f"outputs; put it back, decode with the earlier settings, or delete {self.folder}"
            )
        self.set_aside(f"{self.checkpoint} is gone")
        needed_by.waits_for.append(self.name)

    def tidy(self) -> None:
        if "curve" not in self.record and not self.flags.get("disable-validation"):
            if (curve := self.curve).points:
                self.note(curve=asdict(curve), mixed_precision=sorted(self.history.precisions))
            else:
                logger.warning(
                    f"warning: the dev scores of {self.folder} are lost with its {EVENTS_FILE} and "
                    f"{self.log.name}. The run still counts; put either back to have its curve"
                )
        if self.record["state"] == "done":
            return
        self.note(training=self.training)
        for path in () if self.keeps_intervals else self.folder.glob("checkpoint_[0-9]*_*.pt"):
            path.unlink()
        if self.keeps_only_weights:  # in a process of its own, since the runner has no torch
            strip = [sys.executable, "-P", "-m", "fairseq_curriculum.training.strip_optimizer"]
            last = self.folder / "checkpoint_last.pt"
            if not subprocess.call([*strip, self.checkpoint]) and last != self.checkpoint:
                last.unlink(missing_ok=True)
