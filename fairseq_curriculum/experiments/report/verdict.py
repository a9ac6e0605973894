"""What the scores allow one to say, in plain sentences."""

from collections.abc import Iterator

from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.experiments.report.convergence import convergence
from fairseq_curriculum.experiments.report.document import Verdict
from fairseq_curriculum.experiments.report.results import HEADINGS, Results
from fairseq_curriculum.experiments.report.seeds import ALPHA, Difference
from fairseq_curriculum.experiments.run.pilot import below_copying

_MISSED = "A true difference below about {:.2f} could easily have been missed."


def answers(results: Results) -> list[Verdict]:
    """In each, the first sentence is the answer, and the others qualify it."""
    if not results.systems:
        return [Verdict(["No run has finished."])]
    runs = {
        run.train.folder: run.train.training for s in results.systems.values() for run in s.runs
    }
    if older := sorted(f.name for f, number in runs.items() if number < max(runs.values())):
        fix = f"To have the earlier runs trained again, move them out of runs/: {', '.join(older)}."
        return [Verdict(["No verdict: an upgrade changed how models are trained.", fix])]
    end = [*_answer(results), *_against_copy(results), *_cautions(results)]
    found = [
        Verdict(end, "Better at the end?"),
        Verdict(list(convergence(results)), "Sooner there?"),
    ]
    return [answer for answer in found if answer.sentences]


def verdict(results: Results) -> list[str]:
    return [sentence for answer in answers(results) for sentence in answer.sentences]


def _answer(results: Results) -> Iterator[str]:
    baseline, metric = results.recipe.baseline.label, HEADINGS[results.metric]
    differences = results.differences(results.pooled, results.decoding)
    tested = {key: d for key, d in differences.items() if d.interval}
    if len(results.recipe.decodings) > 1:
        metric += f" ({results.decoding})"

    def name(key: str) -> str:
        return results.systems[key].arm.label

    def listed(chosen: dict[str, Difference]) -> str:
        return ", ".join(f"{name(key)} ({d.difference:+z.2f})" for key, d in chosen.items())

    if not differences:
        yield f"No verdict: that needs finished runs of {baseline} and of another arm."
        return
    if not tested:
        yield "No verdict: one seed cannot tell a difference between arms from the luck of a run."
        yield f"The changes in {metric} from {baseline} are: {listed(differences)}."
        return
    for key, change in tested.items():
        if change.primary:
            yield from _primary(change, name(key), baseline, metric)
    rest = {key: d for key, d in tested.items() if not d.primary}
    better = {key: d for key, d in rest.items() if d.measurable and d.difference > 0}
    worse = {key: d for key, d in rest.items() if d.measurable and d.difference < 0}
    unclear = {key: d for key, d in rest.items() if not d.measurable}
    if better or worse or len(rest) < len(tested):
        for word, chosen in (("Better", better), ("Worse", worse)):
            if chosen:
                yield f"{word} than {baseline} in {metric}: {listed(chosen)}."
        if unclear:
            yield f"There is no measurable difference for {listed(unclear)}."
    else:
        every = len(tested) == len(results.recipe.arms) - 1
        others = "any other arm" if every else "the arms that could be tested"
        yield f"There is no measurable difference in {metric} between {baseline} and {others}."
        yield f"The mean changes are: {listed(unclear)}."
    if unclear:
        bounds = [bound for d in unclear.values() for bound in d.interval or ()]
        reach = "their 95% intervals reach" if len(unclear) > 1 else "its 95% interval reaches"
        yield f"That does not show equality: {reach} from {min(bounds):+.2f} to {max(bounds):+.2f}."
    if sizes := [d.detectable for d in unclear.values() if d.detectable]:
        yield _MISSED.format(max(sizes))
    several = f", and for making {len(tested)} comparisons" if len(tested) > 1 else ""
    if several and len(rest) < len(tested):
        several += ", except in the primary one"
    yield f"The test allows for the spread over seeds and over test sentences{several}."
    if alone := {key: d for key, d in unclear.items() if d.p is not None and d.p < ALPHA}:
        yield (
            f"Without the correction for several comparisons, {listed(alone)} would count; more "
            "seeds could settle it."
        )
    if single := {key: d for key, d in differences.items() if key not in tested}:
        yield f"Not tested, for want of a second seed: {listed(single)}."

    control = results.recipe["control"]
    versus = results.differences(results.pooled, results.decoding, control) if control else {}
    for key in (key for key, d in tested.items() if d.measurable and d.difference > 0):
        if key in versus and results.systems[key].arm.has_curriculum:
            change, other = versus[key], name(f"{control}/{results.decoding}")
            if change.measurable and change.difference > 0:
                yield f"{name(key)} also beats the control, {other} ({change.difference:+.2f})."
            else:
                yield (
                    f"{name(key)} does not measurably beat the control, {other} "
                    f"({change.difference:+z.2f}), so the gain may come from the pacing alone."
                )


