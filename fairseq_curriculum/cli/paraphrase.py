"""Paraphrases raw sentences, one a line, from standard input to standard output."""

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
from fairseq_curriculum.decoding.options import Options
from fairseq_curriculum.decoding.paraphraser import Paraphraser


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL_DIR", help="a folder that `export` wrote")
    add("-n", type=int, default=Options.n, help="distinct paraphrases a line, separated by tabs")
    add("--format", choices=FORMATS, default="text", help="jsonl adds scores and flags")
    add("--style", help="the direction, for a model trained with tags: formal, informal")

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

    add = parser.add_argument_group("speed").add_argument
    add("--engine", choices=ENGINES, default="auto", help="auto: ctranslate2 where it can serve")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("--threads", type=int, metavar="N", help="default: OMP_NUM_THREADS, or all cores")


def run(args: Namespace) -> None:
    paraphraser = Paraphraser.load(
        args.model, engine=args.engine, device=args.device, threads=args.threads
    )
    stdin, render = cast(BufferedIOBase, sys.stdin.buffer), FORMATS[args.format]
    options = {item.name: getattr(args, item.name) for item in fields(Options)}
    chunks = paraphraser.stream_chunks(read_chunks(stdin), **options)
    if stdin.isatty():
        print("Type a sentence and press Enter; Ctrl-D ends.", file=sys.stderr)
    shown = sys.stderr.isatty() and not stdin.isatty()
    total = count_lines(stdin) if shown else None
    with tqdm(total=total, unit=" lines", disable=not shown, leave=False) as bar:
        for results in chunks:
            bar.clear()
            sys.stdout.buffer.write("".join(f"{render(result)}\n" for result in results).encode())
            sys.stdout.buffer.flush()
            bar.update(len(results))
            bar.refresh()
