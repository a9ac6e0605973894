"""`score`: from outputs and references to a report."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.artefacts import artefacts
from fairseq_curriculum.evaluation.inputs.held_out import Split
from fairseq_curriculum.evaluation.inputs.outputs import Output, OutputReader, Runs
from fairseq_curriculum.evaluation.inputs.sentences import FilePath, Lines, Text
from fairseq_curriculum.evaluation.metrics import BY_NAME, check_settings, choose, with_implied
from fairseq_curriculum.evaluation.metrics.bleu import BLEU4
from fairseq_curriculum.evaluation.metrics.metric import COPY, Measurement, Unavailable
from fairseq_curriculum.evaluation.metrics.texts import TOKENIZE, Resources, Texts, Tokenizer
from fairseq_curriculum.evaluation.metrics.word_vectors import UNKNOWN_WORDS
from fairseq_curriculum.evaluation.per_sentence import SentenceScores
from fairseq_curriculum.evaluation.report import Report
from fairseq_curriculum.evaluation.significance import RESAMPLES, SEED, Bootstrap
from fairseq_curriculum.evaluation.thirds import LEVELS, difficulties, split_in_thirds
from fairseq_curriculum.text.scripts import mostly_unspaced, unspaced_tokeniser
from fairseq_curriculum.text.symbols import without_tag

logger = logging.getLogger(__name__)

_UNSPACED = (
    "the references are written without spaces, so a whole clause counts as one word; pass "
    "--tokenize zh for Chinese, ja-mecab for Japanese, or char for any language"
)


def score(
    systems: Mapping[str, Output | Runs],
    *,
    source: Text | None = None,
    references: Sequence[Text] = (),
    prepared: FilePath | None = None,
    split: str | Sequence[str] | None = None,
    metrics: Iterable[str] | None = None,
    lowercase: bool | None = None,
    tokenize: str | None = None,
    vectors: FilePath | None = None,
    vectors_member: str | None = None,
    unknown_words: Literal["skip", "mean"] = "skip",
    models: Mapping[str, FilePath] | None = None,
    bertscore_layer: int | None = None,
    classifier: str | None = None,
    thirds: bool = False,
    train_source: Text | None = None,
    resamples: int = RESAMPLES,
    seed: int = SEED,
) -> Report:
    """Scores each system, and a copy of the source. The first system is the baseline.

    A text is a path or a list of sentences, and a system's may be a `fairseq-generate` log.
    `references` holds one text for each reference set, as in sacreBLEU. In place of it and
    `source`, give a `prepared` folder and a `split` (default: test), or several to pool them.

    `metrics` defaults to `METRICS`; any that cannot be computed is named in `Report.unavailable`.
    `lowercase` defaults to the prepared folder's casing, and `tokenize` to what suits its language,
    or else 13a. `thirds` adds BLEU by difficulty, with rarity from `train_source` or the prepared
    folder. Raises `UserError` for bad input.

    `models` replaces a metric's pretrained model by a name or a folder: `{"similarity": NAME}`.
    `classifier` is `"NAME:LABEL"`. Each of these, and `bertscore_layer`, adds its metric.
    """
    names, bootstrap = choose(metrics), Bootstrap(resamples, seed)
    if not systems or COPY in systems:
        raise UserError(f"give at least one system, and none named {COPY}: that row is the source")
    if unknown_words not in UNKNOWN_WORDS:
        raise UserError(f"unknown_words is {unknown_words!r}; give {' or '.join(UNKNOWN_WORDS)}")
    folder, splits = _read_splits(source, references, prepared, split)
    if lowercase is None:
        lowercase = bool(folder and folder.pipeline.lowercase)
    tokenize = tokenize or (unspaced_tokeniser(folder.pipeline.language) if folder else None)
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

    resources = Resources(
        pipeline=pipeline,
        tokenize=tokenize,
        vectors=None if vectors is None else Path(vectors),
        vectors_member=vectors_member,
        unknown_words=unknown_words,
        models={name: os.fspath(model) for name, model in (models or {}).items()},
        bertscore_layer=bertscore_layer,
        classifier=classifier,
    )
    names = with_implied(names, resources)
    check_settings(names, resources)
    texts = Texts(sources, groups, outputs, tokenizer, resources)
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

    return Report(
        systems=bootstrap.scores(chosen, rows),
        sentences=len(sources),
        resamples=resamples,
        seed=seed,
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
