"""Dispatches to a subcommand, importing only the one that runs.

A subcommand's module has `add_arguments(parser)` and `run(args)`; its docstring is its help.
"""

import argparse
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from fairseq_curriculum import __version__
from fairseq_curriculum.cli.repeats import Parser
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lock import SUPPORTED
from fairseq_curriculum.storage.staging import writing

SUBCOMMANDS = {
    "demo": "run the whole path on a small synthetic corpus",
    "doctor": "show versions, devices, the fixes in force and missing optional parts",
    "train": "train a model on a file of pairs, export it and score it",
    "prepare": "turn a corpus into a data folder for fairseq-train",
    "annotate": "write difficulty sidecars for a binarised data folder",
    "inspect": "show a data folder's difficulties and how the pool grows",
    "score": "score models or their outputs against references",
    "export": "write a self-contained model folder from a checkpoint",
    "paraphrase": "paraphrase raw sentences with a model folder",
    "serve": "serve a model over HTTP, with a page to try it on",
    "experiment": "run a whole study from a recipe",
}


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(
        prog="fairseq-curriculum", description="Train, judge and use paraphrase models."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, allow_abbrev=False)
        if argv and argv[0] == name:
            module = importlib.import_module(f"fairseq_curriculum.cli.{name}")
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    return parser.parse_args(argv)


def _end_output() -> None:
    """If it cannot be written, Python would complain again when it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _lacking(module: str) -> str:
    if module == "fcntl":
        return SUPPORTED
    light = "only `paraphrase` and `serve` can do without the full install, which the README gives"
    remedy = "the README says how to add it" if find_spec("fairseq") else light
    return f"needs {module} for that, which is not installed; {remedy}"


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # SIGTERM unwinds as Ctrl-C does, so that children end and scratch files go
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("fairseq_curriculum").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # results quote the user's text, in any locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        with writing("standard output or a temporary file"):  # other writes name their own place
            args.run(args)
            sys.stdout.flush()
    except BrokenPipeError:
        _end_output()  # the reader, such as `head`, has left
        return 141
    except (UserError, OSError) as error:
        _end_output()
        if isinstance(error, OSError) and error.filename:
            print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
        else:
            print(f"error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if (name := str(error.name)).startswith("fairseq_curriculum"):
            raise
        print(f"error: fairseq-curriculum {_lacking(name)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0
