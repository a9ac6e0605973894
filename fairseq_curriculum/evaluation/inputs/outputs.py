"""A system's output, from text or from a generate log, as finished sentences in source order."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs import artefacts
from fairseq_curriculum.evaluation.inputs.sentences import Lines, Split, Text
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
    warnings: list[str]
    files: list[str] = field(default_factory=list)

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
            self.warnings += artefacts.in_output(output, split.references[0].lines, self.lowercase)
            if isinstance(run[split.name], str | os.PathLike):
                self.files.append(output.name)
                self.warnings += artefacts.reference_as_system(output, split.references)
            sentences += output.lines
        return sentences

    def _finish(self, given: Lines, split: Split) -> Lines:
        lines, sources, pipeline = given.lines, split.source, self.pipeline
        if is_log := is_generate_log(lines):
            log = parse_generate_log(lines, name=given.name, count=len(split))
            if artefacts.other_sources(log.sources, sources.lines):
                raise UserError(
                    f"{given.name} was generated from other sentences than {sources.name}; "
                    "check --gen-subset and --split"
                )
            lines = log.tokens if pipeline else log.text
        output = Lines(given.name, lines).fitted(len(split), sources.name)
        if not pipeline or not pipeline.can_decode(output.lines):
            return output
        if not is_log:
            if not artefacts.looks_encoded(output.lines, sources.lines, split.references[0].lines):
                return output
            self.warnings.append(
                f"{given.name} holds a model's tokens, so it was decoded with the prepared "
                "folder's text pipeline"
            )
        return Lines(given.name, list(map(pipeline.decode, output.lines)))
