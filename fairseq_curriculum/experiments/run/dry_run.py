"""The steps that are left, as commands for a shell or a cluster's scheduler."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import replace

from fairseq_curriculum.experiments.run.annotating import Annotate
from fairseq_curriculum.experiments.run.flag_check import check_flags
from fairseq_curriculum.experiments.run.steps import TRAINING_ENDED, Decode
from fairseq_curriculum.experiments.run.study import Study, steps_of


def dry_run(study: Study, stages: Collection[str]) -> Iterator[str]:
    """A shell script. What is finished, and what cannot safely run yet, is a comment."""
    parts = study.plan(lambda step: step.finished)
    diverged = {trial.folder for part in parts for trial in part.diverged}
    steps = [step for step in steps_of(parts) if step.stage in stages]
    check_flags(step for step in steps if not step.finished)
    for step in steps:
        if isinstance(step, Decode) and step.train.finished:  # by hand, so without a record
            step = replace(step, waits_for=[])
        needed = step.train if isinstance(step, Decode) else None
        needed = step.model if isinstance(step, Annotate) else needed
        unknown = (needed or step).folder.name.endswith("PENDING")
        if step.finished or step.folder in diverged:
            yield f"# {step.name}: {'diverged' if step.folder in diverged else 'done'}"
            continue
        notes = [f"after {', '.join(step.waits_for)}"] if step.waits_for else []
        if hindered := bool(step.hindrance):
            notes.append("some of what it wrote is gone, so move its folder away first")
        folder, log = shlex.quote(str(step.folder)), shlex.quote(str(step.log))
        command = f"mkdir -p {folder} && {step.command} >> {log} 2>&1"
        if needed and not needed.finished:  # a run that is cut short leaves a checkpoint too
            command = f"{shlex.join(['grep', '-q', TRAINING_ENDED, str(needed.log)])} && {command}"
        yield f"# {': '.join([step.name, *notes])}"
        yield "# " + command.replace("\n", "\n# ") if unknown or hindered else command
