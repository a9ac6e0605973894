"""Runs `prepare` in this process, as far as its corpus or as far as fairseq-preprocess."""

import argparse
import csv
import io
import shutil
from unittest import mock

from fairseq_curriculum.cli import prepare as command
from fairseq_curriculum.corpora import preparation
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.stages.prepare import prepare

NO_HOLD_OUT = ("--valid-size", 0, "--test-size", 0)


def parse(corpus, path, out, *options):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return parser.parse_args([corpus, str(path), str(out), *map(str, options)])


def read(corpus, path, *options):
    return CORPORA[corpus].read(path, PrepareOptions.among(parse(corpus, path, "unused", *options)))


def pairs_of(examples):
    return [(e.source, reference) for e in examples for reference in e.references]


def keep_tokens(command, folder):
    """Stands in for fairseq-preprocess: bin/ gets the text that it would have binarised."""
    for path in (folder / "tokens").iterdir():
        shutil.copy(path, folder / "bin" / f"tokens.{path.name}")


def prepare_text(corpus, path, out, *options, preprocess=keep_tokens):
    args = parse(corpus, path, out, *options)
    with mock.patch.object(preparation, "run_preprocess", preprocess):
        return prepare(corpus, args.input, args.out, PrepareOptions.among(args))


def lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


def tokens(folder, name):
    return lines(folder.bin / f"tokens.{name}")


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    """A cell is a value, or a value and its format."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                cell = sheet.cell(number, column)
                if isinstance(value, tuple):
                    cell.value, cell.number_format = value
                else:
                    cell.value = value
                if cell.data_type == "f":
                    cell.data_type = "s"
    book.save(out := io.BytesIO())
    return out.getvalue()


def parquet(records):
    import pyarrow.parquet

    rows = pyarrow.Table.from_pylist(records) if isinstance(records, list) else records
    pyarrow.parquet.write_table(rows, out := io.BytesIO())
    return out.getvalue()


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
