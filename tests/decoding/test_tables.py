import csv
import io
import json
import sys
from datetime import datetime

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.helpers import NO_HOLD_OUT, parquet, read, save, workbook
from corpora.layouts import PAIRS, SAME
from decoding.trained import HELD_OUT, command
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.decoding.augmenting import Added, Augmenter, BinaryAugmenter
from fairseq_curriculum.decoding.selection import Paraphrase, Result
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean

# --column needs a header, and reads neither packed files nor JSON documents.
HEADED_TEXT = {
    name: column
    for name, content in SAME.items()
    for column in ("source", "src", "Sentence 1")
    if isinstance(content, str) and column in content and name not in ("array.json", "keyed.json")
}


def augmenter(table, column="text", **options):
    content = table if isinstance(table, bytes) else table.encode()
    return Augmenter(io.BytesIO(content), column, Added(), **options)


def answers(sources, n):
    """Of a model that turns "sell" into "fix", and then into "not fix"."""
    for source in sources:
        first = Paraphrase(source.replace("sell", "fix"), -1)
        second = Paraphrase(source.replace("sell", "not fix"), -2, ("adds-negation",))
        yield Result(source, (first, second)[:n] if source else ())


def augment_whole(content, column="text", sheet=None):
    found = BinaryAugmenter(content, column, Added(), sheet)
    return io.BytesIO(found.content(answers((s for c in found.sentences() for s in c), 2)))


def augment(table, n=1, **options):
    found = augmenter(table, **options)
    chunks = (found.lines(list(answers(chunk, n))) for chunk in found.sentences())
    return "".join(f"{line}\n" for chunk in chunks for line in chunk)


def test_each_paraphrase_gets_a_row_and_other_cells_stay_as_typed():
    table = 'id,text,label\n007,"sell it, ma",=A1\n"8",,"a\r\nb"\n9\n'
    assert augment(table, n=2) == (
        "id,text,label,paraphrase,flags\n"
        '007,"sell it, ma",=A1,"fix it, ma",\n'
        '007,"sell it, ma",=A1,"not fix it, ma",adds-negation\n'
        '"8",,"a\r\nb",,\n'
        "9,,,,\n"
    )


@pytest.mark.parametrize("separator", ",\t;|")
@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n"), ("\n", "\n\n"), ("", "\r")])
def test_a_table_comes_back_with_its_own_separator_and_byte_order_mark(separator, start, end):
    table = f"{start}id,Text{end}1,sell it{end}".replace(",", separator)
    expected = "id,Text,paraphrase,flags\n1,sell it,fix it,\n"
    assert augment(table) == start.strip("\n") + expected.replace(",", separator)


@pytest.mark.parametrize(
    "table, expected",
    [
        ("sep=;\nid;text\n1;sell it;\n", "sep=;\nid;text;paraphrase;flags\n1;sell it;fix it;\n"),
        ("Text,\nid,text\n1,sell it\n", "Text,\nid,text,paraphrase,flags\n1,sell it,fix it,\n"),
        ("text\nsell it, ma\n", 'text,paraphrase,flags\n"sell it, ma","fix it, ma",\n'),
        ("text\nsell it,\nsell\n", 'text,paraphrase,flags\n"sell it,","fix it,",\nsell,fix,\n'),
        ('"a\nb",text\n1,sell it\n', '"a\nb",text,paraphrase,flags\n1,sell it,fix it,\n'),
        (",text\n0,sell it\n", ",text,paraphrase,flags\n0,sell it,fix it,\n"),
        ("id,text\n1,sell\nid,text\n", "id,text,paraphrase,flags\n1,sell,fix,\nid,text,,\n"),
        ('text\tn\n"sell"\t1\n', 'text\tn\tparaphrase\tflags\n"sell"\t1\t"""fix"""\t\n'),
        ("id,text\n", "id,text,paraphrase,flags\n"),
        (
            'text\tsize\nsell it\t"5\nsell one\t6"\n',
            'text\tsize\tparaphrase\tflags\nsell it\t"5\tfix it\t\nsell one\t6"\tfix one\t\n',
        ),
    ],
)
def test_titles_single_columns_and_stray_quotes(table, expected):
    assert augment(table) == expected


