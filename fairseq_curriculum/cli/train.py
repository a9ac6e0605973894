"""Trains a model on your pairs, writes its model folder, and scores it beside copying the source.
Stopped at any moment, the same command goes on where it was."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.autotrain import train
from fairseq_curriculum.autotrain.options import NOT_OFFERED, AutotrainOptions


def add_arguments(parser: ArgumentParser) -> None:
    meaning = "a table of pairs, or sources with --target; or a folder that prepare wrote"
    parser.add_argument("input", type=Path, metavar="INPUT", help=meaning)
    parser.add_argument("model_dir", type=Path, metavar="MODEL_DIR", help="the folder to write")
    AutotrainOptions.add_flags(parser, set(AutotrainOptions.keywords()) - set(NOT_OFFERED))


def run(args: Namespace) -> None:
    print(train(args.input, args.model_dir, **AutotrainOptions.among(args).given))
