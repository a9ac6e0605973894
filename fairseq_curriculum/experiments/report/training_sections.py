"""The report's sections on the data, the training runs and the machines."""

from collections import Counter
from collections.abc import Iterator
from statistics import mean
from typing import Any

from fairseq_curriculum.corpora.summary import SPLIT_HEADINGS, overlong_lines, split_row
from fairseq_curriculum.experiments.recipe.loading import Arm
from fairseq_curriculum.experiments.report.convergence import came_near, goal, reached
from fairseq_curriculum.experiments.report.document import (
    Block,
    Code,
    Heading,
    Table,
    Text,
)
from fairseq_curriculum.experiments.report.figures import draw_curves, picture
from fairseq_curriculum.experiments.report.results import DEV_SCORES, Results
from fairseq_curriculum.stages.step import Step
from fairseq_curriculum.stages.training_run import TrainingRun

_OWN_T = ("competence-steps", "competence-share")


def data(results: Results) -> Iterator[Block]:
    folder = results.prepared
    yield Heading("Data")
    yield Table(
        SPLIT_HEADINGS, [split_row(folder, s) for s in ["train", "valid", *folder.test_splits]]
    )
    yield from (Text(f"{line.capitalize()}.") for line in overlong_lines(folder))


def _trial_result(trial: TrainingRun) -> str:
    if trial.done and trial.curve.points:
        return f"{trial.curve.best.value:.2f}"
    return "diverged" if trial.diverged else trial.state


def _own_values(arms: list[Arm], flag: str) -> Iterator[Block]:
    """A flag in the recipe or on the command line overrides what the study would choose."""
    if own := [f"{arm.label} {arm.train[flag]}" for arm in arms if flag in arm.train]:
        yield Text(f"These arms were given their own --{flag}: {'; '.join(own)}.")


def training(results: Results, path: str) -> Iterator[Block]:
    if not (curves := results.comparable_curves()):
        return
    part, recipe, metric = results.part, results.recipe, DEV_SCORES[curves[0][1].metric]
    yield Heading("Training")
    if len(part.trials) > 1:
        seed = next(iter(part.trials.values())).flags["seed"]
        tried = [f"{lr}: {_trial_result(trial)}" for lr, trial in part.trials.items()]
        yield Text(
            f"The learning rate is {part.lr}, which gave seed {seed} of "
            f"{recipe.baseline.label} its best {metric} ({'; '.join(tried)})."
        )
        yield from _own_values(recipe.arms, "lr")
    ramped = [arm for arm in recipe.arms if arm.has_curriculum]
    if any(not arm.train.keys() & _OWN_T for arm in ramped):
        what = metric if curves[0][1].metric == "bleu" else "dev likelihood of a token (2^-loss)"
        rule = (
            f"The first seed of {recipe.baseline.label} reached "
            f"{recipe['curriculum']['share']:.0%} of its best {what} "
            f"at update {part.rule_steps or 0:,}"
        )
        steps, share = (recipe["curriculum"][key] for key in ("steps", "budget-share"))
        if steps or share:
            given = f"{steps:,}" if steps else f"{share:.0%} of the budget"
            yield Text(f"T was given as {given}. " + (f"{rule}." if part.rule_steps else ""))
        elif part.rule_steps:
            yield Text(f"{rule}, which is T.")
    for flag in _OWN_T:
        yield from _own_values(ramped, flag)
    yield picture(path, draw_curves(results), f"{metric} against updates, with competence")
    yield Text(
        "Thin lines are seeds, and thick ones their mean. The table gives what each seed took to "
        f"match the best {metric} of the same seed of {recipe.baseline.label}, whose own row is "
        "therefore where it peaked. Tokens are target tokens. To come near is to reach "
        f"{goal(results)}."
    )
    rows, matched, near = [], reached(results), came_near(results)
    for arm in recipe.arms:
        if own := [curve for run, curve in results.curves if run.arm is arm]:
            points = matched.get(arm.name, [])
            rows.append(
                [
                    arm.label,
                    f"{mean(curve.best.value for curve in own):.2f}",
                    " / ".join(f"{curve.points[-1].update:,}" for curve in own),
                    " / ".join(f"{p.update:,}" if p else "never" for p in points) or "n/a",
                    " / ".join(f"{p.tokens:,}" if p else "never" for p in points) or "n/a",
                    " / ".join(f"{u:,}" if u else "never" for u in near.get(arm.name, [])) or "n/a",
                ]
            )
    head = ["arm", f"mean best {metric}", "updates run", "updates to match", "tokens to match"]
    yield Table([*head, "updates to come near"], rows)
    if len(curves) < len(results.curves):
        yield Text("n/a: that arm's dev score is over other tokens, and cannot be compared.")


def failures(steps: list[Step]) -> Iterator[Block]:
    if unfinished := [step for step in steps if not step.done]:
        yield Heading("Failed and unfinished steps", 2)
        for step in (step for step in unfinished if step.state == "failed"):
            yield Text(f"{step.name} failed: {step.record['error']}")
            if tail := step.log_tail(2000):
                yield Code(f"The end of {step.log}", tail, False)
        rows = [[s.name, s.state, ", ".join(s.waits_for)] for s in unfinished]
        yield Table(["step", "state", "waits for"], rows, labels=3)


def _listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def provenance(steps: list[Step], scoring: dict[str, Any]) -> Iterator[Block]:
    """From what each step recorded as it ran, which need not have been on this machine."""
    places: Counter[tuple[str, ...]] = Counter()
    commands = []
    for step in (step for step in steps if step.done):
        attempts = step.record["attempts"]
        bf16 = ", in bfloat16" if "bf16" in step.record.get("mixed_precision", ()) else ""
        where = [(step.stage, a["hardware"] + bf16, _listed(a["versions"])) for a in attempts]
        places.update(set(where) or [(step.stage, "not recorded: run by hand", "")])
        commands.append(f"# {step.name}\n{attempts[-1]['command'] if attempts else step.command}")
    places["report", scoring["hardware"], _listed(scoring["versions"])] = 1
    yield Heading("Versions, hardware and commands", 2)
    rows = [[*place, str(count)] for place, count in places.items()]
    yield Table(["stage", "hardware", "versions", "steps"], rows, labels=3)
    if scoring["command"]:
        yield Code("The command that wrote this report", scoring["command"], False)
    yield Code("The command of each step", "\n".join(commands))