@given(st.lists(st.text('a ,;"\n=é', max_size=6), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_the_csv_module_wrote_it_reads_back_unchanged(cells, separator):
    rows, table = [["a", "text", "b"], *([cell, "sell it", cell] for cell in cells)], io.StringIO()
    csv.writer(table, delimiter=separator).writerows(rows)
    _, *found = csv.reader(io.StringIO(augment(table.getvalue())), delimiter=separator)
    assert found == [[*row, "fix it", ""] for row in rows[1:]]


@pytest.mark.parametrize("mark", "=+-@")
def test_generated_text_is_no_formula(mark):
    assert augment(f"text\n{mark} sell it\n").endswith(f"\n{mark} sell it,'{mark} fix it,\n")
    out = augment(json.dumps({"text": f"{mark} sell it"}))
    assert json.loads(out)["paraphrase"] == f"{mark} fix it"


def test_json_lines_keep_their_spelling(caplog):
    table = '{"n":1.10, "text": "sell it", "x": {"y": "\\ud83d"}}\r\n\n{"text": null}\n{ }\n'
    assert augment(table, n=2).splitlines() == [
        '{"n":1.10, "text": "sell it", "x": {"y": "\\ud83d"}, "paraphrase": "fix it", "flags": []}',
        '{"n":1.10, "text": "sell it", "x": {"y": "\\ud83d"}, "paraphrase": "not fix it", '
        '"flags": ["adds-negation"]}',
        '{"text": null, "paraphrase": "", "flags": []}',
        '{"paraphrase": "", "flags": []}',
    ]
    assert '"fix it"' in augment('{}\n{"text": "sell it"}')
    assert "line 3 is the first of 2 with no string" in caplog.text


def test_a_sentence_keeps_the_number_of_its_line_for_warnings():
    table = 'id,text\n"a\nb",sell it\n\n2,?!\n'
    assert list(augmenter(table).sentences()) == [["", "sell it", "", "", "?!"]]


@pytest.mark.parametrize("name", HEADED_TEXT)
def test_a_column_is_read_as_prepare_reads_it(tmp_path, name):
    content, column = SAME[name], HEADED_TEXT[name]
    found = [clean(s) for chunk in augmenter(content, column).sentences() for s in chunk]
    prepared = read("pairs", save(tmp_path / name, content), *NO_HOLD_OUT).splits["train"]
    assert list(filter(None, found)) == [e.source for e in prepared] == [a for a, _ in PAIRS]


@pytest.mark.parametrize(
    "table, message",
    [
        ("", "the input is empty"),
        ("id;question\n1;a\n", "the input has the columns 'id', 'question'"),
        ("id,kind\n1,image\n2,text\n", "has the columns 'id', 'kind'"),
        ("id,text,note\n1,a,\n2,b, c,\n", "line 3 has 4 fields"),
        ('{"q": "a"}', "has the columns 'q'"),
        ("text,text\na,b\n", "2 are named 'text'"),
        ("text,flags\na,b\n", "already has a column 'flags'"),
        ('{"text": "a"}\n' * 99 + '{"flags": 1}', "already has a column 'flags'"),
        ("sentence\nsell it\n", "has the columns 'sentence'"),
        ("id,text\n1,a\n2,a, b\n", "line 3 has 3 fields, and the table 2"),
        ('id,text\n1,"a\n2,b\n', "line 2: a quoted field does not end"),
        ('{"text": "a"}\n{"text": \n', "line 2 is not one JSON record"),
        ('[{"text": "a"}]', "reads JSON Lines"),
        ('{"text": ["a"]}', "a list or an object"),
        ("id,text\n".encode("utf-16"), "not UTF-8"),
        ("id,text\n".encode("utf-16-le"), "UTF-16"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_table_gets_one_message(table, message):
    with pytest.raises(UserError, match=message):
        augment(table)


def test_a_csv_is_not_written_as_json():
    with pytest.raises(UserError, match="leave out --format"):
        augment("text\na\n", only_json=True)


@pytest.mark.parametrize(
    ("header", "row"),
    [(b"id,text\n", b"1,sell it\n"), (b"id\ttext\n", b'1\t"sell\n'), (b"", b'{"text": "a"}\n')],
)
def test_a_long_table_is_read_a_chunk_at_a_time(header, row):
    stream = io.BytesIO(header + row * 500_000)
    assert len(next(Augmenter(stream, "text", Added()).sentences())) == 2000
    assert stream.tell() < 200_000


def test_blank_lines_hold_no_memory():
    chunks = augmenter("text\na\n" + "\n" * 5000 + "b\n").sentences()
    assert list(map(len, chunks)) == [2000, 2000, 1003]


def test_json_lines_keep_their_byte_order_mark_and_a_column_may_be_a_path():
    out = augment('\ufeff{"t": {"en": "sell it"}}\n', column="t.en")
    assert out == '\ufeff{"t": {"en": "sell it"}, "paraphrase": "fix it", "flags": []}\n'


def test_a_workbook_keeps_its_values_and_gains_only_text():
    day = datetime(2024, 3, 1)
    rows = [["Title"], [], ["text", "n"], ["=sell it", (day, "d mmm")], [], ["#N/A", 7]]
    out = augment_whole(workbook(Notes=[["a"]], Data=rows), sheet="data")
    sheet = openpyxl.load_workbook(out)["Data"]
    assert list(sheet.values) == [
        ("Title", None, None, None),
        (None,) * 4,
        ("text", "n", "paraphrase", "flags"),
        ("=sell it", day, "=fix it", None),
        ("=sell it", day, "=not fix it", "adds-negation"),
        (None,) * 4,
        ("#N/A", 7, None, None),
    ]
    assert [cell.data_type for cell in sheet[4][:3]] == ["s", "d", "s"]
    assert sheet["B4"].number_format == "d mmm"


def test_parquet_keeps_its_types():
    out = augment_whole(parquet([{"text": "sell it", "n": [1.5]}, {"text": None, "n": None}]))
    assert pyarrow.parquet.read_table(out).to_pydict() == {
        "text": ["sell it", "sell it", None],
        "n": [[1.5], [1.5], None],
        "paraphrase": ["fix it", "not fix it", ""],
        "flags": [[], ["adds-negation"], []],
    }


def test_the_command_knows_a_workbook_by_its_bytes(model, paraphraser, monkeypatch, capsysbinary):
    content = workbook(Data=[["text"], *([line] for line in HELD_OUT[:3])])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert not main(["paraphrase", str(model), "--column", "text"])
    _, *rows = openpyxl.load_workbook(io.BytesIO(capsysbinary.readouterr().out)).active.values
    assert [[row[1]] for row in rows] == paraphraser(HELD_OUT[:3])


def test_a_column_gets_the_paraphrases_of_its_lines(model, paraphraser):
    table = "text\n" + "".join(f'"{line}"\n' for line in HELD_OUT[:3])
    out = command("paraphrase", model, "--column", "text", stdin=table)[1]
    found = [[row["paraphrase"]] for row in csv.DictReader(io.StringIO(out))]
    assert found == paraphraser(HELD_OUT[:3])
