import csv
import io
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decoding.scripted import answering
from decoding.trained import HELD_OUT, command
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.tables.augmenting import Augmenter


@pytest.fixture(scope="module")
def augment(pieces):
    def beam(shown):
        return [shown.replace("sell", verb) for verb in ("fix", "not fix")]

    paraphraser = answering(pieces, beam)[0]

    def run(table, *options, column="text"):
        with mock.patch.object(Paraphraser, "load", return_value=paraphraser):
            return command("paraphrase", pieces, "--column", column, *options, stdin=table)

    return run


def test_each_paraphrase_gets_a_row_and_other_cells_stay_as_typed(augment):
    table = 'id,text,label\n007,"sell it, ma",=A1\n"8",,"a\r\nb"\n9\n'
    assert augment(table, "-n", 2) == (
        0,
        "id,text,label,paraphrase,flags\n"
        '007,"sell it, ma",=A1,"fix it, ma",\n'
        '007,"sell it, ma",=A1,"not fix it, ma",adds-negation\n'
        '"8",,"a\r\nb",,\n'
        "9,,,,\n",
    )


@pytest.mark.parametrize("separator", ",\t;|")
@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n"), ("\n", "\n\n"), ("", "\r")])
def test_a_table_comes_back_with_its_own_separator(augment, separator, start, end):
    table = f"{start}id,Text{end}1,sell it{end}".replace(",", separator)
    expected = "id,Text,paraphrase,flags\n1,sell it,fix it,\n"
    assert augment(table)[1] == expected.replace(",", separator)


@pytest.mark.parametrize(
    "table, expected",
    [
        ("sep=;\nid;text\n1;sell it;\n", "sep=;\nid;text;paraphrase;flags\n1;sell it;fix it;\n"),
        ("Text,\nid,text\n1,sell it\n", "Text,\nid,text,paraphrase,flags\n1,sell it,fix it,\n"),
        ("text\nsell it, ma\n", 'text,paraphrase,flags\n"sell it, ma","fix it, ma",\n'),
        ("text\nsell it,\nsell\n", 'text,paraphrase,flags\n"sell it,","fix it,",\nsell,fix,\n'),
        ('"a\nb",text\n1,sell it\n', '"a\nb",text,paraphrase,flags\n1,sell it,fix it,\n'),
        ("id,text\n", "id,text,paraphrase,flags\n"),
        (
            'text\tsize\nsell it\t"5\nsell one\t6"\n',
            'text\tsize\tparaphrase\tflags\nsell it\t"5\tfix it\t\nsell one\t6"\tfix one\t\n',
        ),
    ],
)
def test_titles_single_columns_and_stray_quotes(augment, table, expected):
    assert augment(table)[1] == expected


@settings(deadline=None)
@given(st.lists(st.text('a ,;"\n=é', max_size=6), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_the_csv_module_wrote_it_reads_back_unchanged(augment, cells, separator):
    rows, table = [["a", "text", "b"], *([cell, "sell it", cell] for cell in cells)], io.StringIO()
    csv.writer(table, delimiter=separator).writerows(rows)
    _, *found = csv.reader(io.StringIO(augment(table.getvalue())[1]), delimiter=separator)
    assert found == [[*row, "fix it", ""] for row in rows[1:]]


@pytest.mark.parametrize("mark", "=+-@")
def test_generated_text_is_no_formula(augment, mark):
    assert augment(f"text\n{mark} sell it\n")[1].endswith(f"\n{mark} sell it,'{mark} fix it,\n")
    out = augment(json.dumps({"text": f"{mark} sell it"}))[1]
    assert json.loads(out)["paraphrase"] == f"{mark} fix it"


def test_json_lines_keep_their_spelling(augment, caplog):
    table = '{"n":1.10, "text": "sell it", "x": {"y": "\\ud83d"}}\r\n\n{"text": null}\n{ }\n'
    assert augment(table, "-n", 2)[1].splitlines() == [
        '{"n":1.10, "text": "sell it", "x": {"y": "\\ud83d"}, "paraphrase": "fix it", "flags": []}',
        '{"n":1.10, "text": "sell it", "x": {"y": "\\ud83d"}, "paraphrase": "not fix it", '
        '"flags": ["adds-negation"]}',
        '{"text": null, "paraphrase": "", "flags": []}',
        '{"paraphrase": "", "flags": []}',
    ]
    assert '"fix it"' in augment('{}\n{"text": "sell it"}')[1]
    assert "line 3 is the first of 2 with no string" in caplog.text


def test_a_warning_names_the_line_of_the_file(augment, caplog):
    assert augment('id,text\n"a\nb",sell it\n\n2,?!\n')[1].endswith("2,?!,?!,no-words\n")
    assert "line 5: no letter or digit" in caplog.text


@pytest.mark.parametrize(
    "table, message",
    [
        ("", "the input is empty"),
        ("id;question\n1;a\n", "line 1 of the input names the columns 'id', 'question'"),
        ("id,kind\n1,image\n2,text\n", "names the columns 'id', 'kind'"),
        ("id,text,note\n1,a,\n2,b, c,\n", "line 3 of the input has 4 cells"),
        ('{"q": "a"}', "names the columns 'q'"),
        ("text,text\na,b\n", "has 2 such columns"),
        ("text,flags\na,b\n", "already has a column 'flags'"),
        ("id,text\n1,a\n2,a, b\n", "line 3 of the input has 3 cells, and the header 2"),
        ('id,text\n1,"a\n2,b\n', "line 2 of the input: a quoted cell does not end"),
        ('{"text": "a"}\n{"text": \n', "line 2 of the input is not one JSON object"),
        ('[{"text": "a"}]', "reads JSON Lines"),
        ('{"text": ["a"]}', "a list or an object"),
        ("id,text\n".encode("utf-16"), "not UTF-8"),
        ("id,text\n".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_a_bad_table_gets_one_message(augment, capsys, table, message):
    assert augment(table) == (1, "")
    assert message in capsys.readouterr().err


def test_a_csv_is_not_written_as_json(augment, capsys):
    assert augment("text\na\n", "--format", "jsonl")[0] == 1
    assert "leave out --format" in capsys.readouterr().err


def test_a_long_table_is_read_a_chunk_at_a_time():
    stream = io.BytesIO(b"id,text\n" + b"1,sell it\n" * 500_000)
    assert len(next(Augmenter(stream, "text").sentences())) == 2000
    assert stream.tell() < 200_000


def test_a_column_gets_the_paraphrases_of_its_lines(model, paraphraser):
    table = "text\n" + "".join(f'"{line}"\n' for line in HELD_OUT[:3])
    out = command("paraphrase", model, "--column", "text", stdin=table)[1]
    found = [[row["paraphrase"]] for row in csv.DictReader(io.StringIO(out))]
    assert found == paraphraser(HELD_OUT[:3])
