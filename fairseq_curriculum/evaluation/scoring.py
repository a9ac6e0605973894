"""`score`: from outputs and references to a report."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.artefacts import artefacts
from fairseq_curriculum.evaluation.inputs.outputs import Output, OutputReader, Runs
from fairseq_curriculum.evaluation.inputs.sentences import Lines, Split
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.metric import COPY, Measurement, Unavailable
from fairseq_curriculum.evaluation.metrics.texts import Texts, Tokenizer
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.evaluation.per_sentence import SentenceScores, check_tables, write_table
from fairseq_curriculum.evaluation.report import Report
from fairseq_curriculum.evaluation.significance import Bootstrap
from fairseq_curriculum.evaluation.thirds import difficulties, split_in_thirds
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.scripts import unspaced_language, unspaced_tokeniser

logger = logging.getLogger(__name__)

_UNSPACED = (
    "the references are written without spaces, so a whole clause counts as one word; pass "
    "--tokenize zh for Chinese, ja-mecab for Japanese, or char for any language"
)


def score(systems: Mapping[str, Output | Runs], options: ScoreOptions) -> Report:
    """Scores each system, and a copy of the source, and writes the files that `options` name."""
    if not systems or COPY in systems:
        raise UserError(f"give at least one system, and none named {COPY}: that row is the source")
    names, thirds = options.metric_names, options.thirds or options.train_source or options.plot
    folder, splits = _read_splits(options)
    pipeline = folder.pipeline if folder else None
    if folder:
        options = _with_defaults_of(folder, options)
    tokenizer = Tokenizer(options.tokenize, lowercase=bool(options.lowercase))

    sources = [line for split in splits for line in split.source.lines]
    groups = [group for split in splits for group in split.groups]
    given = [text for split in splits for text in [split.source, *split.references]]
    warnings = [warning for text in given for warning in artefacts(text)]
    reader = OutputReader(splits, pipeline, tokenizer.lowercase, warnings)
    runs = {name: reader.read(name, output) for name, output in systems.items()} | {COPY: [sources]}
    if not options.tokenize and unspaced_language(group[0] for group in groups):
        warnings.append(_UNSPACED)
    _warn(warnings)
    files = [*(text.name for text in given), *reader.files, options.train_source]
    check_tables(options, [Path(f) for f in files if isinstance(f, str | Path)])

    outputs = [run for system in runs.values() for run in system]
    bounds = pairwise(accumulate(map(len, runs.values()), initial=0))
    rows = {name: slice(*span) for name, span in zip(runs, bounds, strict=True)}
    texts = Texts(sources, groups, outputs, tokenizer, options, pipeline, options.judges())
    training = None
    if thirds and options.train_source is not None:
        training = Lines.read(options.train_source, "the training sources")
    by_difficulty = difficulties(texts, training) if thirds else {}
    measured, unavailable = _measure(names, texts)
    if thirds and not training:
        unavailable["rarity"] = "needs the training sources (--train-source or --prepared)"
    _warn(texts.warnings)

    bootstrap = Bootstrap(options.resamples, options.seed)
    unknown = next((m.unknown_words for m in measured.values() if m.unknown_words), None)
    each = {name: m.each_sentence() for name, m in measured.items()}
    report = Report(
        systems=bootstrap.scores(measured, rows),
        sentences=len(sources),
        resamples=options.resamples,
        seed=options.seed,
        thirds={n: split_in_thirds(d, texts, rows, bootstrap) for n, d in by_difficulty.items()},
        unavailable=unavailable,
        unknown_words={name: unknown(runs) for name, runs in rows.items()} if unknown else {},
        warnings=warnings + texts.warnings,
        truncated={name: m.truncation for name, m in measured.items() if m.truncation},
        remarks=[m.remark for m in measured.values() if m.remark],
        sentence_scores=SentenceScores(sources, groups, outputs, rows, each),
    )
    if options.per_sentence:
        report.write_per_sentence(options.per_sentence)
        logger.info("wrote %s", options.per_sentence)
    if options.side_by_side:
        write_table(report.sentence_scores.side_by_side(), options.side_by_side)
        logger.info("wrote %s", options.side_by_side)
    if options.plot:
        with staged(options.plot) as scratch:
            report.figure().savefig(scratch, dpi=150)
        logger.info("wrote %s", options.plot)
    return report


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        logger.warning("warning: %s", warning)


def _read_splits(options: ScoreOptions) -> tuple[PreparedFolder | None, list[Split]]:
    source, references, prepared = options.source, options.references, options.prepared
    if prepared is None and source is not None and references and not options.split:
        return None, [Split.read("test", source, references)]
    if prepared is None or source is not None or references:
        raise UserError(
            "give one test set: --test, or --source and --reference, or --prepared and its --split"
        )
    folder = PreparedFolder.open(prepared)
    names = dict.fromkeys(options.split or ["test"])
    return folder, [Split.read(n, folder.source(n), folder.references(n)) for n in names]


def _with_defaults_of(folder: PreparedFolder, options: ScoreOptions) -> ScoreOptions:
    return replace(
        options,
        lowercase=folder.pipeline.lowercase if options.lowercase is None else options.lowercase,
        tokenize=options.tokenize or unspaced_tokeniser(folder.pipeline.language),
        train_source=options.train_source or folder.source("train"),
    )


def _measure(names: list[str], texts: Texts) -> tuple[dict[str, Measurement], dict[str, str]]:
    """The metrics that can be computed, and the fix for each of the others."""
    measured, unavailable = {}, {}
    # A bad file of vectors should stop the command before any slow work.
    for name in sorted(names, key=lambda name: BY_NAME[name].needs != "vectors"):
        try:
            measured[name] = BY_NAME[name].measure(texts)
        except Unavailable as reason:
            unavailable[name] = str(reason)
    if not measured:
        raise UserError("; ".join(f"{name} {unavailable[name]}" for name in names))
    return {name: measured[name] for name in names if name in measured}, unavailable
