"""From a finished run to a split's outputs: through a model folder, or fairseq-generate."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fairseq_curriculum.commands import Command, FairseqCommand, words
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import SETTINGS_FILE
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.generate_log import parse_generate_log
from fairseq_curriculum.stages.step import Step
from fairseq_curriculum.stages.training_run import OUTPUT_FILE, TASK, TrainingRun
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.storage.staging import write_text


@dataclass(kw_only=True)
class AfterTraining(Step):
    """A step that reads a run's checkpoint."""

    stage = "decode"
    train: TrainingRun

    def make_ready(self) -> None:
        super().make_ready()
        self.train.require_checkpoint(self)


@dataclass(kw_only=True)
class Export(AfterTraining):
    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def command(self) -> Command:
        return Command("export", [self.train.checkpoint, self.train.prepared, self.model])

    def is_whole(self) -> bool:
        return (self.model / SETTINGS_FILE).is_file()


@dataclass(kw_only=True)
class Decode(Step):
    stage = "decode"
    train: TrainingRun
    split: str

    @property
    def output(self) -> Path:
        return self.folder / OUTPUT_FILE

    @cached_property
    def _data(self) -> PreparedFolder:
        return PreparedFolder.open(self.train.prepared)

    def is_whole(self) -> bool:
        lines = self.output.read_bytes().count(b"\n") if self.output.is_file() else 0
        return lines > 0 and lines >= self._data.counts(self.split)["sources"]


@dataclass(kw_only=True)
class Paraphrase(Decode):
    export: Export

    @property
    def stdout(self) -> Path:
        return self.output

    @property
    def command(self) -> Command:
        held_out = ["--prepared", self.train.prepared, "--split", self.split]
        return Command("paraphrase", [self.export.model, *held_out, *words(self.flags)])


@dataclass(kw_only=True)
class Generate(Decode, AfterTraining):
    @property
    def command(self) -> Command:
        what = ["--path", self.train.checkpoint, "--gen-subset", self.split]
        arguments = [*TASK, *what, *words(self.flags), "--results-path", self.folder]
        return FairseqCommand("generate", [self.train.prepared / "bin", *arguments])

    @property
    def _results(self) -> Path:
        return self.folder / f"generate-{self.split}.txt"

    def _generated(self) -> list[str]:
        """The tokens of each output; none until fairseq has written them all."""
        with suppress(UserError, FileNotFoundError):
            lines, count = read_lines(self._results), self._data.counts(self.split)["sources"]
            if lines and lines[-1].startswith("Generate "):
                return parse_generate_log(lines, name=self.name, count=count).tokens
        return []

    def is_whole(self) -> bool:
        return super().is_whole() or bool(self._generated())

    def tidy(self) -> None:
        """Keeps the finished sentences alone, which are a tenth the size of fairseq's file."""
        if outputs := self._generated():
            write_text(self.output, "".join(f"{self._data.pipeline.decode(t)}\n" for t in outputs))
            self._results.unlink()
