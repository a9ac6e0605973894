"""Shows each difficulty's distribution, ties and extremes, and how the pool grows."""

import logging
import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairseq_curriculum.cli.data_arguments import DataOptions
from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS, own_difficulties
from fairseq_curriculum.curriculum.inspection import Inspection, plot
from fairseq_curriculum.curriculum.ranking import ORDERS, TIES, Ranking
from fairseq_curriculum.curriculum.sidecars import annotated_names, values_of
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.options import number, option, path, whole

logger = logging.getLogger(__name__)

_schedule = partial(option, group="the schedule, as for fairseq-train")


@dataclass(frozen=True, kw_only=True)
class InspectOptions(DataOptions):
    metric: Sequence[str] = option((), "default: all annotated", metavar="NAME")
    examples: int = option(3, "pairs at each end", read=whole(0), metavar="N")
    plot: Path | None = option(None, "also draw a .png, .svg or .pdf", read=path, metavar="FILE")
    competence_steps: int = _schedule(1000, read=whole(1), metavar="T")
    competence_init: float = _schedule(Competence.init, read=number(0, 1), metavar="C0")
    competence_power: float = _schedule(Competence.power, read=number(0, math.inf), metavar="P")
    competence_max: float = _schedule(Competence.most, read=number(0, 1), metavar="X")
    pacing: str = _schedule(Competence.pacing, metavar="NAME")
    difficulty_order: str = _schedule(ORDERS[0], choices=ORDERS)
    difficulty_ties: str = _schedule(TIES[0], choices=TIES)


add_arguments = InspectOptions.add_arguments


def run(args: Namespace) -> None:
    options = InspectOptions.among(args)
    pairs = options.pairs(args.data)
    if not len(pairs):
        raise UserError(f"{pairs.folder / pairs.stem} holds no pairs")
    competence = Competence(
        steps=options.competence_steps,
        init=options.competence_init,
        power=options.competence_power,
        pacing=options.pacing,
        most=options.competence_max,
    )
    inspections = []
    for name in (
        options.metric or sorted({*annotated_names(pairs), *own_difficulties()}) or DEFAULT_METRICS
    ):
        values = values_of(pairs, name)
        ranking = Ranking(values, order=options.difficulty_order, ties=options.difficulty_ties)
        inspections.append(Inspection(name, values, ranking, competence))
    print("\n\n".join(one.describe(pairs, examples=options.examples) for one in inspections))
    if options.plot:
        plot(inspections, options.plot)
        logger.info("wrote %s", options.plot)