def _primary(change: Difference, arm: str, baseline: str, metric: str) -> Iterator[str]:
    relation = "better than" if change.difference > 0 else "worse than"
    relation = relation if change.measurable else "not measurably different from"
    yield f"In {metric}, {arm} is {relation} {baseline} ({change.difference:+z.2f})."
    yield (
        "That is the primary comparison, which was named beforehand. Its 95% interval is "
        "{:+.2f} to {:+.2f}.".format(*change.interval or ())
    )
    if change.detectable and not change.measurable:
        yield _MISSED.format(change.detectable)


def _against_copy(results: Results) -> Iterator[str]:
    report = results.reports[results.pooled]
    unbeaten = [key for key in results.systems if not report.beats_copy(key, results.metric)]
    if not unbeaten:
        return

    def which(keys: list[str]) -> str:
        every = len(keys) == len(results.systems)
        return "every arm" if every else "; ".join(map(results.label, keys))

    def copying(metric: str) -> str:
        score = report.systems[COPY][metric].score
        return f"Copying the source scores {score:.2f} {HEADINGS[metric]}"

    for metric in (name for name in report.metrics if BY_NAME[name].judges_edits):
        ahead = [key for key in results.systems if report.beats_copy(key, metric)]
        if ahead and metric != results.metric:
            yield f"{copying(metric)}, and is beaten by {which(ahead)}."
    if behind := [
        k for k in unbeaten if round(report.versus_copy(k, results.metric).difference, 9) <= 0
    ]:
        yield f"{copying(results.metric)}, at least as much as {which(behind)}."
    if unclear := [key for key in unbeaten if key not in behind]:
        yield f"{copying(results.metric)}, which is not measurably less than {which(unclear)}."


def _cautions(results: Results) -> Iterator[str]:
    part, baseline = results.part, results.recipe.baseline
    steps = [run for run in part.runs if not all(step.done for step in run.decodes.values())]
    if steps:
        yield f"{len(steps)} of {len(part.runs)} runs failed or are not wholly decoded."
    curves = [curve for run, curve in results.curves if run.arm is baseline]
    if rising := sum(curve.best == curve.points[-1] for curve in curves):
        yield (
            f"In {rising} of {len(curves)} runs of {baseline.label}, the last validation was the "
            "best, so a larger budget could change the picture."
        )
    if scores := below_copying(part):
        yield (
            f"On dev data the first run of {baseline.label} is far below copying ({scores[0]:.1f} "
            f"against {scores[1]:.1f} BLEU), so the arms may differ only in how soon they learn to "
            "copy."
        )
    ramps = [(run, curve) for run, curve in results.curves if run.arm.has_curriculum]
    if cut := sum(int(r.train.flags["competence-steps"]) >= c.points[-1].update for r, c in ramps):
        yield (
            f"In {cut} of {len(ramps)} runs with a curriculum, training ended by T, before it "
            "could draw on all the pairs."
        )
    untried = [lr for lr, trial in part.trials.items() if not (trial.done or trial.diverged)]
    if untried and len(part.trials) > 1:
        yield f"The search for a learning rate is incomplete: {untried} did not finish."
    seeds = {trial.flags["seed"] for trial in part.trials.values()}
    if len(part.trials) > 1 and seeds.intersection(results.recipe["seeds"]):
        yield (
            f"Release 0.1.0 chose the learning rate with one of {baseline.label}'s own seeds, "
            "which favours it a little. A study in a new folder uses a spare seed."
        )
    if len(part.trials) > 1 and part.lr in (min(part.trials), max(part.trials)):
        yield f"The best learning rate, {part.lr}, is at an end of those tried; try beyond it."
