"""The last two stages of `train`: the finished folder's outputs, scored beside the baselines."""

import logging
import shlex
from pathlib import Path

from fairseq_curriculum.autotrain.clock import Clock, scored_splits
from fairseq_curriculum.autotrain.result import MODEL
from fairseq_curriculum.commands import Command, words
from fairseq_curriculum.corpora.prepared import PreparedFolder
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

_METRICS = ["bleu", "ibleu", "self-bleu", "copy-rate"]
_FIRST_SENTENCES = 50
_REPORTING = 5  # seconds, to score and to draw the report
_SUFFIXES = {MODEL: "out", LOOKUP: "lookup"}


def held_out_scores(
    model_dir: Path, run: TrainingRun, lookup: Lookup | None, clock: Clock | None
) -> Report | None:
    """Of a random sample, if the `clock` runs out. None if no pair was held out."""
    data = PreparedFolder.open(run.prepared)
    if not (splits := scored_splits(data)):
        return None
    options = DecodeOptions.of({"device": "cpu"} if run.flags.get("cpu") else {})
    paraphraser = Paraphraser(ModelFolder.open(model_dir), options)
    for split in splits:
        arguments = [model_dir, "--prepared", data.path, "--split", split, *words(options.flags())]
        output = shlex.quote(str(run.folder / f"{split}.{_SUFFIXES[MODEL]}"))
        logger.info(f"\n$ {Command('paraphrase', arguments)} > {output}")
    whole = Sentences.of(data, splits)
    if clock:
        found = _decode_in_time(whole.shuffled(), paraphraser, options, clock)
        sentences = Sentences(data, splits, sorted(found))
        systems = {MODEL: [found[row] for row in sentences.rows]}
    else:
        sentences, systems = whole, {MODEL: whole.decode(paraphraser, options)}
    systems |= {LOOKUP: sentences.looked_up(lookup)} if lookup else {}
    if len(sentences) < len(whole):
        return sentences.score(systems, _METRICS)
    return _score_as_files(systems, data, splits, run.folder)


def _decode_in_time(
    sentences: Sentences, paraphraser: Paraphraser, options: DecodeOptions, clock: Clock
) -> dict[int, str]:
    """By row. Each round takes on half of what its speed so far would allow."""
    found: dict[int, str] = {}
    count = _FIRST_SENTENCES
    while part := sentences[len(found) : len(found) + count]:
        before = clock.left
        found |= zip(part.rows, part.decode(paraphraser, options), strict=True)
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
    flags = {"prepared": data.path, "split": splits, "metrics": ",".join(_METRICS)}
    stem = "{split}" if len(splits) > 1 else splits[0]
    named = [f"{name}={folder / stem}.{_SUFFIXES[name]}" for name in systems]
    logger.info(f"\n$ {Command('score', [*named, *words(flags)])}\n")
    return score(files, ScoreOptions.of(flags))
