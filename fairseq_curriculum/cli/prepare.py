"""Turns a corpus, as it is downloaded, into a data folder for fairseq-train."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.corpora.options import add_options, read_corpus, text_settings
from fairseq_curriculum.corpora.preparation import prepare
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.corpora.summary import summary


def add_arguments(parser: ArgumentParser) -> None:
    corpora = parser.add_subparsers(dest="corpus", required=True)
    for name, kind in CORPORA.items():
        described = kind.description
        sub = corpora.add_parser(name, help=described, description=described, allow_abbrev=False)
        sub.add_argument("input", type=Path, metavar="INPUT")
        sub.add_argument("out", type=Path, metavar="OUT", help="a new, empty or prepared folder")
        add_options(sub, kind)


def run(args: Namespace) -> None:
    settings = text_settings(args)
    print(summary(prepare(lambda: read_corpus(args), args.out, settings, workers=args.workers)))
