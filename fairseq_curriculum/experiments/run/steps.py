"""The steps of every study: preparing, training and decoding."""

import logging
import shlex
import subprocess
import sys
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from fairseq_curriculum.commands import FairseqCommand, words
from fairseq_curriculum.corpora.manifest import MANIFEST_FILE
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.curve import Curve, Point, log_tail, precisions, read_curve
from fairseq_curriculum.experiments.run.record import (
    RECORD_FILE,
    reported_curve,
)
from fairseq_curriculum.formats.generate_log import parse_generate_log
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.storage.staging import write_text

logger = logging.getLogger(__name__)

STAGES = ("prepare", "train", "decode", "report")
TRAINING_ENDED = "| done training in "
_OUTPUT_FILE = "output.txt"
_TASK = ("--task", "curriculum_translation")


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
    arm: str = ""
    keeps_intervals: bool = False
    """Whether the user, and not the study, asked for checkpoints within epochs."""
    keeps_only_weights: bool = False

    @property
    def checkpoint(self) -> Path:
        """The one to decode. Without validation, fairseq writes no best one."""
        return self.folder / f"checkpoint_{'best' if self._validates else 'last'}.pt"

    @property
    def _validates(self) -> bool:
        return not self.flags.get("disable-validation")

    @property
    def fairseq(self) -> FairseqCommand:
        own = ["--save-dir", self.folder, "--log-format", "json", "--no-epoch-checkpoints"]
        if self.ranks == 1 and "distributed-world-size" not in self.flags:
            own += ["--distributed-world-size", 1]  # or fairseq takes every GPU
        return FairseqCommand("train", [self.prepared / "bin", *_TASK, *words(self.flags), *own])

    @property
    def _torchrun(self) -> list[str]:
        where = ["--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", str(self.ranks)]
        return [*where, "-m", "fairseq_cli.train", *self.fairseq.words]

    @property
    def argv(self) -> list[str]:
        if self.ranks == 1:
            return self.fairseq.argv
        return [sys.executable, "-P", "-m", "torch.distributed.run", *self._torchrun]

    @property
    def command(self) -> str:
        return str(self.fairseq) if self.ranks == 1 else shlex.join(["torchrun", *self._torchrun])

    @property
    def product(self) -> Path:
        return self.folder / RECORD_FILE

    @property
    def has_outputs(self) -> bool:
        """Only a finished run is decoded, so these say that it is, whatever else is lost."""
        return any(path.stat().st_size for path in self.folder.glob(f"*/{_OUTPUT_FILE}"))

    def ran_to_its_end(self) -> bool:
        ended = TRAINING_ENDED in log_tail(self.log)
        return ended and (self.checkpoint.is_file() or bool(read_curve(self.log).points))

    @property
    def finished(self) -> bool:
        return super().finished or (not self.waits_for and self.has_outputs)

    @property
    def hindrance(self) -> str | None:
        """With nothing to resume, fairseq would start from scratch and write over what is there."""
        last = self.folder / "checkpoint_last.pt"
        if self.finished or last.is_file():
            return None
        earlier = [*self.folder.glob("checkpoint*.pt"), *self.folder.glob("*/*.txt")]
        return f"{last} is gone" if earlier else None

    @property
    def curve(self) -> Curve:
        """Of a finished run. It has no points where neither record, log nor report holds them."""
        if not (stored := self.record.get("curve")):
            logged = read_curve(self.log)
            if logged.points or not (stored := reported_curve(self.folder, self.flags.get("lr"))):
                return logged
        return Curve(stored["metric"], [Point(**point) for point in stored["points"]])

    def mend_record(self) -> None:
        super().mend_record()
        counts = self._validates and (self.done or self.has_outputs)
        if counts and "curve" not in self.record and not self._keep_curve():
            logger.warning(
                f"warning: {self.log} is missing or empty, and held the only copy of that run's "
                "dev scores. The run still counts; put the log back to have its curve"
            )

    def _keep_curve(self) -> bool:
        if (curve := self.curve).points:
            self.note(curve=asdict(curve))
        return bool(curve.points)

    @property
    def diverged(self) -> bool:
        """As against failing by accident, such as for want of memory."""
        if self.state not in ("new", "started", "failed"):
            return False
        tail = log_tail(self.log, 20_000)
        if TRAINING_ENDED in tail:
            return not read_curve(self.log).points and self._validated
        return "FloatingPointError: " in tail or self.record.get("diverged", False)

    @property
    def _validated(self) -> bool:
        """Not so if the log was deleted and the run, resumed, had nothing left to do."""
        return '"valid_num_updates"' in log_tail(self.log, 1_000_000)

    def collect(self) -> None:
        # A run that has no record may be a copy that was made without its checkpoints.
        saved = self.checkpoint.is_file() or self.state == "new"
        scored = saved and (self._keep_curve() or not self._validated)
        if not scored and not self.has_outputs:
            raise UserError("training ended without a finite validation score and a checkpoint")
        if chosen := precisions(self.log):
            self.note(mixed_precision=chosen)
        for path in () if self.keeps_intervals else self.folder.glob("checkpoint_[0-9]*_*.pt"):
            path.unlink()
        if self.keeps_only_weights:  # in a process of its own, since the runner has no torch
            slim = [sys.executable, "-P", "-m", "fairseq_curriculum.training.strip_optimizer"]
            if not subprocess.call([*slim, self.checkpoint]) and self._validates:
                (self.folder / "checkpoint_last.pt").unlink(missing_ok=True)


@dataclass(kw_only=True)
class Decode(Step):
    stage = "decode"
    train: Train
    split: str

    @property
    def fairseq(self) -> FairseqCommand:
        what = ["--path", self.train.checkpoint, "--gen-subset", self.split]
        arguments = [*_TASK, *what, *words(self.flags), "--results-path", self.folder]
        return FairseqCommand("generate", [self.train.prepared / "bin", *arguments])

    @property
    def argv(self) -> list[str]:
        return self.fairseq.argv

    @property
    def command(self) -> str:
        return str(self.fairseq)

    @property
    def product(self) -> Path:
        return self.folder / _OUTPUT_FILE

    @cached_property
    def _sources(self) -> int:
        return PreparedFolder.open(self.train.prepared).counts(self.split)["sources"]

    @property
    def has_product(self) -> bool:
        return self.product.is_file() and self.product.read_bytes().count(b"\n") >= self._sources

    @property
    def _results(self) -> Path:
        return self.folder / f"generate-{self.split}.txt"

    def ran_to_its_end(self) -> bool:
        ending = f"\nGenerate {self.split} with beam="
        return self.has_product or ending in log_tail(self._results)

    def collect(self) -> None:
        """Keeps the finished sentences alone, which are a tenth the size of fairseq's file."""
        if self.has_product:
            return
        prepared = PreparedFolder.open(self.train.prepared)
        log = parse_generate_log(
            read_lines(self._results),
            name=str(self._results),
            count=self._sources,
        )
        write_text(self.product, "".join(f"{prepared.pipeline.decode(t)}\n" for t in log.tokens))
        self._results.unlink()
