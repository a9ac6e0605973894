"""`train`'s stages in their order: prepare, train, export, paraphrase, score."""

import logging
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from fairseq_curriculum.autotrain import planning
from fairseq_curriculum.autotrain.assessment import assess, style_to_name
from fairseq_curriculum.autotrain.delivery import deliver, delivered
from fairseq_curriculum.autotrain.display import Display
from fairseq_curriculum.autotrain.outcome import TrainedModel
from fairseq_curriculum.autotrain.request import Request, default_work_dir
from fairseq_curriculum.autotrain.start import find_start
from fairseq_curriculum.autotrain.survey import prepare_flags
from fairseq_curriculum.commands import parse_flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.export.mode import Choice, choose_mode
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.experiment import note_recipe, study_folder
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.causes import cause, refused_key
from fairseq_curriculum.experiments.run.machine import Machine
from fairseq_curriculum.experiments.run.runner import Runner
from fairseq_curriculum.experiments.run.steps import Train
from fairseq_curriculum.experiments.run.study import Part, Study

logger = logging.getLogger(__name__)

_CORES_FOR_A_SMALL_MODEL = 4  # its matrices are too small to share out among more


def train(
    input: Path | str,
    model_dir: Path | str,
    *,
    pretrained_model: Path | str | None = None,
    from_model: Path | str | None = None,
    max_update: int | None = None,
    train_flags: str = "",
    mode: str | None = None,
    work_dir: Path | str | None = None,
    **options: Any,
) -> TrainedModel:
    """Trains on a file of pairs or a prepared folder, and writes the model folder `model_dir`.

    >>> trained = train("pairs.csv", "model", source_column="rough", target_column="neat")
    >>> trained.report.systems["model"]["bleu"].score

    The keywords are the options of `fairseq-curriculum train`, with `from_model` for `--from`.
    `options` are those for reading pairs: a list repeats one, and `header=False` is `--no-header`.
    Stopped at any moment, the same call goes on. A mistake raises `UserError`.
    """
    if not isinstance(input, str | PathLike):
        raise UserError(f"the input is a {type(input).__name__}; save the pairs, and name the file")
    if not isinstance(train_flags, str):
        raise UserError(f"train_flags is {train_flags!r}; give one string, such as '--lr 0.002'")
    budget = {} if max_update is None else {"max-update": max_update}
    request = Request(
        input=Path(input),
        model_dir=Path(model_dir),
        work_dir=Path(work_dir) if work_dir else default_work_dir(Path(model_dir)),
        pretrained_model=str(pretrained_model) if pretrained_model else None,
        from_model=Path(from_model) if from_model else None,
        mode=mode,
        train_flags=parse_flags(train_flags) | budget,
        options={name: value for name, value in options.items() if value is not None},
    )
    request.check()
    if earlier := ModelFolder.open(request.from_model) if request.from_model else None:
        earlier.verify()
    if prepared := request.prepared:
        find_start(request, prepared, earlier)  # refuses a misfit before anything is written
    flags = {} if prepared else prepare_flags(request)
    study = Study(planning.preparing(flags), request.input, request.work_dir)

    with study_folder(request.work_dir, "train") as lock:
        data = PreparedFolder.open(_run(study, "prepare", lock).data.path)
        choice, start = choose_mode(data), find_start(request, data, earlier)
        # The data's mode, and not the user's, so that to change the mode needs no new training.
        rewrites = choice.mode == "rewrite"
        study.recipe = planning.training(request, flags, data, start, rewrites=rewrites)
        note_recipe(study, "")
        run = _train(study, lock, request.model_dir)
        folder, choice = _export(request, run, data, choice)
        found = assess(folder, request.model_dir, data, run.folder, cpu=bool(run.flags.get("cpu")))
    return TrainedModel(
        path=request.model_dir,
        work_dir=request.work_dir,
        arch=folder.settings["training"]["arch"],
        updates=folder.settings["training"]["updates"],
        mode=choice.mode,
        mode_reason=choice.reason,
        style=style_to_name(folder),
        splits=found.splits if found else [],
        report=found.report if found else None,
        samples=found.samples if found else [],
        from_model=request.from_model,
    )


def _train(study: Study, lock: int, model_dir: Path) -> Train:
    run = study.plan()[0].runs[0].train
    if run.done and not (run.checkpoint.is_file() or delivered(run, model_dir)):
        logger.info(f"{run.checkpoint} is gone; that run's files are now in {run.set_aside()}")
    elif run.done:
        logger.info(f"these pairs and settings have been trained on already, in {run.folder}")
    try:
        return _run(study, "train", lock).runs[0].train
    except KeyboardInterrupt:
        logger.warning("the same command goes on from the last checkpoint")
        raise


def _export(
    request: Request, run: Train, data: PreparedFolder, suited: Choice
) -> tuple[ModelFolder, Choice]:
    """A folder that already holds this run's model stays as it is, unless its mode must change."""
    choice = Choice(request.mode, "you asked for it") if request.mode else suited
    folder = delivered(run, request.model_dir)
    if folder and folder.settings["mode"] == choice.mode:
        return folder, choice
    if folder and not request.mode:
        return folder, Choice(folder.settings["mode"], "the model folder already had it")
    return deliver(run, data, request.model_dir, choice.mode, request.work_dir), choice


def _run(study: Study, stage: str, lock: int) -> Part:
    flags = study.recipe.baseline.train
    machine = Machine.find(jobs=1, cpu=bool(flags.get("cpu")))
    if stage == "train" and str(flags["arch"]).endswith("_small"):
        machine = replace(machine, cores=min(machine.cores, _CORES_FOR_A_SMALL_MODEL))
    with closing(Display()) as display:
        runner = Runner(study, machine, [stage], lock, display)
        try:
            (part,) = runner.run()
        except UserError:  # at a refused flag the runner stops, in words that are a study's
            if not runner.failed:
                raise
    for step in runner.failed.values():
        raise UserError(_failure(step))
    return part


def _failure(step: Step) -> str:
    said = cause(step)
    if said.startswith("error: "):  # one of ours, which names its own fix
        return said.removeprefix("error: ")
    if not isinstance(step, Train):
        return step.failure
    if refused_key(step):
        return f"fairseq-train says: {said.partition('error: ')[2]}; correct --train-flags"
    if step.diverged:
        fix = f"give a lower rate than {step.flags['lr']}, with --train-flags='--lr RATE'"
        return f"training diverged (see {step.log}); {fix}"
    return (
        f"training failed with {step.record['error']} (see {step.log}); once that is mended, the "
        "same command goes on from the last checkpoint"
    )
