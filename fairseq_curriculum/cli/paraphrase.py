"""Paraphrases lines of raw text, or a table's column, from standard input to standard output."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from tqdm import tqdm

from fairseq_curriculum.decoding.console import FORMATS, count_lines, read_chunks
from fairseq_curriculum.decoding.engines.engine import ENGINES
from fairseq_curriculum.decoding.folder import MODES
from fairseq_curriculum.decoding.options import SPLITTING, Options
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.decoding.tables.augmenting import Augmenter


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL_DIR", help="a folder that `export` wrote")
    add("-n", type=int, default=Options.n, help="distinct paraphrases a line, separated by tabs")
    add("--format", choices=FORMATS, default="text", help="jsonl adds scores and flags")
    add("--style", help="the direction, for a model trained with tags: formal, informal")
    add(
        "--column",
        metavar="NAME",
        help="read a CSV, TSV or JSON Lines table, and write it with a row for each paraphrase of "
        "this column",
    )
    add(
        "--split-sentences",
        choices=SPLITTING,
        default=Options.split_sentences,
        help="auto (the default) splits a line that is longer than the training sources were",
    )

    add = parser.add_argument_group("control").add_argument
    meaning = "the least word edit distance from the source, as a share from 0 to 1"
    add("--min-change", type=float, default=Options.min_change, metavar="X", help=meaning)
    add("--avoid", action="append", default=[], metavar="WORD", help="never write it; repeatable")
    meaning = "keep it wherever the source has it; repeatable"
    add("--keep", action="append", default=[], metavar="WORD", help=meaning)
    add(
        "--mode",
        choices=MODES,
        help="paraphrase refuses copies and ranks flagged candidates last; rewrite does neither "
        "(default: the model folder's)",
    )
    add("--beam", type=int, metavar="N", help="default: 5, or 2n + 2 if that is more")
    meaning = "do not protect addresses, numbers, emoji and words that the model cannot spell"
    add("--no-verbatim", dest="verbatim", action="store_false", help=meaning)
    meaning = "prefer candidates that say the same as their source, by a pretrained judge"
    add("--faithful", action="store_true", help=meaning)
    meaning = "another model of inference for --faithful, by its name on the hub or its folder"
    add("--faithful-model", metavar="NAME", help=meaning)

    add = parser.add_argument_group("sampling").add_argument
    add("--sample", action="store_true", help="draw at random, for more variety than a beam has")
    add("--temperature", type=float, metavar="X", help="lower is safer, higher more varied (1)")
    add("--seed", type=int, metavar="N", help="gives the same draws again (default: new ones)")

    add = parser.add_argument_group("speed").add_argument
    add("--engine", choices=ENGINES, default="auto", help="auto: ctranslate2 where it can serve")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("--threads", type=int, metavar="N", help="default: OMP_NUM_THREADS, or all cores")


def run(args: Namespace) -> None:
    paraphraser = Paraphraser.load(
        args.model, engine=args.engine, device=args.device, threads=args.threads
    )
    stdin = cast(BufferedIOBase, sys.stdin.buffer)
    options = {item.name: getattr(args, item.name) for item in fields(Options)}
    render, table = FORMATS[args.format], None
    if args.column is not None:
        table = Augmenter(stdin, args.column, only_json=args.format == "jsonl")
    chunks = paraphraser.stream_chunks(
        table.sentences() if table else read_chunks(stdin), **options
    )
    if stdin.isatty():
        what = "a sentence and press Enter" if table is None else "a table"
        print(f"Type {what}; Ctrl-D ends.", file=sys.stderr)
    shown = sys.stderr.isatty() and not stdin.isatty()
    total = count_lines(stdin) if shown else None
    with tqdm(total=total, unit=" lines", disable=not shown, leave=False) as bar:
        for results in chunks:
            bar.clear()
            lines = table.lines(results) if table else map(render, results)
            text = "".join(f"{line}\n" for line in lines)
            # Only JSON can bring in a lone surrogate, and this is its escape.
            sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
            sys.stdout.buffer.flush()
            bar.update(len(results))
            bar.refresh()
