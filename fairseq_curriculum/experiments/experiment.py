"""A whole study: run what is left, score, report."""

import logging
from pathlib import Path
from typing import Any

from fairseq_curriculum.commands import parse_flags
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments import folder
from fairseq_curriculum.experiments.options import ExperimentOptions
from fairseq_curriculum.experiments.recipe.loading import Recipe, load_recipe
from fairseq_curriculum.experiments.run.dry_run import dry_run
from fairseq_curriculum.experiments.run.pilot import PilotCheck
from fairseq_curriculum.experiments.run.study import Part, Study, steps_of
from fairseq_curriculum.migrations import studies as earlier
from fairseq_curriculum.stages.machine import Machine
from fairseq_curriculum.stages.runner import Runner
from fairseq_curriculum.stages.step import Step
from fairseq_curriculum.stages.training_run import PENDING, TrainingRun

logger = logging.getLogger(__name__)


def run_experiment(
    name: str, input: Path, out: Path, options: ExperimentOptions, command: str
) -> None:
    """Prints the verdict. If a step failed, raises `UserError` once the rest is reported."""
    if name == "compare" and earlier.began_as_compare(out, folder.stored_recipe(out)):
        logger.info(f"{out} goes on with the plain transformer that it began with")
        name = str(earlier.COMPARE)
    recipe, stages = _recipe(name, options), options.stages
    study = Study(recipe, input, out, vectors=options.vectors, ranks=options.ranks)
    if study.preparations.given and (options.sizes or options.prepare_flags):
        raise UserError(f"{input} is already prepared; leave out --sizes and --prepare-flags")
    if options.dry_run:
        print(*dry_run(study, stages), sep="\n")
        return
    cpu = all(arm.train.get("cpu") for arm in recipe.arms)
    machine = Machine.find(jobs=options.jobs, ranks=study.ranks, cpu=cpu)
    study.plan()  # refuses bad input before anything is written
    if "report" in stages:  # a model's misspelt name should not come to light after the training
        recipe.scoring.check()
    with folder.writing(out, recipe, command) as lock:
        runner = Runner(machine, lock, stages)
        parts = _run(study, runner, options)
        _require_dev_scores(steps_of(parts), out)
        decoded = any(step.done for p in parts for run in p.runs for step in run.decodes.values())
        if "report" in stages and decoded:
            from fairseq_curriculum.experiments.report.writing import write_report  # slow to import

            print(write_report(study, parts, command))
    for part in (part for part in parts if part.trials and len(part.diverged) == len(part.trials)):
        raise UserError(f"every rate diverged (see {part.diverged[0].log}); give lower rates")
    # A learning rate that diverges has merely lost, so long as another one has won.
    lost = {trial.folder for part in parts for trial in part.diverged}
    if failed := [step for place, step in runner.failed.items() if place not in lost]:
        raise UserError(
            f"{len(failed)} of the steps failed, first {failed[0].failure}; once that is mended, "
            "run this again"
        )
    if "report" in stages and not decoded:
        raise UserError(
            f"{out} holds no finished run with these settings to report on; --dry-run shows the "
            "steps that are left"
        )


def _recipe(name: str, options: ExperimentOptions) -> Recipe:
    flags = {
        command: parse_flags(" ".join(getattr(options, f"{command}_flags")))
        for command in ("prepare", "train", "generate")
    }
    typed = options.flags()
    flags["train"] |= {f: typed[f] for f in ("max-update", "max-epoch", "patience") if f in typed}
    values: dict[str, Any] = {k: getattr(options, k) for k in ("seeds", "sizes") if k in typed}
    if options.competence_steps or options.competence_share:
        steps, share = options.competence_steps or 0, options.competence_share or 0
        values["curriculum"] = {"steps": steps, "budget-share": share}
    if options.patience and "max-update" not in flags["train"]:
        values["open-ended"] = True
    chosen = list(options.option)
    if options.pretrained_model:
        chosen.insert(0, "pretrained")
        for command in ("prepare", "train"):
            flags[command]["pretrained-model"] = options.pretrained_model
    return load_recipe(
        name, options=chosen, assignments=options.set, values=values, flags=flags, arms=options.arms
    )


def _run(study: Study, runner: Runner, options: ExperimentOptions) -> list[Part]:
    check, trains = PilotCheck(stop=options.stop_on_warning), "train" in options.stages

    def given_up(step: Step) -> bool:
        return step.folder in runner.failed if trains else step.state == "failed"

    def plan() -> list[Step]:
        parts = study.plan(given_up)
        for part in parts if trains else ():
            for first in (*part.trials.values(), part.runs[0].train):
                if first.folder in runner.refused:  # without a baseline there is nothing to learn
                    raise UserError(first.failure)
            check(part)
        lost = {trial.folder for part in parts for trial in part.diverged}
        return [step for step in steps_of(parts) if step.folder not in lost]

    runner.run(plan)
    return study.plan(given_up)


def _require_dev_scores(steps: list[Step], out: Path) -> None:
    """Runs whose dev scores were lost before their records held them cannot give the rate or T."""
    trains = [step for step in steps if isinstance(step, TrainingRun)]
    unscored = [step for step in trains if step.done and not step.curve.points]
    if unscored and any(step.folder.name.endswith(PENDING) for step in trains):
        raise UserError(
            f"the learning rate and T cannot be chosen without {unscored[0].log}; put it back, or "
            "give --train-flags='--lr RATE' and --competence-steps T. The commands in "
            f"{out}/runs/*/step.json show the values that finished runs had"
        )
