"""A whole study: run what is left, score, report."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics import check_settings, with_implied
from fairseq_curriculum.evaluation.metrics.texts import Resources
from fairseq_curriculum.experiments.recipe.schema import SIZE
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.doubts import Doubter
from fairseq_curriculum.experiments.run.machine import Machine
from fairseq_curriculum.experiments.run.processes import locked_study
from fairseq_curriculum.experiments.run.record import read_record
from fairseq_curriculum.experiments.run.runner import Runner
from fairseq_curriculum.experiments.run.steps import STAGES, Train
from fairseq_curriculum.experiments.run.study import Study, steps_of
from fairseq_curriculum.storage.versioned import DamagedError, Format

logger = logging.getLogger(__name__)


class _Marker(TypedDict):
    command: str
    recipe: dict[str, Any]


MARKER_FILE = "experiment.json"
_NAME = "fairseq-curriculum experiment"
_FORMAT = Format(_NAME, 1, _Marker, "it is written anew")
_REPORT_FILES = ("report.html", "report.md", "report.json", "report-tables.tex", "figures")


def run_experiment(
    study: Study,
    *,
    jobs: int | None = None,
    stages: Collection[str] = STAGES,
    command: str = "",
    cautious: bool = False,
) -> None:
    """Prints the verdict. If a step failed, raises `UserError` once the rest is reported.

    A `cautious` study stops where its first baseline gives cause for a warning.
    """
    out = study.out
    cpu = all(arm.train.get("cpu") for arm in study.recipe.arms)
    machine = Machine.find(jobs=jobs, ranks=study.ranks, cpu=cpu)
    study.plan()  # refuses bad input before anything is written
    if "report" in stages:  # a model's misspelt name should not come to light after the training
        judges = Resources(**study.recipe.judges)
        check_settings(with_implied(study.recipe["score"]["metrics"], judges), judges)
    with study_folder(out) as lock:
        _require_primary_in_time(study)
        note_recipe(study, command)
        runner = Runner(study, machine, stages, lock)
        parts = runner.run(Doubter(stop=cautious) if "train" in stages else None)
        _require_dev_scores(steps_of(parts), out)
        if "report" in stages:
            if any(step.done for step in steps_of(parts) if step.stage == "decode"):
                from fairseq_curriculum.experiments.report.writing import (
                    write_report,  # slow to import
                )

                print(write_report(study, parts, command))
            elif not runner.failed:
                raise UserError(
                    f"{out} holds no finished run with these settings to report on; "
                    "--dry-run shows the steps that are left"
                )
    # A learning rate that diverges has merely lost, so long as another one has won.
    lost = {t.folder for part in parts if part.lr for t in part.diverged}
    if failed := [step for folder, step in runner.failed.items() if folder not in lost]:
        hopeless = any(part.trials and len(part.diverged) == len(part.trials) for part in parts)
        fix = "give lower rates in tune.lr" if hopeless else "once that is mended, run this again"
        raise UserError(f"{len(failed)} of the steps failed, first {failed[0].failure}; {fix}")


@contextmanager
def study_folder(out: Path, writer: str = "experiment") -> Iterator[int]:
    """Makes the folder, or finds it to be a study's, and yields its lock for the runner."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file; OUT names the folder to write")
    out.mkdir(parents=True, exist_ok=True)
    with locked_study(out, writer) as lock:
        _require_own_folder(out, out / MARKER_FILE)
        yield lock


def note_recipe(study: Study, command: str) -> None:
    _FORMAT.write(study.out / MARKER_FILE, {"command": command, "recipe": study.recipe.settings})


def _require_own_folder(out: Path, marker: Path) -> None:
    """Where the marker is damaged or gone, the steps' records show that the folder is a study."""
    ours = any(map(read_record, [*out.glob("runs/*"), *out.glob("data/*")]))
    if marker.is_file():
        try:
            _FORMAT.read(marker)
            return
        except DamagedError as error:
            remains = marker.read_bytes().strip(b"\0 \r\n")
            if ours or not remains or _NAME.encode() in remains:
                logger.warning(f"warning: {error}")
                return
    names = (marker.name, *_REPORT_FILES, "manifest.json")
    if not ours and (taken := [name for name in names if (out / name).exists()]):
        raise UserError(f"{out} holds {taken[0]}, which is not ours; choose another OUT")


def _require_primary_in_time(study: Study) -> None:
    """To choose it after seeing the scores would escape the correction that they call for."""
    primary, out = study.recipe["primary"], study.out
    stamp = out / f"primary-{primary}"
    if primary not in [arm.name for arm in study.recipe.arms] or stamp.is_file():
        return
    its_run = re.compile(rf"(({SIZE})-)?{re.escape(primary)}-seed\d+-")  # with any settings
    decoded = any(its_run.match(path.parts[-3]) for path in out.glob("runs/*/*/output.txt"))
    if decoded and (out / "report.json").is_file():
        raise UserError(
            f"{out} has already reported on {primary} without naming it as primary, which must be "
            "done beforehand; leave primary out"
        )
    stamp.touch()


def _require_dev_scores(steps: list[Step], out: Path) -> None:
    """Runs whose logs were lost before their records held a curve cannot give the rate or T."""
    trains = [step for step in steps if isinstance(step, Train)]
    unscored = [step for step in trains if step.done and not step.curve.points]
    if unscored and any(step.folder.name.endswith("PENDING") for step in trains):
        raise UserError(
            f"the learning rate and T cannot be chosen without {unscored[0].log}; put it back, or "
            "give --train-flags='--lr RATE' and --competence-steps T. The commands in "
            f"{out}/runs/*/step.json show the values that finished runs had"
        )
