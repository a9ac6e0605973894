"""`train`: the five stages in their order, each shown as the command that does the same."""

import logging
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from fairseq_curriculum.autotrain.clock import Clock, scored_splits
from fairseq_curriculum.autotrain.earlier_pairs import require_safe_without, trained_on
from fairseq_curriculum.autotrain.glossary_file import store_glossary
from fairseq_curriculum.autotrain.model_dir import export_run, exported
from fairseq_curriculum.autotrain.options import AutotrainOptions
from fairseq_curriculum.autotrain.result import MODEL, OLD, TrainedModel
from fairseq_curriculum.autotrain.testing import held_out_scores
from fairseq_curriculum.corpora.defaults import default_flags
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.summary import mismatch_lines, summary
from fairseq_curriculum.decoding.export.card import record_scores, stored_scores
from fairseq_curriculum.decoding.export.mode import choose_mode
from fairseq_curriculum.decoding.folder import UNTUNED, ModelFolder, glossaries_in
from fairseq_curriculum.decoding.glossary import Glossary
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.migrations.preparations import earlier_flags_of_train, is_earlier
from fairseq_curriculum.stages import train as training
from fairseq_curriculum.stages.decode import Sentences
from fairseq_curriculum.stages.fingerprints import KEY_LENGTH, fingerprint, of_files
from fairseq_curriculum.stages.going_on import can_go_on
from fairseq_curriculum.stages.prepare import Data, prepare, read_ahead
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.tables.memory import as_json_lines

logger = logging.getLogger(__name__)


def train(input: object, model_dir: Path | str, **options: Any) -> TrainedModel:
    """Trains on pairs, and writes the model folder `model_dir`.

    `input` is a file, a prepared folder, a list of pairs, a DataFrame or a `datasets.Dataset`.

    >>> trained = train("pairs.csv", "model", source_column="rough", target_column="neat")
    >>> trained.report.systems["model"]["bleu"].score

    The keywords are the options of `fairseq-curriculum train`, with `from_model` for `--from`.
    A list repeats an option, and `header=False` is `--no-header`. Stopped at any moment, the same
    call goes on. A mistake raises `UserError`.
    """
    model_dir, held_out = (
        Path(model_dir),
        {name: options.pop(name, None) for name in ("valid", "test")},
    )
    work = AutotrainOptions.of(options).checked_work_dir(model_dir)
    options |= {
        name: _as_file(pairs, work) for name, pairs in held_out.items() if pairs is not None
    }
    asked = AutotrainOptions.of(options)
    if asked.from_model:
        ModelFolder.open(asked.from_model).verify()
    glossaries = glossaries_in(asked.from_model) if asked.from_model else []
    glossaries += filter(None, [asked.glossary])
    Glossary(glossaries)  # its mistakes should not wait for the training

    clock = Clock(asked.time_limit) if asked.time_limit else None
    data = _prepare(_as_file(input, work), work, asked)
    prepared = PreparedFolder.open(data.path)
    splits = scored_splits(prepared)
    lookup = Lookup.of(prepared) if splits else None
    seconds = clock.for_training(prepared) if clock else None
    run = training.train(data, work, asked, seconds=seconds)
    if not (run.checkpoint.is_file() or exported(run, model_dir)):
        run.set_aside(f"{run.checkpoint} is gone")
        run = training.train(data, work, asked, seconds=seconds)
    sample = clock.dev_sentences(prepared, run) if clock else None
    model = export_run(run, model_dir, work, asked, lookup=lookup, dev_sentences=sample)
    if asked.glossary or (glossaries and not glossaries_in(model_dir)):
        store_glossary(glossaries, model_dir, work)
    models = {MODEL: model_dir} | ({OLD: asked.from_model} if asked.from_model else {})
    if report := held_out_scores(models, run, lookup, clock):
        record_scores(model, stored_scores(report, splits))
    suited, mode = choose_mode(prepared), model.settings["mode"]
    reason = suited.reason if suited.mode == mode else "the model already had it"
    seen = sum(prepared.counts(split)["sources_in_train"] or 0 for split in splits)
    rehearsed = data.step is not None and "with-pairs-of" in data.step.flags
    trained = TrainedModel(
        path=model_dir,
        work_dir=work,
        arch=model.settings["training"]["arch"],
        updates=model.settings["training"]["updates"],
        mode=mode,
        mode_reason="you asked for it" if asked.mode else reason,
        style=None if model.pipeline.untagged else next(iter(model.pipeline.styles), None),
        splits=splits,
        report=report,
        held_out=len(Sentences.of(prepared, splits)),
        curve=run.curve,
        can_go_on=can_go_on(run, steps_are_given="competence-steps" in asked.fairseq_flags),
        by_lookup=model.settings.get("decoding", UNTUNED)["lookup"],
        seen=seen,
        notes=list(mismatch_lines(prepared)),
        from_model=None if rehearsed else asked.from_model,
    )
    from fairseq_curriculum.autotrain.page import write_page  # matplotlib is slow to load

    write_page(trained)
    return trained


def _as_file(pairs: object, work: Path) -> Path:
    """Pairs in memory are saved, so that the printed commands can read them too."""
    if isinstance(pairs, str | PathLike):
        return Path(pairs)
    text = as_json_lines(pairs)
    write_text(path := work / "pairs" / f"{fingerprint(text)[:KEY_LENGTH]}.jsonl", text)
    return path


def _prepare(input: Path, work: Path, asked: AutotrainOptions) -> Data:
    flags = PrepareOptions.among(asked).flags()
    if given := Data.given(input):
        for flag in flags.keys() - {"seed", "pretrained-model"}:
            raise UserError(f"{input} is already prepared; leave out --{flag}")
        return given
    if input.is_dir():
        raise UserError(
            f"{input} is a folder that prepare did not write; name a file of pairs. For GYAFC or "
            "MSCOCO, run `fairseq-curriculum prepare` first, and name its folder"
        )
    if not input.is_file():
        problem = "can be read only once" if input.exists() else "is missing"
        raise UserError(f"{input} {problem}; name a file of pairs, or a prepared folder")
    flags |= {"like": str(asked.from_model)} if asked.from_model else {}
    seed = {"seed": flags.pop("seed", False)}  # it is that of training alone
    planned = partial(Data.planned, "pairs", input, of_files([input]), work=work)
    learnt = asked.with_pairs_of or (asked.from_model and trained_on(asked.from_model))
    rehearsal = {"with-pairs-of": str(learnt)} if learnt else {}
    try:
        corpus, options = read_ahead(input, flags | rehearsal)
    except UserError as error:
        if learnt or not asked.from_model:
            raise
        raise UserError(  # most often, a few corrections are too few to split
            f"{error}. The work folder of {asked.from_model} is not beside it; to train on its "
            "pairs too, name their prepared folder with --with-pairs-of"
        ) from error
    pairs, sized = corpus.settings["pairs_read"], "bpe-size" in flags
    flags = default_flags(corpus, options) | flags
    for earlier in map(planned, earlier_flags_of_train(flags | seed, pairs, sized=sized)):
        if is_earlier(earlier.path):
            return earlier
    if asked.from_model and not learnt:
        require_safe_without(asked.from_model, corpus, options.plan)
    flags |= rehearsal
    if (data := planned(flags)).step and data.waits_for:
        logger.info(f"\n$ {data.step.command}")
        logger.info(summary(prepare("pairs", input, data.path, PrepareOptions.of(flags))))
    return data
