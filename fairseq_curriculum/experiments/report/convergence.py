"""Whether an arm gets to the baseline's dev score in fewer updates."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import mean

from fairseq_curriculum.experiments.report.results import DEV_SCORES, Results
from fairseq_curriculum.experiments.report.seeds import Difference, compare_runs
from fairseq_curriculum.formats.events import Point
from fairseq_curriculum.stages.progress import clock


def reached(results: Results) -> dict[str, list[Point | None]]:
    """By arm and seed: the first validation as good as the best of that seed's baseline."""
    curves, baseline = results.comparable_curves(), results.recipe.baseline
    goals = {run.seed: c.merit(c.best.value) for run, c in curves if run.arm is baseline}
    found: dict[str, list[Point | None]] = {}
    for run, curve in curves:
        if run.seed in goals:
            found.setdefault(run.arm.name, []).append(curve.first_at(goals[run.seed]))
    return found


def came_near(results: Results) -> dict[str, list[int | None]]:
    """By arm and seed: the first update within the recipe's share of the baselines' mean best.

    A run's own best is a lucky peak, which an equally good run often never matches. A goal a
    little below it, and the same for all, treats the baseline like any other arm.
    """
    curves, baseline = results.comparable_curves(), results.recipe.baseline
    bests = [curve.merit(curve.best.value) for run, curve in curves if run.arm is baseline]
    found: dict[str, list[int | None]] = {}
    for run, curve in curves if bests else ():
        point = curve.first_at(results.recipe["curriculum"]["share"] * mean(bests))
        found.setdefault(run.arm.name, []).append(point.update if point else None)
    return found


def goal(results: Results) -> str:
    metric, recipe = results.comparable_curves()[0][1].metric, results.recipe
    what = DEV_SCORES[metric] if metric == "bleu" else "dev likelihood of a token (2^-loss)"
    return f"{recipe['curriculum']['share']:.0%} of the mean best {what} of {recipe.baseline.label}"


def changes_in_updates(results: Results) -> dict[str, Difference]:
    """Against the baseline, for the arms of which every run came near."""
    near, recipe = came_near(results), results.recipe
    whole = {name: [u for u in runs if u] for name, runs in near.items() if all(runs)}
    if not (baseline := whole.pop(recipe.baseline.name, None)):
        return {}
    between_validations = max(
        later - earlier
        for _, curve in results.comparable_curves()
        for earlier, later in pairwise([0, *(point.update for point in curve.points)])
    )
    return compare_runs(whole, baseline, recipe["primary"], grain=between_validations)


def _answer(results: Results) -> Iterator[str]:
    labels = {arm.name: arm.label for arm in results.recipe.arms}
    baseline = results.recipe.baseline.label
    tested = {name: c for name, c in changes_in_updates(results).items() if c.interval}
    if not tested:
        yield "No verdict on speed: that needs two seeds or more, all of which get there."
        return
    if primary := tested.pop(results.recipe["primary"], None):
        label = labels[results.recipe["primary"]]
        yield f"{label} is {_relation(primary)} than {baseline} ({_size(primary)})."
    groups: dict[str, list[str]] = {}
    for name, change in sorted(tested.items(), key=lambda item: not item[1].measurable):
        groups.setdefault(_relation(change), []).append(f"{labels[name]} ({_size(change)})")
    for relation, arms in groups.items():
        yield f"{relation.capitalize()} than {baseline}: {', '.join(arms)}."


def _relation(change: Difference) -> str:
    if not change.measurable:
        return "not measurably sooner or later"
    return "sooner" if change.difference < 0 else "later"


def _size(change: Difference) -> str:
    low, high = change.interval or (change.difference, change.difference)
    return f"{change.difference:+z,.0f} updates, 95% interval {low:+z,.0f} to {high:+z,.0f}"


def convergence(results: Results) -> Iterator[str]:
    """The first sentence is the answer. There is none without a second arm."""
    if len(near := came_near(results)) < 2:
        return
    yield from _answer(results)
    labels = {arm.name: arm.label for arm in results.recipe.arms}
    taken = [
        f"{labels[name]} {mean(filter(None, runs)):,.0f}"
        if all(runs)
        else f"{labels[name]} does not get there in {runs.count(None)} of {len(runs)} runs"
        for name, runs in near.items()
    ]
    yield f"The mean updates to reach {goal(results)} are: {'; '.join(taken)}."
    yield from _extra_costs(results)


def _extra_costs(results: Results) -> Iterator[str]:
    for label, step in {run.arm.label: run.annotation for run, _ in results.curves}.items():
        if step and step.train and (points := step.train.curve.points):
            seconds = step.train.seconds + step.seconds
            took = f", which together took {clock(seconds)}" if seconds else ""
            yield (
                f"That leaves out what {label} needs before it can start: one run of "
                f"{results.recipe.baseline.label}, of {points[-1].update:,} updates, and a pass "
                f"over the pairs{took}."
            )
