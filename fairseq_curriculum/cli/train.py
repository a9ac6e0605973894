"""Trains a model on your pairs, writes its model folder, and scores it beside copying the source.
Stopped at any moment, the same command goes on where it was."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from fairseq_curriculum.autotrain import train
from fairseq_curriculum.autotrain.survey import NOT_OFFERED
from fairseq_curriculum.corpora.options import GROUPS
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.decoding.folder import MODES

_NOT_OPTIONS = ("run", "given", "train_flags")
_HELD_OUT = "pairs (default: 5%%, at most 2,000; of a small file 10%%, at most 100)"
_OWN_HELP = {
    "--valid-size": _HELD_OUT,
    "--test-size": _HELD_OUT,
    "--seed": "for the split and for training (default: 1)",
    "--tokenizer": "default: sentencepiece, which gives any text back exactly",
    "--bpe-size": "pieces in the vocabulary (default: 500 to 4,000, by the corpus's size)",
}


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
    for title, add_group in GROUPS.items():
        add_group(partial(_add_as_text, parser.add_argument_group(title)), CORPORA["pairs"])


def _add_as_text(group: Any, flag: str, **how: Any) -> None:
    """An option of `prepare`, which is passed on to it as it was typed, and only if it was."""
    if flag.removeprefix("--") in NOT_OFFERED:
        return
    how.pop("type", None)
    if how.get("action") == "extend":
        how["action"] = "append"
    group.add_argument(
        flag, **how | {"default": None, "help": _OWN_HELP.get(flag, how.get("help"))}
    )


def run(args: Namespace) -> None:
    given = {name: value for name, value in vars(args).items() if name not in _NOT_OPTIONS}
    print(train(train_flags=" ".join(args.train_flags), **given))
