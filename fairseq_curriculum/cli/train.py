"""Trains a model on your pairs, writes its model folder, and scores it beside copying the source.
Stopped at any moment, the same command goes on where it was."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.autotrain import train
from fairseq_curriculum.autotrain.survey import NOT_OFFERED
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.decoding.folder import MODES

_NOT_OPTIONS = ("run", "given", "train_flags")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "pairs as TSV, CSV or JSON, or sources with --target; or a folder that prepare wrote"
    add("input", type=Path, metavar="INPUT", help=meaning)
    add("model_dir", type=Path, metavar="MODEL_DIR", help="the model folder to write")
    start = parser.add_mutually_exclusive_group().add_argument
    meaning = "fine-tune this Hugging Face model, such as google-t5/t5-small"
    start("--pretrained-model", metavar="NAME", help=meaning)
    meaning = "go on from this model folder, with new pairs"
    start("--from", dest="from_model", type=Path, metavar="MODEL_DIR", help=meaning)
    add("--max-update", type=int, metavar="N", help="the budget (default: by the data's size)")
    meaning = "for fairseq-train, overriding the defaults; write --train-flags='--lr 0.002'"
    add("--train-flags", action="append", default=[], metavar="FLAGS", help=meaning)
    add("--mode", choices=MODES, help="default: rewrite where targets are often near copies")
    meaning = "for the prepared data, checkpoints and logs (default: MODEL_DIR.work)"
    add("--work-dir", type=Path, metavar="FOLDER", help=meaning)
    PrepareOptions.add_flags(parser, set(PrepareOptions.keywords()) - set(NOT_OFFERED))


def run(args: Namespace) -> None:
    given = {name: value for name, value in vars(args).items() if name not in _NOT_OPTIONS}
    print(train(train_flags=" ".join(args.train_flags), **given))
