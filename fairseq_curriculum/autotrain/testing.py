"""The last two stages of `train`: the finished folder's outputs, scored beside the baselines."""

import logging
import shlex
from collections.abc import Callable
from itertools import product
from pathlib import Path

from fairseq_curriculum.autotrain.clock import Clock, scored_splits
from fairseq_curriculum.autotrain.result import MODEL, OLD
from fairseq_curriculum.commands import Command, words
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.export.card import METRICS
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.lookup import LOOKUP, Lookup
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.evaluation import Report
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.stages.decode import Sentences
from fairseq_curriculum.stages.score import score
from fairseq_curriculum.stages.training_run import TrainingRun
from fairseq_curriculum.storage.staging import write_text

logger = logging.getLogger(__name__)

_FIRST_SENTENCES = 50
_REPORTING = 5  # seconds, to score and to draw the report
_SUFFIXES = {MODEL: "out", OLD: "old", LOOKUP: "lookup"}

_ByRow = dict[int, tuple[str, ...]]


def held_out_scores(
    models: dict[str, Path], run: TrainingRun, lookup: Lookup | None, clock: Clock | None
) -> Report | None:
    """Of a random sample, if the `clock` runs out. None if no pair was held out.

    `models` are the folders to score, by the names of their rows.
    """
    data = PreparedFolder.open(run.prepared)
    if not (splits := scored_splits(data)):
        return None
    options = DecodeOptions.of({"device": "cpu"} if run.flags.get("cpu") else {})
    loaded = {name: Paraphraser(ModelFolder.open(path), options) for name, path in models.items()}
    for name, split in product(models, splits):
        arguments = [models[name], "--prepared", data.path, "--split", split]
        output = shlex.quote(str(run.folder / f"{split}.{_SUFFIXES[name]}"))
        logger.info(
            f"\n$ {Command('paraphrase', [*arguments, *words(options.flags())])} > {output}"
        )

    def decode(part: Sentences) -> _ByRow:
        outputs = (part.decode(model, options) for model in loaded.values())
        return dict(zip(part.rows, zip(*outputs, strict=True), strict=True))

    whole = Sentences.of(data, splits)
    found = _decode_in_time(whole.shuffled(), decode, clock) if clock else decode(whole)
    sentences = Sentences(data, splits, sorted(found))
    systems = {name: [found[row][i] for row in sentences.rows] for i, name in enumerate(models)}
    systems |= {LOOKUP: sentences.looked_up(lookup)} if lookup else {}
    if len(sentences) < len(whole):
        return sentences.score(systems, METRICS)
    return _score_as_files(systems, data, splits, run.folder)


def _decode_in_time(
    sentences: Sentences, decode: Callable[[Sentences], _ByRow], clock: Clock
) -> _ByRow:
    """Each round takes on half of what its speed so far would allow."""
    found: _ByRow = {}
    count = _FIRST_SENTENCES
    while part := sentences[len(found) : len(found) + count]:
        before = clock.left
        found |= decode(part)
        fitting = int((clock.left - _REPORTING) / max(before - clock.left, 1e-3) * len(part))
        count = max(_FIRST_SENTENCES, fitting // 2) if fitting >= _FIRST_SENTENCES else 0
    return found


def _score_as_files(
    systems: dict[str, list[str]], data: PreparedFolder, splits: list[str], folder: Path
) -> Report:
    files: dict[str, dict[str, Path]] = {name: {} for name in systems}
    for name, outputs in systems.items():
        lines = iter(outputs)
        for split in splits:
            files[name][split] = path = folder / f"{split}.{_SUFFIXES[name]}"
            write_text(path, "".join(f"{next(lines)}\n" for _ in Sentences.of(data, [split]).rows))
    flags = {"prepared": data.path, "split": splits, "metrics": ",".join(METRICS)}
    stem = "{split}" if len(splits) > 1 else splits[0]
    named = [f"{name}={folder / stem}.{_SUFFIXES[name]}" for name in systems]
    logger.info(f"\n$ {Command('score', [*named, *words(flags)])}\n")
    return score(files, ScoreOptions.of(flags))
