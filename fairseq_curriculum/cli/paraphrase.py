"""Paraphrases lines of raw text, or a table's column, from standard input to standard output."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import cast

from fairseq_curriculum.decoding.console import FORMATS, count_lines, is_binary_table, read_chunks
from fairseq_curriculum.decoding.hub_models import open_model
from fairseq_curriculum.decoding.job import Job
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.decoding.selection import Result
from fairseq_curriculum.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model folder, or a Hugging Face model's name or folder")
    add(
        "--format",
        choices=FORMATS,
        default="text",
        help="jsonl adds scores and flags, and diff marks the edits",
    )
    add(
        "--column",
        metavar="NAME",
        help="read a CSV, TSV, JSON Lines, .xlsx or Parquet table, and write it with a row for "
        "each paraphrase of this column",
    )
    add(
        "--output-column", metavar="NAME", help="for --column: the new column (default: paraphrase)"
    )
    add(
        "--scores", action="store_true", help="for --column: add the model's score beside the flags"
    )
    add("--sheet", metavar="NAME", help="for --column, of a workbook that has several")
    add("--prepared", type=Path, metavar="DIR", help="read a prepared folder's sources, not stdin")
    add("--split", metavar="NAME", help="of --prepared (default: test)")
    DecodeOptions.add_flags(parser)


def run(args: Namespace) -> None:
    options = DecodeOptions.among(args)
    if args.column is None and (args.output_column is not None or args.scores):
        raise UserError("--output-column and --scores add columns to a table; add --column NAME")
    if args.column is not None and args.format == "diff":
        raise UserError("--column writes the kind of table that it reads; leave out --format")
    if args.output_column is not None and not args.output_column.strip():
        raise UserError("--output-column is empty; give a name")
    if args.prepared is not None:
        _answer_split(args, options)
    elif args.split is not None:
        raise UserError("--split names a split of a prepared folder; add --prepared DIR")
    else:
        _answer_stdin(args, options)


def _answer_split(args: Namespace, options: DecodeOptions) -> None:
    from fairseq_curriculum.corpora.prepared import PreparedFolder
    from fairseq_curriculum.stages.decode import decode

    if options.n > 1 or args.column is not None or args.format != "text":
        raise UserError("--prepared gives one plain line a source; drop -n, --column and --format")
    _write(decode(args.model, PreparedFolder.open(args.prepared), args.split or "test", options))


def _answer_stdin(args: Namespace, options: DecodeOptions) -> None:
    job = Paraphraser(open_model(args.model), options).job(options, document=args.column is None)
    stdin, table = cast(BufferedIOBase, sys.stdin.buffer), None
    if is_binary_table(stdin):
        _answer_binary_table(args, job, stdin.read())
        return
    if args.sheet is not None:
        raise UserError("the input is not an .xlsx workbook; leave out --sheet")
    if args.column is not None:
        from fairseq_curriculum.decoding.augmenting import Added, Augmenter

        table = Augmenter(
            stdin,
            args.column,
            Added(args.output_column, args.scores),
            only_json=args.format == "jsonl",
        )
    if stdin.isatty():
        what = "a sentence and press Enter" if table is None else "a table"
        print(f"Type {what}; Ctrl-D ends.", file=sys.stderr)
    total = count_lines(stdin) if (shown := sys.stderr.isatty() and not stdin.isatty()) else None
    answers = job.stream(table.sentences() if table else read_chunks(stdin))
    for results in _with_bar(answers, total, "lines") if shown else answers:
        _write(table.lines(results) if table else map(FORMATS[args.format], results))


def _with_bar(
    chunks: Iterable[list[Result]], total: int | None, unit: str
) -> Iterator[list[Result]]:
    from tqdm import tqdm  # a tenth of the time to a first answer

    with tqdm(total=total, unit=f" {unit}", disable=None, leave=False) as bar:
        for results in chunks:
            bar.clear()
            yield results
            bar.update(len(results))
            bar.refresh()


def _answer_binary_table(args: Namespace, job: Job, content: bytes) -> None:
    from fairseq_curriculum.decoding.augmenting import Added, BinaryAugmenter

    if args.column is None or args.format != "text" or sys.stdout.isatty():
        raise UserError(
            "the input is a workbook or a Parquet file, and so is the output; give --column NAME "
            "and no --format, and send the output to a file with >"
        )
    table = BinaryAugmenter(
        content, args.column, Added(args.output_column, args.scores), args.sheet
    )
    chunks = list(table.sentences())
    answers = _with_bar(job.stream(chunks), sum(map(len, chunks)), "rows")
    sys.stdout.buffer.write(table.content(chain.from_iterable(answers)))
    sys.stdout.buffer.flush()


def _write(lines: Iterable[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    # Only JSON can bring in a lone surrogate, and this is its escape.
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()
