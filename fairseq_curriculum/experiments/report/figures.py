"""The report's two figures."""

import io
from dataclasses import replace

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from fairseq_curriculum.evaluation.figure import draw_thirds
from fairseq_curriculum.experiments.report.document import Picture
from fairseq_curriculum.experiments.report.results import DEV_SCORES, Results
from fairseq_curriculum.stages.own_functions import competence_of
from fairseq_curriculum.text.cleaning import printable


def picture(path: str, figure: Figure, description: str) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(path, png.getvalue(), description, pdf.getvalue())


def draw_curves(results: Results) -> Figure:
    """A thin line for each seed, and a thick one for their mean for as long as all of them ran."""
    curves = results.comparable_curves()
    figure = Figure(figsize=(9, 4.8), layout="constrained")
    panel = figure.subplots()
    handles, labels = [], []
    others = [arm for arm in results.recipe.arms if arm is not results.recipe.baseline]
    for arm in results.recipe.arms:
        runs = [{p.update: p.value for p in c.points} for run, c in curves if run.arm is arm]
        if not runs:
            continue
        colour = f"C{others.index(arm) % 10}" if arm in others else "black"  # as in the thirds
        for run in runs:
            panel.plot(list(run), list(run.values()), color=colour, linewidth=0.6, alpha=0.4)
        shared = [update for update in runs[0] if all(update in run for run in runs)]
        means = [np.mean([run[update] for run in runs]) for update in shared]
        handles += panel.plot(shared, means, color=colour, linewidth=1.8, marker=".")
        labels.append(printable(arm.label))
    last = max(curve.points[-1].update for _, curve in curves)
    panel.set(xlabel="updates", ylabel=DEV_SCORES[curves[0][1].metric], xlim=(0, last * 1.02))
    panel.grid(alpha=0.25)

    ramps = dict.fromkeys(
        competence_of(run.train.flags) for run, _ in curves if run.arm.has_curriculum
    )
    if ramps:
        right = panel.twinx()
        right.set(ylabel="competence", ylim=(0, 1.05))
        for ramp in ramps:
            updates = np.linspace(0, last, 400).astype(int).tolist()
            handles += right.plot(updates, list(map(ramp, updates)), "--", color="grey", lw=1.2)
            labels.append(f"competence, T = {ramp.steps:,}")
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def draw_difficulty_thirds(results: Results) -> Figure:
    keys = [key for key, system in results.systems.items() if system.decoding == results.decoding]
    return draw_thirds(
        {
            name: [
                replace(third, bleu={results.label(key): third.bleu[key] for key in keys})
                for third in thirds
            ]
            for name, thirds in results.reports[results.pooled].thirds.items()
        }
    )
