"""Writes difficulty sidecars for a data folder that is already binarised."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.cli.data_arguments import add_data_arguments, find_pairs
from fairseq_curriculum.curriculum import sidecars
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS, METRICS
from fairseq_curriculum.decoding.engines.engine import logging_left_alone
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.scores import read_scores

_NAMES = (*METRICS, sidecars.LOSS)


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument(
        "--metric",
        action="append",
        choices=_NAMES,
        metavar="NAME",
        help=f"{', '.join(_NAMES)}; may be repeated (default: {', '.join(DEFAULT_METRICS)})",
    )
    parser.add_argument(
        "--checkpoint", type=Path, metavar="FILE", help="the model whose loss --metric loss takes"
    )
    parser.add_argument(
        "--from-file",
        type=Path,
        metavar="F",
        help="your own scores, higher being harder: one a line, or a .npy vector",
    )
    parser.add_argument(
        "--name", help="what --difficulty will call the scores of --from-file, or else the loss"
    )


def run(args: Namespace) -> None:
    names = args.metric or ([] if args.from_file else DEFAULT_METRICS)
    if (sidecars.LOSS in names) != bool(checkpoint := getattr(args, "checkpoint", None)):
        raise UserError("--metric loss and --checkpoint go together")
    if (args.from_file is None) != (args.name is None) and (args.from_file or not checkpoint):
        raise UserError("--from-file and --name go together")
    pairs = find_pairs(args)
    if args.name is not None:
        sidecars.check_own_name(args.name)
    if args.from_file:
        scores = read_scores(args.from_file, count=len(pairs))
        sidecars.write_sidecar(pairs, args.name, scores, settings={"file": args.from_file.name})
    sidecars.annotate(pairs, [name for name in names if name != sidecars.LOSS])
    if checkpoint:
        with logging_left_alone():
            from fairseq_curriculum.training.loss_difficulty import annotate_loss

        annotate_loss(pairs, checkpoint, (not args.from_file and args.name) or sidecars.LOSS)
