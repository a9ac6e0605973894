"""The options for reading and encoding a corpus, which `prepare` and `train` share."""

import codecs
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.oddities import ODDITIES
from fairseq_curriculum.corpora.readers.catalogue import CORPORA, CorpusKind, Request
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.delimited import DELIMITERS, QUOTINGS
from fairseq_curriculum.corpora.readers.parallel import BLANK_LINES
from fairseq_curriculum.corpora.readers.tables import FORMATS
from fairseq_curriculum.corpora.settings import OVERLONG, TextSettings
from fairseq_curriculum.corpora.splits import METHODS, SplitPlan
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import UTF8
from fairseq_curriculum.text.stored import TOKENIZERS


def _size(text: str) -> int:
    number = re.fullmatch(r"(\d+(?:[,_]\d{3})*)(k?)", text.strip().lower())
    if not number:
        raise ArgumentTypeError(f"{text!r} is not a count such as 4000 or 50k")
    return int(number[1].replace(",", "")) * (1000 if number[2] else 1)


def _positive(text: str) -> int:
    if not (number := _size(text)):
        raise ArgumentTypeError("it must be at least 1")
    return number


def _train_size(text: str) -> int | None:
    return None if text in ("rest", "all") else _positive(text)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
        return UTF8 if codecs.lookup(name).name == "utf-8" else name
    except LookupError as error:
        raise ArgumentTypeError(f"{name!r} is not a text encoding such as cp1252") from error


