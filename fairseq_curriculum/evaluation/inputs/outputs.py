"""A system's output, from text or from a generate log, as finished sentences in source order."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs import artefacts
from fairseq_curriculum.evaluation.inputs.held_out import Split
from fairseq_curriculum.evaluation.inputs.sentences import Lines, Text
from fairseq_curriculum.formats.generate_log import is_generate_log, parse_generate_log
from fairseq_curriculum.text.pipeline import TextPipeline

Output = Text | Mapping[str, Text]
"""One run's sentences; where splits are pooled, a mapping from each split's name to them."""


@dataclass(frozen=True)
class Runs:
    """One system, trained several times. Its score is the mean of the runs' scores."""

    outputs: Sequence[Output]


@dataclass
class OutputReader:
    splits: Sequence[Split]
    pipeline: TextPipeline | None
    lowercase: bool
    warnings: list[str] = field(default_factory=list)

    def read(self, system: str, given: Output | Runs) -> list[list[str]]:
        """Each run's sentences, for all splits in turn."""
        runs = given.outputs if isinstance(given, Runs) else [given]
        if not runs:
            raise UserError(f"system {system!r} has no runs; give it at least one")
        return [self._read_run(system, run) for run in runs]

    def _read_run(self, system: str, run: Output) -> list[str]:
        names = [split.name for split in self.splits]
        if not isinstance(run, Mapping) and len(names) == 1:
            run = {names[0]: run}
        if not isinstance(run, Mapping) or not set(names) <= set(run):
            raise UserError(
                f"system {system!r} needs an output for each of {', '.join(names)}; put {{split}} "
                "in its path, or in Python give a mapping from split to output"
            )
        sentences = []
        for split in self.splits:
            output = self._finish(Lines.read(run[split.name], f"system {system!r}"), split)
            self._check(output, split)
            if isinstance(run[split.name], str | os.PathLike):
                self.warnings += artefacts.reference_as_system(output, split.references)
            sentences += output.lines
        return sentences

    def _finish(self, given: Lines, split: Split) -> Lines:
        lines = given.lines
        if is_generate_log(lines):
            log = parse_generate_log(lines, name=given.name, count=len(split))
            if artefacts.other_sources(log.sources, split.source.lines):
                self.warnings.append(
                    f"{given.name} was generated from other sentences than {split.source.name}; "
                    "check --gen-subset and --split"
                )
            lines = log.tokens if self.pipeline else log.text
            encoded = self._are_tokens(lines)
        else:
            encoded = (
                bool(lines)
                and self._are_tokens(lines)
                and artefacts.looks_encoded(lines, split.source.lines, split.references[0].lines)
            )
            if encoded:
                self.warnings.append(
                    f"{given.name} holds a model's tokens, so it was decoded with the prepared "
                    "folder's text pipeline"
                )
        lines = Lines(given.name, lines).fitted(len(split), split.source.name).lines
        if self.pipeline and encoded:
            lines = [self.pipeline.decode(line) for line in lines]
        return Lines(given.name, lines)

    def _are_tokens(self, lines: list[str]) -> bool:
        return self.pipeline is not None and self.pipeline.can_decode(lines)

    def _check(self, output: Lines, split: Split) -> None:
        references = split.references[0].lines
        self.warnings += artefacts.artefacts(output)
        if artefacts.looks_tokenised(output.lines, references):
            self.warnings.append(
                f"{output.name} looks tokenised, but the references do not; detokenise it"
            )
        if not self.lowercase and artefacts.looks_uncased(output.lines, references):
            self.warnings.append(
                f"{output.name} is in lower case, but the references are not; consider --lowercase"
            )
        if empty := output.lines.count(""):
            self.warnings.append(
                f"{output.name} has no output for {empty:,} of {len(split):,} sentences; "
                "they stay in every score"
            )
