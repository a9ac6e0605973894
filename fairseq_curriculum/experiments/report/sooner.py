"""Whether an arm gets to the baseline's dev score in fewer updates."""

from collections.abc import Iterator
from statistics import mean

from fairseq_curriculum.experiments.report.results import DEV_SCORES, Results
from fairseq_curriculum.experiments.report.seeds import compare_runs
from fairseq_curriculum.experiments.run.curve import Point
from fairseq_curriculum.experiments.run.progress import clock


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


def sooner(results: Results) -> Iterator[str]:
    """The first sentence is the answer. There is none without a second arm."""
    near, recipe = came_near(results), results.recipe
    if len(near) < 2:
        return
    labels, base = {arm.name: arm.label for arm in recipe.arms}, recipe.baseline.name
    whole = {name: [u for u in runs if u] for name, runs in near.items() if all(runs)}
    others = {name: runs for name, runs in whole.items() if name != base}
    changes = compare_runs(others, whole[base], recipe["primary"]) if base in whole else {}
    tested = {name: change for name, change in changes.items() if change.interval}
    if clear := {name: change for name, change in tested.items() if change.measurable}:
        for word, sign in (("Sooner", -1), ("Later", 1)):
            if names := [name for name, c in clear.items() if c.difference * sign > 0]:
                listed = (f"{labels[n]} ({clear[n].difference:+,.0f} updates)" for n in names)
                yield f"{word} than {labels[base]}: {', '.join(listed)}."
    elif tested:
        yield f"No arm that could be tested is measurably sooner or later than {labels[base]}."
    else:
        yield "No verdict on speed: that needs two seeds or more, all of which get there."
    taken = [
        f"{labels[name]} {mean(whole[name]):,.0f}"
        if name in whole
        else f"{labels[name]} never in {runs.count(None)} of {len(runs)} runs"
        for name, runs in near.items()
    ]
    yield f"The mean updates to reach {goal(results)} are: {'; '.join(taken)}."
    yield from _extra_costs(results)


def _extra_costs(results: Results) -> Iterator[str]:
    for label, step in {run.arm.label: run.annotation for run, _ in results.curves}.items():
        if step and step.model and (points := step.model.curve.points):
            seconds = step.model.seconds + step.seconds
            yield (
                f"That leaves out what {label} needs before it can start: one run of "
                f"{results.recipe.baseline.label}, of {points[-1].update:,} updates, and a pass "
                f"over the pairs{f', which together took {clock(seconds)}' * bool(seconds)}."
            )