def _delimiter(text: str) -> str:
    delimiter = (DELIMITERS | {"\\t": "\t"}).get(text, text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ArgumentTypeError(f"give one character, or {', '.join(DELIMITERS)}")
    return delimiter


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not column or not equals:
        raise ArgumentTypeError("write it as COLUMN=VALUE, such as label=1")
    return column, value


def _oddities(text: str) -> list[str]:
    if not (kinds := text.replace(",", " ").split()) or not set(kinds) <= set(ODDITIES):
        raise ArgumentTypeError(f"give any of {','.join(ODDITIES)}")
    return kinds


def add_options(parser: ArgumentParser, kind: CorpusKind) -> None:
    parser.add_argument(
        "--workers", type=_positive, metavar="N", help="default: OMP_NUM_THREADS, or all cores"
    )
    for title, add_group in GROUPS.items():
        add_group(parser.add_argument_group(title).add_argument, kind)


def _add_input_options(add: Any, kind: CorpusKind) -> None:
    add("--encoding", type=_encoding, default=UTF8, help="default: UTF-8")
    if "captions" in kind.options:
        add("--val", type=Path, metavar="F", help="the caption file that supplies valid and test")
    if "parallel" in kind.options:
        meaning = "in parallel files: skip them as spacing, or take them for empty sentences"
        add("--blank-lines", choices=BLANK_LINES, help=meaning)
    if "delimited" in kind.options:
        add("--delimiter", type=_delimiter, help=f"{', '.join(DELIMITERS)}, or a character")
        add("--quoting", choices=QUOTINGS, help="none: quotation marks are part of the text")
    if "own" not in kind.options:
        return
    add("--format", choices=FORMATS, help="default: by the file's name and beginning")
    add("--header", action=BooleanOptionalAction, help="whether a row names the columns")
    add("--source-column", metavar="C", help="a name, or a number from 1")
    add("--target-column", metavar="C", action="append", help="likewise; repeat it for several")
    meaning = "whether a target such as ['One.', 'Two.'] is several sentences (default: yes)"
    add("--cell-lists", action=BooleanOptionalAction, default=True, help=meaning)
    add("--where", type=_condition, metavar="C=VALUE", help="keep only these rows: label=1")
    files = {"type": Path, "metavar": "F", "action": "append", "default": []}
    add("--target", **files, help="the targets of INPUT's lines")
    for split in ("valid", "test"):
        add(f"--{split}", type=Path, metavar="F", help=f"your own {split} file")
        add(f"--{split}-target", **files, help=f"references for --{split}'s lines; repeatable")
    meaning = (
        "whether repeated sources in valid and test become one line with several references "
        "(default: yes, except in parallel --valid and --test files)"
    )
    add("--merge-sources", action=BooleanOptionalAction, help=meaning)


def _add_split_options(add: Any, kind: CorpusKind) -> None:
    if "sizes" not in kind.options:
        add("--seed", type=int, help="has no effect: the corpus comes split")
        return
    if "method" in kind.options:
        meaning = "connected (default) keeps linked sentences together; random is the papers'"
        add("--split", choices=METHODS, default=METHODS[0], help=meaning)
    add("--train-size", type=_train_size, metavar="N", help="pairs: 50k, 100k, rest (default)")
    for split in ("valid", "test"):
        add(f"--{split}-size", type=_size, metavar="N", help=kind.held_out.replace("%", "%%"))
    add("--seed", type=int, default=SplitPlan.seed, help="default: %(default)s")


def _add_text_options(add: Any, kind: CorpusKind) -> None:
    count = {"type": _positive, "metavar": "N"}
    meaning = "a prepared folder or a model folder, whose pipeline and dictionaries are to be used"
    add("--like", metavar="FOLDER", help=meaning)
    meaning = "a Hugging Face encoder-decoder, by name or folder, whose tokeniser is to be used"
    add("--pretrained-model", metavar="NAME", help=meaning)
    add("--language", help=f"a code such as de or zh (default: {TextSettings.language})")
    add("--lowercase", action="store_true", help="lower-case everything, references too")
    meaning = (
        "moses (default) keeps R&B whole, moses-strict does not; space is for tokenised text; "
        "sentencepiece gives any text back exactly, and is the default for zh and ja"
    )
    add("--tokenizer", choices=TOKENIZERS, help=meaning)
    default = f"{kind.bpe_size:,}" if kind.bpe_size else "500 to 8,000, by the corpus's size"
    add("--bpe-size", **count, help=f"types in the joint BPE (default: {default})")
    add("--words", action="store_true", help="whole words instead of BPE")
    add("--vocab-size", **count, help="with --words: keep the N commonest")
    add("--min-count", **count, help="with --words: keep those seen N times in training")
    add("--separate-dictionaries", action="store_true", help="with --words: one for each side")
    for side in ("source", "target"):
        add(f"--max-{side}-words", **count, help=f"the longest {side}; see --overlong")
    add("--overlong", choices=OVERLONG, help="what becomes of longer sentences")
    meaning = f"training pairs to leave out: any of {','.join(ODDITIES)}"
    add("--drop", type=_oddities, action="extend", metavar="KINDS", help=meaning)


GROUPS = {"input": _add_input_options, "splits": _add_split_options, "text": _add_text_options}


def _given(kind: Any, args: Namespace) -> dict[str, Any]:
    """The options that bear the names of a dataclass's fields, and have a value."""
    values = {item.name: getattr(args, item.name, None) for item in fields(kind)}
    return {name: value for name, value in values.items() if value is not None}


def text_settings(args: Namespace) -> TextSettings:
    given = {name: value for name, value in _given(TextSettings, args).items() if value}
    if not (args.words or args.like or args.pretrained_model):
        given.setdefault("bpe_size", CORPORA[args.corpus].bpe_size)
    return TextSettings.of(given)


def read_corpus(args: Namespace) -> Corpus:
    option = vars(args).get  # each corpus has only some of them
    sizes = {split: option(f"{split}_size") for split in ("train", "valid", "test")}
    plan = SplitPlan(method=option("split", METHODS[0]), seed=args.seed, **sizes)
    own: dict[str, Any] = {
        "targets": option("target", ()),
        "val": option("val"),
        "merge_sources": option("merge_sources"),
    }
    for split in ("valid", "test"):
        file, targets = option(split), option(f"{split}_target", ())
        if targets and not file:
            raise UserError(f"--{split}-target needs --{split}, the file of its sources")
        own[split] = [file, *targets] if file else []
    first, *more = option("target_column") or [None]
    layout = replace(Layout(**_given(Layout, args)), target_column=first, more_targets=more)
    request = Request(input=args.input, layout=layout, plan=plan, **own)
    return CORPORA[args.corpus].read(request)
