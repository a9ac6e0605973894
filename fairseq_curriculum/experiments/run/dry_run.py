"""The steps that are left, as commands for a shell or a cluster's scheduler."""

import json
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace

from fairseq_curriculum.curriculum.difficulty import LOSS, METRICS, REGISTERED
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.run.annotating import has_sidecar
from fairseq_curriculum.experiments.run.decoding import Generate
from fairseq_curriculum.experiments.run.study import PLACEHOLDERS, Study, steps_of
from fairseq_curriculum.formats.events import EVENTS_FILE
from fairseq_curriculum.stages.own_functions import competence_of
from fairseq_curriculum.stages.step import Step, last_error
from fairseq_curriculum.stages.training_run import PENDING, TrainingRun


def dry_run(study: Study, stages: Collection[str]) -> Iterator[str]:
    """A shell script. What is finished, and what cannot safely run yet, is a comment."""
    parts = study.plan()
    diverged = {trial.folder for part in parts for trial in part.diverged}
    steps = [step for step in steps_of(parts) if step.stage in stages]
    check_flags([step for step in steps if not step.done])
    for step in steps:
        if step.done or step.folder in diverged:
            yield f"# {step.name}: {'done' if step.done else 'diverged'}"
            continue
        notes = [f"after {', '.join(step.waits_for)}"] if step.waits_for else []
        if blocked := isinstance(step, TrainingRun) and step.would_overwrite:
            notes.append("some of what it wrote is gone, so move its folder away first")
        yield f"# {': '.join([step.name, *notes])}"
        if study.recipe["like-train"] and step.stage != "prepare" and parts[0].data.waits_for:
            continue  # its flags follow from the prepared data
        folder, log = shlex.quote(str(step.folder)), shlex.quote(str(step.log))
        files = f"> {shlex.quote(str(step.stdout))} 2>> {log}" if step.stdout else f">> {log} 2>&1"
        command = f"mkdir -p {folder} && {step.command} {files}"
        needed: TrainingRun | None = getattr(step, "train", None)
        if needed and not needed.done:  # a run that is cut short leaves a checkpoint too
            events = shlex.quote(str(needed.folder / EVENTS_FILE))
            command = f"""grep -q '"ended"' {events} && {command}"""
        unknown = (needed or step).folder.name.endswith(PENDING)
        yield "# " + command.replace("\n", "\n# ") if unknown or blocked else command


def check_flags(steps: list[Step]) -> None:
    """Asks fairseq's own parsers, in a process of their own since they need torch."""
    distinct: dict[str, TrainingRun | Generate] = {}
    for step in (step for step in steps if isinstance(step, TrainingRun | Generate)):
        known = {flag: 1 for flag, name in PLACEHOLDERS.items() if step.flags.get(flag) == name}
        key = json.dumps(step.flags | {"seed": None})
        distinct.setdefault(key, replace(step, flags=step.flags | known))
    checked = list(distinct.values())
    for run in (
        s for s in checked if isinstance(s, TrainingRun) and s.flags["difficulty"] != "none"
    ):
        _check_curriculum(run)
    if not checked:
        return
    result = subprocess.run(
        [sys.executable, "-P", "-m", "fairseq_curriculum.training.parsing"],
        input=json.dumps([[step.command.tool, step.command.words] for step in checked]),
        capture_output=True,
        text=True,
    )
    if result.returncode:
        step = checked[min(result.stdout.splitlines().count("parsed"), len(checked) - 1)]
        raise UserError(f"{step.name}: {last_error(result.stderr)}")


def _check_curriculum(run: TrainingRun) -> None:
    """What the task would refuse only once it had started."""
    name = str(run.flags["difficulty"])
    if not (
        name in ("random", *METRICS, *REGISTERED)
        or name.startswith(LOSS)
        or has_sidecar(run.prepared, name)
    ):
        raise UserError(
            f"{run.name}: the prepared folder has no difficulty named {name!r}; write it with "
            f"`annotate`, or give one of {', '.join([*METRICS, LOSS, 'random'])}"
        )
    try:
        competence_of(run.flags)
    except UserError as error:
        raise UserError(f"{run.name}: {error}") from error
