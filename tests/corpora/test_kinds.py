"""Workbooks, Parquet files, and pairs that a Python program holds."""

import csv
import io
import subprocess
import sys
from collections import namedtuple
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from corpora.helpers import NO_HOLD_OUT, pairs_of, parquet, read, save, table, workbook
from corpora.layouts import CSV, HEADED, PAIRS, RECORDS
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.memory import as_json_lines


def pairs(path, content, *options):
    return pairs_of(read("pairs", save(path, content), *NO_HOLD_OUT, *options).splits["train"])


# A value, perhaps with its format, and what Excel writes for it in a CSV.
SHOWN = [
    (5, "5"),
    (12.0, "12"),
    (0.1 + 0.2, "0.3"),
    (True, "TRUE"),
    (date(2024, 3, 1), "2024-03-01"),
    (datetime(2024, 3, 1, 14, 30), "2024-03-01 14:30:00"),
    ((date(2024, 3, 1), "dd/mm/yyyy"), "01/03/2024"),
    ((date(2024, 3, 1), "[$-409]mmmm\\ d\\,\\ yyyy;@"), "March 1, 2024"),
    ((time(9, 5), "h:mm"), "9:05"),
    ((0.25, "0%"), "25%"),
    ((1234.5, '"$"#,##0.00'), "$1,234.50"),
    ((7, "000"), "007"),
    ("a_x000D_\nb", "a\r\nb"),
    ("#N/A", "#N/A"),
]


def test_a_workbook_gives_the_pairs_of_its_csv(tmp_path):
    def rows(values):
        top = [[], [None, "My pairs"], [], [None, "target", "source"]]
        return [*top, *([None, b, a] for a, b in PAIRS), [], *([None, v, "a b"] for v in values)]

    values, texts = zip(*SHOWN, strict=True)
    expected = pairs(tmp_path / "a.csv", table(rows(texts)))
    assert len(expected) == len(PAIRS) + len(SHOWN) - 1
    assert pairs(tmp_path / "a.xlsx", workbook(Pairs=rows(values), Empty=[])) == expected


def test_one_of_several_sheets_is_chosen_by_name(tmp_path):
    file = tmp_path / "a.xlsx", workbook(Notes=[["Read me"]], Pairs=HEADED)
    for options in ([], ["--sheet", "Pears"]):
        with pytest.raises(UserError, match=r"sheets 'Notes', 'Pairs'.*--sheet"):
            pairs(*file, *options)
    assert pairs(*file, "--sheet", "Pairs") == PAIRS


def test_parquet_is_read_with_its_lists_paths_and_missing_values(tmp_path):
    records = [{"t": {"src": a, "tgt": [b, None]}} for a, b in PAIRS] + [{"t": None}]
    assert pairs(tmp_path / "a.parquet", parquet(records)) == PAIRS
    frame = pd.DataFrame(PAIRS, columns=["q1", "q2"], index=[9, 3, 4, 1, 0, 7])
    assert pairs(tmp_path / "a.parquet", frame.to_parquet()) == PAIRS


def test_a_small_parquet_file_of_endless_rows_is_refused(tmp_path):
    rows = pa.table({side: pa.repeat("a", 600_000) for side in ("source", "target")})
    with pytest.raises(UserError, match="over 100 times its size"):
        pairs(tmp_path / "a.parquet", parquet(rows))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_file_that_is_cut_short_gets_a_message(tmp_path, name):
    content = workbook(Pairs=HEADED) if name == "a.xlsx" else parquet(RECORDS)
    with pytest.raises(UserError, match=f"{name} cannot be read as"):
        pairs(tmp_path / name, content[:-40])


@pytest.mark.slow
def test_their_libraries_are_imported_only_for_such_files():
    modules = "fairseq_curriculum.corpora.readers.catalogue, fairseq_curriculum.tables.memory"
    check = "assert not {'openpyxl', 'pyarrow', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; {check}"], check=True)


Pair = namedtuple("Pair", "target source")
HELD = {
    "pairs": lambda: PAIRS,
    "generator": lambda: iter(PAIRS),
    "dicts": lambda: RECORDS,
    "named tuples": lambda: [Pair(b, a) for a, b in PAIRS],
    "rows of a csv": lambda: csv.reader(io.StringIO(CSV)),
    "columns": lambda: {"src": [a for a, _ in PAIRS], "tgt": np.array([b for _, b in PAIRS])},
    "mapping": lambda: dict(PAIRS),
    "array": lambda: np.array(PAIRS),
    "frame": lambda: pd.DataFrame(PAIRS),
    "frame with gaps": lambda: pd.DataFrame([*RECORDS, {"src": "a"}, {"src": pd.NA, "tgt": "b"}]),
    "frame of arrays": lambda: pd.DataFrame({"src": a, "tgt": np.array([b])} for a, b in PAIRS),
    "arrow": lambda: pa.Table.from_pylist(RECORDS),
}


@pytest.mark.parametrize("kind", HELD)
def test_what_python_holds_gives_the_same_pairs(tmp_path, kind):
    assert pairs(tmp_path / "a.jsonl", as_json_lines(HELD[kind]())) == PAIRS


@pytest.mark.parametrize(
    ("held", "message"),
    [
        ([], "no pairs"),
        (["One.", "Two."], "item 1 of the pairs is 'One.'"),
        (7, "of type int"),
        (pd.DataFrame(PAIRS, columns=["a", "a"]), "two columns named 'a'"),
        ({"train": pa.Table.from_pylist(RECORDS)}, r"pairs\['train'\]"),
    ],
)
def test_what_is_no_table_gets_a_message(held, message):
    with pytest.raises(UserError, match=message):
        as_json_lines(held)
