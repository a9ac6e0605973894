"""`score`: from outputs and references to a report."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.artefacts import artefacts
from fairseq_curriculum.evaluation.inputs.held_out import Split
from fairseq_curriculum.evaluation.inputs.outputs import Output, OutputReader, Runs
from fairseq_curriculum.evaluation.inputs.sentences import FilePath, Lines, Text
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.bleu import BLEU4
from fairseq_curriculum.evaluation.metrics.metric import COPY, Measurement, Unavailable
from fairseq_curriculum.evaluation.metrics.texts import TOKENIZE, Texts, Tokenizer
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.evaluation.per_sentence import SentenceScores, delimiter
from fairseq_curriculum.evaluation.report import Report
from fairseq_curriculum.evaluation.significance import Bootstrap
from fairseq_curriculum.evaluation.thirds import LEVELS, difficulties, split_in_thirds
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.scripts import mostly_unspaced, unspaced_tokeniser
from fairseq_curriculum.text.symbols import without_tag

logger = logging.getLogger(__name__)

_UNSPACED = (
    "the references are written without spaces, so a whole clause counts as one word; pass "
    "--tokenize zh for Chinese, ja-mecab for Japanese, or char for any language"
)


def score(systems: Mapping[str, Output | Runs], options: ScoreOptions) -> Report:
    """Scores each system, and a copy of the source, and writes the files that `options` name."""
    if not systems or COPY in systems:
        raise UserError(f"give at least one system, and none named {COPY}: that row is the source")
    options.check()
    if options.per_sentence:
        _check_table(
            options.per_sentence,
            [systems, options.source, options.references, options.train_source],
        )
    names, bootstrap = options.metric_names, Bootstrap(options.resamples, options.seed)
    thirds = bool(options.thirds or options.train_source or options.plot)
    train_source, lowercase = options.train_source, options.lowercase
    folder, splits = _read_splits(
        options.source, options.references, options.prepared, options.split
    )
    if lowercase is None:
        lowercase = bool(folder and folder.pipeline.lowercase)
    tokenize = options.tokenize or (
        unspaced_tokeniser(folder.pipeline.language) if folder else None
    )
    tokenizer = Tokenizer(tokenize or TOKENIZE, lowercase=lowercase)

    sources = [line for part in splits for line in part.source.lines]
    groups = [group for part in splits for group in part.groups]
    pipeline = folder.pipeline if folder else None
    reader = OutputReader(splits, pipeline, lowercase)
    runs = {name: reader.read(name, given) for name, given in systems.items()} | {COPY: [sources]}
    outputs = [run for system in runs.values() for run in system]
    bounds = pairwise(accumulate(map(len, runs.values()), initial=0))
    rows = {name: slice(*span) for name, span in zip(runs, bounds, strict=True)}
    given = [text for part in splits for text in [part.source, *part.references]]
    warnings = _logged([warning for text in given for warning in artefacts(text)] + reader.warnings)
    if not tokenize and mostly_unspaced(group[0] for group in groups):
        warnings += _logged([_UNSPACED])

    unavailable: dict[str, str] = {}
    training = None
    if thirds:
        if len(sources) < len(LEVELS):
            raise UserError(f"thirds need at least 3 sentences, but there are {len(sources)}")
        if train_source is None and folder:
            train_source = folder.source("train")
        if train_source is None:
            unavailable["rarity"] = "needs the training sources (--train-source or --prepared)"
        else:
            training = _count_training_words(train_source, tokenizer)

    texts = Texts(
        sources, groups, outputs, tokenizer, replace(options, tokenize=tokenize), pipeline
    )
    measured: dict[str, Measurement] = {}
    # A bad file of vectors should stop the command before any slow work.
    for name in sorted(names, key=lambda name: BY_NAME[name].needs != "vectors"):
        try:
            measured[name] = BY_NAME[name].measure(texts)
        except Unavailable as reason:
            unavailable[name] = str(reason)
    chosen = {name: measured[name] for name in names if name in measured}
    unknown = next((m.unknown_words for m in chosen.values() if m.unknown_words), None)
    if not chosen:
        raise UserError("; ".join(f"{name} {unavailable[name]}" for name in names))

    report = Report(
        systems=bootstrap.scores(chosen, rows),
        sentences=len(sources),
        resamples=options.resamples,
        seed=options.seed,
        thirds={
            name: split_in_thirds(values, BLEU4.measure(texts), rows, bootstrap)
            for name, values in (difficulties(texts, training) if thirds else {}).items()
        },
        unavailable=unavailable,
        unknown_words={name: unknown(runs) for name, runs in rows.items()} if unknown else {},
        warnings=warnings + _logged(texts.warnings),
        truncated={name: m.truncation for name, m in chosen.items() if m.truncation},
        remarks=[m.remark for m in chosen.values() if m.remark],
        sentence_scores=SentenceScores(
            sources, groups, outputs, rows, {name: m.each_sentence() for name, m in chosen.items()}
        ),
    )
    if options.per_sentence:
        report.write_per_sentence(options.per_sentence)
        logger.info("wrote %s", options.per_sentence)
    if options.plot:
        with staged(options.plot) as scratch:
            report.figure().savefig(scratch, dpi=150)
        logger.info("wrote %s", options.plot)
    return report


def _check_table(table: Path, given: object) -> None:
    delimiter(table)
    if isinstance(given, Runs | Mapping | list | tuple):
        parts = given.outputs if isinstance(given, Runs) else given
        for part in parts.values() if isinstance(parts, Mapping) else parts:
            _check_table(table, part)
    elif isinstance(given, str | os.PathLike) and os.path.realpath(given) == os.path.realpath(
        table
    ):
        raise UserError(f"{table} is one of the files to be scored; give --per-sentence another")


def _logged(warnings: list[str]) -> list[str]:
    for warning in warnings:
        logger.warning("warning: %s", warning)
    return warnings


def _read_splits(
    source: Text | None,
    references: Sequence[Text],
    prepared: FilePath | None,
    split: str | Sequence[str] | None,
) -> tuple[PreparedFolder | None, list[Split]]:
    if prepared is None and source is not None and references and not split:
        return None, [Split.read("test", source, references)]
    if prepared is None or source is not None or references:
        raise UserError(
            "give either --source and --reference, or --prepared and its --split, but not both"
        )
    folder = PreparedFolder.open(Path(prepared))
    names = dict.fromkeys([split] if isinstance(split, str) else split or ["test"])
    return folder, [
        Split.read(name, folder.source(name), folder.references(name)) for name in names
    ]


def _count_training_words(text: Text, tokenizer: Tokenizer) -> Counter[str]:
    training = Lines.read(text, "the training sources")
    if counts := Counter(word for line in training.lines for word in tokenizer(without_tag(line))):
        return counts
    raise UserError(f"{training.name} holds no words; give the source side of the training data")
