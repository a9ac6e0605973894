"""How `annotate` and `inspect` are pointed at a data folder."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.formats.binarised import BinarisedPairs


def add_data_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA_BIN", help="a fairseq data folder")
    parser.add_argument("-s", "--source-lang", metavar="SRC", help="inferred from the file names")
    parser.add_argument("-t", "--target-lang", metavar="TGT", help="inferred from the file names")
    parser.add_argument("--split", default="train", help="default: %(default)s")


def find_pairs(args: Namespace) -> BinarisedPairs:
    return BinarisedPairs.find(args.data, args.source_lang, args.target_lang, args.split)
