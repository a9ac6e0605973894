"""Scores models or their outputs against references, beside a copy of the source, with 95%
intervals and a paired bootstrap against the first system."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.naming import name_systems
from fairseq_curriculum.evaluation.inputs.outputs import Runs
from fairseq_curriculum.evaluation.report import FORMATS
from fairseq_curriculum.stages.score import PairsFile, ScoreOptions, score
from fairseq_curriculum.text.cleaning import printable

logger = logging.getLogger(__name__)

_OF_THE_TABLE = set(InputOptions.keywords()) - {"format", "difficulty_column"}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "a model folder, a file of outputs, or a generate log; the first is the baseline"
    add("systems", nargs="+", metavar="[NAME=]SYSTEM", help=meaning)
    meaning = "files given the same NAME are runs of one system, scored by their mean"
    add("--average-runs", action="store_true", help=meaning)
    add("--format", choices=FORMATS, default=FORMATS[0], help="default: %(default)s")
    meaning = "several files for --reference at once, such as test.ref*; name the systems first"
    add("--references", nargs="+", action="extend", metavar="FILE", help=meaning)
    add("--test", type=Path, metavar="FILE", help="a table of test pairs, as train reads it")
    meaning = "references for --test's lines, if that has one source a line; repeatable"
    add("--test-target", type=Path, action="append", default=[], metavar="FILE", help=meaning)
    ScoreOptions.add_flags(parser)
    InputOptions.add_flags(parser, _OF_THE_TABLE)


def run(args: Namespace) -> None:
    options = ScoreOptions.among(args)
    systems = name_systems(
        args.systems, splits=options.split or ["test"], average=args.average_runs
    )
    layout = InputOptions.of({k: v for k, v in vars(args).items() if k in _OF_THE_TABLE})
    if not args.test and (layout.given or args.test_target):
        raise UserError("the options of a table are for --test FILE; add that, or leave them out")
    test = PairsFile.read(args.test, args.test_target, layout) if args.test else None
    report = score(systems, options, test)
    if test:
        _warn_of_learnt_pairs(systems, test)
    print(report.render(args.format))
    if args.format == "json":  # the tables hold the notes, but JSON is seldom read by eye
        for note in report.notes:
            logger.warning("%s", printable(note))


def _warn_of_learnt_pairs(systems: dict[str, Runs], test: PairsFile) -> None:
    from fairseq_curriculum.autotrain.earlier_pairs import learnt_by  # slow to import

    for name, runs in systems.items():
        models = (run for run in runs.outputs if isinstance(run, Path))
        if count := max((learnt_by(model, test.sentences) for model in models), default=0):
            logger.warning(
                f"warning: {name} was trained on {count:,} of these {len(test.sentences):,} test "
                "pairs, which flatters its scores; take them out of --test"
            )
