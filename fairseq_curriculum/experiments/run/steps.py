"""One command of a study, in a folder of its own, with a record of how it ran.

A folder's name ends in a fingerprint of the step's settings, so other settings get another folder.
The record holds a second fingerprint, of the data that the step read.
"""

import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypedDict, cast

from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.corpora.manifest import MANIFEST_FILE
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.flags import Flags, words
from fairseq_curriculum.experiments.run.curve import log_tail, read_curve
from fairseq_curriculum.formats.generate_log import parse_generate_log
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.storage.versioned import Format

STAGES = ("prepare", "train", "decode", "report")
_TASK = ("--task", "curriculum_translation")


class Record(TypedDict):
    data: str
    state: str
    error: str
    attempts: list[dict[str, Any]]


_FORMAT = Format(
    "fairseq-curriculum experiment step", 1, Record, "delete it, and run the study again"
)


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
        """The small file that later steps and the report read."""
        raise NotImplementedError

    def ran_to_its_end(self) -> bool:
        """Whether the command has finished unseen: on a cluster, or as the runner was killed."""
        return self.product.is_file()

    def collect(self) -> None:
        """Checks and tidies what the command left. Raises `UserError` if it is of no use."""

    @property
    def log(self) -> Path:
        return self.folder / f"{self.stage}.log"

    @property
    def record(self) -> Record:
        path = self.folder / "step.json"
        blank = Record(data=self.data, state="new", error="", attempts=[])
        return _FORMAT.read(path) if path.is_file() else blank

    def note(self, **changes: Any) -> None:
        _FORMAT.write(self.folder / "step.json", cast(Record, self.record | changes))

    @property
    def state(self) -> str:
        """waiting, new, started, failed, done, or stale if its data changed."""
        if self.waits_for:
            return "waiting"
        record = self.record
        if record["data"] != self.data or (record["state"] == "done" and not self.product.exists()):
            return "stale"
        return record["state"]

    @property
    def done(self) -> bool:
        return self.state == "done"

    @property
    def finished(self) -> bool:
        """Done, or needing only to be collected."""
        return self.done or (self.state in ("new", "started") and self.ran_to_its_end())

    @property
    def failure(self) -> str:
        where = f" (see {self.log})" if self.log.is_file() else ""
        return f"{self.name}: {self.record['error']}{where}"

    def forget(self) -> None:
        # The record goes last: without it, what a kill left here would pass for current work.
        self.note(data="forgotten")
        for path in self.folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != "step.json":
                path.unlink()
        (self.folder / "step.json").unlink()


@dataclass(kw_only=True)
class Prepare(Step):
    stage = "prepare"
    corpus: str
    input: Path

    @property
    def prepared(self) -> Path:
        return self.folder / "prepared"

    @property
    def _words(self) -> list[str]:
        return ["prepare", self.corpus, str(self.input), str(self.prepared), *words(self.flags)]

    @property
    def argv(self) -> list[str]:
        return [sys.executable, "-P", "-m", "fairseq_curriculum", *self._words]

    @property
    def command(self) -> str:
        return shlex.join(["fairseq-curriculum", *self._words])

    @property
    def product(self) -> Path:
        return self.prepared / MANIFEST_FILE


@dataclass(kw_only=True)
class Train(Step):
    stage = "train"
    prepared: Path
    ranks: int

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint_best.pt"

    @property
    def _fairseq(self) -> FairseqCommand:
        own = ["--save-dir", self.folder, "--log-format", "json", "--no-epoch-checkpoints"]
        return FairseqCommand("train", [self.prepared / "bin", *_TASK, *words(self.flags), *own])

    @property
    def _torchrun(self) -> list[str]:
        where = ["--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", str(self.ranks)]
        return [*where, "-m", "fairseq_cli.train", *self._fairseq.words]

    @property
    def argv(self) -> list[str]:
        if self.ranks == 1:
            return self._fairseq.argv
        return [sys.executable, "-P", "-m", "torch.distributed.run", *self._torchrun]

    @property
    def command(self) -> str:
        return str(self._fairseq) if self.ranks == 1 else shlex.join(["torchrun", *self._torchrun])

    @property
    def product(self) -> Path:
        return self.log

    def ran_to_its_end(self) -> bool:
        return self.checkpoint.is_file() and "| done training in " in log_tail(self.log)

    @property
    def diverged(self) -> bool:
        """As against failing by accident, such as for want of memory."""
        if self.state not in ("new", "started", "failed"):
            return False
        tail = log_tail(self.log, 20_000)
        if "| done training in " in tail:
            return not read_curve(self.log).points
        return "FloatingPointError: " in tail

    def collect(self) -> None:
        if not self.checkpoint.is_file() or not read_curve(self.log).points:
            raise UserError("training ended without a finite validation score and a checkpoint")
        for path in self.folder.glob("*.pt"):
            if path.name not in (self.checkpoint.name, "checkpoint_last.pt"):
                path.unlink()


@dataclass(kw_only=True)
class Decode(Step):
    stage = "decode"
    train: Train
    split: str

    @property
    def _fairseq(self) -> FairseqCommand:
        what = ["--path", self.train.checkpoint, "--gen-subset", self.split]
        arguments = [*_TASK, *what, *words(self.flags), "--results-path", self.folder]
        return FairseqCommand("generate", [self.train.prepared / "bin", *arguments])

    @property
    def argv(self) -> list[str]:
        return self._fairseq.argv

    @property
    def command(self) -> str:
        return str(self._fairseq)

    @property
    def product(self) -> Path:
        return self.folder / "output.txt"

    @property
    def _results(self) -> Path:
        return self.folder / f"generate-{self.split}.txt"

    def ran_to_its_end(self) -> bool:
        return f"\nGenerate {self.split} with beam=" in log_tail(self._results)

    def collect(self) -> None:
        """Keeps the finished sentences alone, which are a tenth the size of fairseq's file."""
        prepared = PreparedFolder.open(self.train.prepared)
        log = parse_generate_log(
            read_lines(self._results),
            name=str(self._results),
            count=prepared.counts(self.split)["sources"],
        )
        write_text(self.product, "".join(f"{prepared.pipeline.decode(t)}\n" for t in log.tokens))
        self._results.unlink()
