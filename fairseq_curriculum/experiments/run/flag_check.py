"""Asks fairseq's own parsers about a study's flags, in a process of its own: they need torch."""

import json
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import replace

from fairseq_curriculum.curriculum.difficulty import METRICS
from fairseq_curriculum.curriculum.sidecars import LOSS
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.flags import competence
from fairseq_curriculum.experiments.run.annotating import is_available
from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.causes import last_error, refusal
from fairseq_curriculum.experiments.run.steps import Decode, Train

_PLACEHOLDERS = {("lr", "LR"): 0.001, ("competence-steps", "T"): 1}


def check_flags(steps: Iterable[Step]) -> None:
    """Of the steps that differ only in their seed, one is checked."""
    distinct: dict[str, Train | Decode] = {}
    for step in (step for step in steps if isinstance(step, Train | Decode)):
        known = {f: v for (f, name), v in _PLACEHOLDERS.items() if step.flags.get(f) == name}
        key = json.dumps(step.flags | {"seed": None})
        distinct.setdefault(key, replace(step, flags=step.flags | known))
    if not (checked := list(distinct.values())):
        return
    result = subprocess.run(
        [sys.executable, "-P", "-m", "fairseq_curriculum.training.parsing"],
        input=json.dumps([[step.fairseq.tool, step.fairseq.words] for step in checked]),
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode:
        step = checked[min(result.stdout.splitlines().count("parsed"), len(checked) - 1)]
        said = last_error(result.stderr)
        raise UserError(f"{step.name}: {refusal(step, said) or said}")
    for step in checked:
        if isinstance(step, Train) and step.flags["difficulty"] != "none":
            _check_curriculum(step)


def _check_curriculum(step: Train) -> None:
    """What the task would refuse only once it had started."""
    if not is_available(name := str(step.flags["difficulty"]), step.prepared):
        raise UserError(
            f"{step.name}: the prepared folder has no difficulty named {name!r}; write it with "
            f"`annotate`, or give one of {', '.join([*METRICS, LOSS, 'random'])}"
        )
    try:
        competence(step.flags)
    except UserError as error:
        raise UserError(f"{step.name}: {error}") from error
