"""Prepares, trains, decodes, scores and exports on a small synthetic corpus, in a few minutes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.demo.walkthrough import run_demo


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "out", nargs="?", type=Path, default=Path("demo"), metavar="OUT", help="default: demo"
    )


def run(args: Namespace) -> None:
    run_demo(args.out)
