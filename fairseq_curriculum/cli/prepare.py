"""Turns a corpus, as it is downloaded, into a data folder for fairseq-train."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.corpora.summary import summary
from fairseq_curriculum.stages.prepare import prepare


def add_arguments(parser: ArgumentParser) -> None:
    corpora = parser.add_subparsers(dest="corpus", required=True)
    for name, kind in CORPORA.items():
        described = kind.description
        sub = corpora.add_parser(name, help=described, description=described, allow_abbrev=False)
        sub.add_argument("input", type=Path, metavar="INPUT")
        sub.add_argument("out", type=Path, metavar="OUT", help="a new, empty or prepared folder")
        PrepareOptions.add_flags(sub, only=kind.options)


def run(args: Namespace) -> None:
    print(summary(prepare(args.corpus, args.input, args.out, PrepareOptions.among(args))))
