"""Shows each difficulty's distribution, ties and extremes, and how the pool grows."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.cli.data_arguments import add_data_arguments, find_pairs
from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS
from fairseq_curriculum.curriculum.inspection import Inspection, plot
from fairseq_curriculum.curriculum.ranking import ORDERS, TIES, Ranking
from fairseq_curriculum.curriculum.sidecars import annotated_names, read_sidecar
from fairseq_curriculum.errors import UserError

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--metric", action="append", metavar="NAME", help="default: all annotated")
    parser.add_argument(
        "--examples", type=int, default=3, metavar="N", help="pairs at each end (default: 3)"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw a .png, .svg or .pdf")
    group = parser.add_argument_group("the schedule, as for fairseq-train")
    default = "default: %(default)s"
    group.add_argument("--competence-steps", type=int, default=1000, metavar="T", help=default)
    group.add_argument(
        "--competence-init", type=float, default=Competence.init, metavar="C0", help=default
    )
    group.add_argument(
        "--competence-power", type=float, default=Competence.power, metavar="P", help=default
    )
    group.add_argument("--difficulty-order", choices=ORDERS, default=ORDERS[0], help=default)
    group.add_argument("--difficulty-ties", choices=TIES, default=TIES[0], help=default)


def run(args: Namespace) -> None:
    pairs = find_pairs(args)
    if not len(pairs):
        raise UserError(f"{pairs.folder / pairs.stem} holds no pairs")
    competence = Competence(
        steps=args.competence_steps, init=args.competence_init, power=args.competence_power
    )
    inspections = []
    for name in args.metric or annotated_names(pairs) or DEFAULT_METRICS:
        values = read_sidecar(pairs, name)
        ranking = Ranking(values, order=args.difficulty_order, ties=args.difficulty_ties)
        inspections.append(Inspection(name, values, ranking, competence))
    examples = max(args.examples, 0)
    print("\n\n".join(inspection.describe(pairs, examples=examples) for inspection in inspections))
    if args.plot:
        plot(inspections, args.plot)
        logger.info("wrote %s", args.plot)
