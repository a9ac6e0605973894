"""Scores system outputs against references, beside a copy of the source, with 95% intervals and
a paired bootstrap against the first system."""

import logging
from argparse import ArgumentParser, Namespace

from fairseq_curriculum.evaluation.inputs.naming import name_systems
from fairseq_curriculum.evaluation.report import FORMATS
from fairseq_curriculum.stages.score import ScoreOptions, score
from fairseq_curriculum.text.cleaning import printable

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "one sentence a line, or a fairseq-generate log; the first is the baseline"
    add("systems", nargs="+", metavar="[NAME=]HYP", help=meaning)
    meaning = "files given the same NAME are runs of one system, scored by their mean"
    add("--average-runs", action="store_true", help=meaning)
    add("--format", choices=FORMATS, default=FORMATS[0], help="default: %(default)s")
    meaning = "several files for --reference at once, such as test.ref*; name the systems first"
    add("--references", nargs="+", action="extend", metavar="FILE", help=meaning)
    ScoreOptions.add_flags(parser)


def run(args: Namespace) -> None:
    options = ScoreOptions.among(args)
    systems = name_systems(
        args.systems, splits=options.split or ["test"], average=args.average_runs
    )
    report = score(systems, options)
    print(report.render(args.format))
    if args.format == "json":  # the tables hold the notes, but JSON is seldom read by eye
        for note in report.notes:
            logger.warning("%s", printable(note))
