"""`score`: from systems to a report. A system is its outputs, or a model folder to decode with."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from fairseq_curriculum.corpora.examples import Drops, Example, capped, merge_references
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.readers.pairs import read_examples
from fairseq_curriculum.decoding.hub_models import open_model
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import Report, scoring
from fairseq_curriculum.evaluation.inputs.outputs import Output, Runs
from fairseq_curriculum.evaluation.inputs.sentences import Lines, Split
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.evaluation.per_sentence import check_tables
from fairseq_curriculum.stages.decode import Sentences, best_outputs
from fairseq_curriculum.text.scripts import unspaced_language, unspaced_tokeniser
from fairseq_curriculum.text.symbols import split_style

__all__ = ["PairsFile", "ScoreOptions", "score"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PairsFile:
    """Test pairs, read as `train --test` reads them: one sentence for each distinct source."""

    files: list[Path]
    rows: list[Example]
    sentences: list[Example]

    @classmethod
    def read(cls, path: Path, targets: Sequence[Path], options: InputOptions) -> "PairsFile":
        drops = Drops()
        rows = read_examples([path, *targets], options, drops, {})
        sentences = [capped(e, drops) for e in (rows if targets else merge_references(rows, drops))]
        for reason in drops.describe():
            logger.info(f"dropped: {reason}")
        return cls([path, *targets], rows, sentences)

    def fill_in(self, options: ScoreOptions) -> ScoreOptions:
        if options.source is not None or options.references or options.prepared or options.split:
            raise UserError("--test holds the sources and references; leave out the other test set")
        sources = [example.source for example in self.sentences]
        sets = zip_longest(*(example.references for example in self.sentences), fillvalue="")
        tokenize = options.tokenize or unspaced_tokeniser(unspaced_language(sources) or "")
        return replace(options, source=sources, references=list(map(list, sets)), tokenize=tokenize)

    def outputs_in(self, run: Output) -> Output:
        """A file may have a line for each row, also where a source comes again."""
        if len(self.rows) == len(self.sentences) or not isinstance(run, Path):
            return run
        if (given := Lines.read(run, "the outputs")).filled != len(self.rows):
            return run
        first: dict[tuple[str, str], str] = {}
        for (source, _, style), line in zip(self.rows, given.lines, strict=False):
            first.setdefault((source, style), line)
        return list(first.values())


def score(
    systems: Mapping[str, Output | Runs], options: ScoreOptions, test: PairsFile | None = None
) -> Report:
    """The sentences are those of `test`, or else those that `options` name."""
    options = test.fill_in(options) if test else options
    runs = {name: s.outputs if isinstance(s, Runs) else [s] for name, s in systems.items()}
    paths = [run for some in runs.values() for run in some if isinstance(run, Path)]
    check_tables(options, [*paths, *(test.files if test else [])])
    models = {path: open_model(path) for path in paths if path.is_dir()}
    if models:
        options.check()  # before the decoding, which takes long
    if any(model.pipeline.lowercase for model in models.values()) and options.lowercase is None:
        logger.info("a model writes in lower case, so all the systems are scored in it")
        options = replace(options, lowercase=True)

    def outputs(name: str, run: Output) -> Output:
        if not (isinstance(run, Path) and run in models):
            return test.outputs_in(run) if test else run
        return _decoded(name, Paraphraser(models[run], DecodeOptions()), options, test)

    read = {name: Runs([outputs(name, run) for run in some]) for name, some in runs.items()}
    return scoring.score(read, options)


def _decoded(
    name: str, model: Paraphraser, options: ScoreOptions, test: PairsFile | None
) -> Output:
    if options.prepared:
        data, splits = PreparedFolder.open(options.prepared), options.split or ["test"]
        return {s: Sentences.of(data, [s]).decode(model, DecodeOptions()) for s in splits}
    if test:
        sources, _, styles = zip(*test.sentences, strict=True)
    elif options.source is not None and options.references:
        count = len(Split.read("test", options.source, options.references))
        lines = Lines.read(options.source, "the source").lines[:count]
        styles, sources = zip(*map(split_style, lines), strict=True)
    else:
        raise UserError(f"{name} is a model; give --test a file of pairs to try it on")
    return best_outputs(model, DecodeOptions(), sources, styles, name)
