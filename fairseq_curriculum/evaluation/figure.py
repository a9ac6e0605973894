"""Draws Figure 1 of Kadotani et al. (2021)."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.evaluation.thirds import Third
from fairseq_curriculum.text.cleaning import printable


def draw_thirds(by_difficulty: Mapping[str, Sequence[Third]]) -> Figure:
    """A panel for each difficulty, and in it a bar for each system and third."""
    if not by_difficulty:
        raise UserError("this report has no thirds to draw; score with thirds=True")
    baseline, *others = next(iter(by_difficulty.values()))[0].bleu
    # Copying is often many points from every model, and would flatten their bars.
    systems = [system for system in others if system != COPY] or others
    width = 0.8 / len(systems)

    size = (1 + 3.2 * len(by_difficulty), 3.4 + 0.25 * (len(systems) // 3))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(by_difficulty), sharey=True, squeeze=False)[0]
    for panel, (name, thirds) in zip(panels, by_difficulty.items(), strict=True):
        for number, system in enumerate(systems):
            changes = [third.bleu[system].versus(third.bleu[baseline]) for third in thirds]
            places = np.arange(len(thirds)) - 0.4 + (number + 0.5) * width
            heights = [change.difference for change in changes]
            hatch = "//" * (number // 10)  # there are ten colours
            panel.bar(places, heights, width, color=f"C{number % 10}", hatch=hatch)
            lows, highs = zip(*(change.interval for change in changes), strict=True)
            panel.vlines(places, lows, highs, color="black", linewidth=0.8)
        labels = [f"{third.level}\n{third.lowest:.3g} to {third.highest:.3g}" for third in thirds]
        panel.set_xticks(range(len(thirds)), labels, fontsize="small")
        panel.set_title(name.replace("-", " "))
        panel.axhline(0, color="black", linewidth=0.8)
    panels[0].set_ylabel("BLEU change, 95% interval")

    # Labels are passed by hand, since matplotlib hides those that start with an underscore.
    legend = figure.legend(
        panels[0].containers,
        list(map(printable, systems)),
        title=f"compared with {printable(baseline)}",
        loc="outside lower center",
        ncols=min(len(systems), 3),
        frameon=False,
    )
    for text in [*legend.get_texts(), legend.get_title()]:
        text.set_parse_math(False)
    return figure
