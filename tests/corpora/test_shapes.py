"""Rows of uneven width, lists in cells, and JSON documents that are not lists of records."""

import json

import pytest

from corpora.helpers import NO_HOLD_OUT, pairs_of, read, save, table
from fairseq_curriculum.errors import UserError

ROWS = [[f"Source {i}.", *(f"Paraphrase {j} of {i}." for j in range(3))] for i in range(100)]
SOURCES, TARGETS = [row[0] for row in ROWS], [row[1] for row in ROWS]
PAIRS = list(zip(SOURCES, TARGETS, strict=True))


def pairs(path, content, *options):
    return pairs_of(read("pairs", save(path, content), *NO_HOLD_OUT, *options).splits["train"])


def targets(*columns):
    return ["--source-column", 1, *(word for c in columns for word in ("--target-column", c))]


def joined(rows, delimiter="\t"):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def every_pair(rows):
    return [(source, target) for source, *others in rows for target in others]


@pytest.mark.parametrize("header", [[], [["source", "target", "other"]]])
@pytest.mark.parametrize("delimiter", "\t,")
@pytest.mark.parametrize("last", ["Two.", ""])
def test_a_stray_separator_is_noticed_among_several_targets(tmp_path, header, delimiter, last):
    rows, path = [row[:3] for row in ROWS], tmp_path / "a.txt"
    content = joined([*header, *rows, ["It costs 1", "000 dollars.", "One.", last]], delimiter)
    with pytest.raises(UserError, match=f"line {101 + len(header)} has 4 fields"):
        pairs(path, content, *targets(2, 3))
    assert pairs(path, content, *targets(2, 3), "--skip-bad-rows") == every_pair(rows)


def test_a_header_fixes_the_width_though_rows_end_early(tmp_path):
    rows = [row[: 2 + i % 2] for i, row in enumerate(ROWS)]
    content = joined([["source", "target", "other"], *rows])
    assert pairs(tmp_path / "a.tsv", content, *targets(2, 3)) == every_pair(rows)


@pytest.mark.parametrize("name", ["a.tsv", "a.jsonl"])
@pytest.mark.parametrize("long", [range(60, 100), [70]], ids=str)
def test_longer_rows_are_read_only_if_their_columns_are_chosen(tmp_path, name, long):
    rows = [row if i in long else row[:2] for i, row in enumerate(ROWS)]
    content = joined(rows) if name == "a.tsv" else "\n".join(map(json.dumps, rows))
    assert pairs(tmp_path / name, content, *targets(2, 3, 4)) == every_pair(rows)
    with pytest.raises(UserError, match=f"line {long[0] + 1} has 4 fields.*--target-column"):
        pairs(tmp_path / name, content, *targets(2))
    with pytest.raises(UserError, match="there is no column 5"):
        pairs(tmp_path / name, content, *targets(2, 5))


def test_a_chosen_key_may_first_come_late(tmp_path):
    records = [*({"src": a, "tgt": b} for a, b in PAIRS), {"src": "a", "tgt": "b", "more": "c"}]
    content = "\n".join(map(json.dumps, records))
    assert pairs(tmp_path / "a.jsonl", content, *targets("tgt", "more"))[-1] == ("a", "c")


RECORDS = [{"source": a, "target": b} for a, b in PAIRS]
DOCUMENTS = {
    "by sources": dict(PAIRS),
    "by sources, with lists": {a: [b] for a, b in PAIRS},
    "by ids": {f"pair {i}": pair for i, pair in enumerate(PAIRS)},
    "columns": {"source": SOURCES, "target": TARGETS},
    "columns and a version": {"version": "1.0", "source": SOURCES, "target": TARGETS},
    "own columns and a version": {"version": 1, "rough": SOURCES, "neat": TARGETS},
    "columns and tags": {"tags": ["en"], "source": SOURCES, "target": TARGETS},
    "records and a version": {"version": "1.0", "data": RECORDS},
    "records and a description": {"info": {"year": 2020}, "data": RECORDS},
}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt"])
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_a_json_document_gives_its_pairs_under_any_name(tmp_path, name, shape):
    assert pairs(tmp_path / name, json.dumps(DOCUMENTS[shape])) == PAIRS


def test_keys_that_are_sentences_are_sources_and_other_words_are_refused(tmp_path):
    content = json.dumps({row[0]: row[1:3] for row in ROWS})
    assert pairs(tmp_path / "a.json", content) == every_pair(row[:3] for row in ROWS)
    with pytest.raises(UserError, match="keys such as 'big' could be ids or sources"):
        pairs(tmp_path / "a.json", json.dumps({word: ["x", "y"] for word in ("big", "tall")}))


@pytest.mark.parametrize("keys", [("src", "tgt"), ("rough", "neat")])
def test_a_single_record_with_a_list_is_not_a_table(tmp_path, keys):
    content = json.dumps(dict(zip(keys, ["a", ["b", "c"]], strict=True)))
    assert pairs(tmp_path / "a.jsonl", content) == [("a", "b"), ("a", "c")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([{"source": SOURCES, "target": TARGETS[1:]}], "source has 100, target has 99"),
        ([{"train": RECORDS, "test": RECORDS}], r"\(train, test\); save each"),
        ([{"source": SOURCES, "target": TARGETS}] * 2, "sentences as its source; save one"),
    ],
)
def test_json_that_holds_no_sure_pairs_is_told_what_to_do(tmp_path, lines, message):
    with pytest.raises(UserError, match=message):
        pairs(tmp_path / "a.json", "\n".join(map(json.dumps, lines)))


def in_a_cell(tmp_path, cell, source="The cat sat."):
    found = pairs(tmp_path / "a.csv", table([("source", "target"), (source, cell)]))
    return [target for _, target in found]


@pytest.mark.parametrize(
    "cell",
    [
        "['a', nan, 'b']",
        '["a", "b", null]',
        "[None, 'a', 'b']",
        "('a', 'b')",
        "{'a', 'b'}",
        "[np.str_('a'), np.str_('b')]",
        "array(['a', 'b'], dtype='<U1')",
    ],
)
def test_a_list_is_read_however_python_prints_it(tmp_path, cell):
    assert in_a_cell(tmp_path, cell) == ["a", "b"]


@pytest.mark.parametrize("cell", ['("Hello")', "(None)", "{name}", "(a, b)", '("Hi") he said (ok)'])
def test_a_sentence_in_brackets_stays_one(tmp_path, cell):
    assert in_a_cell(tmp_path, cell) == [cell]


@pytest.mark.parametrize(
    ("source", "cell", "option", "target"),
    [
        ("The cat sat.", "['A', 'cat', 'sat']", "--join-words", "A cat sat"),
        ("猫坐在垫子上。", "['垫子', '上', '有', '猫']", "--join-words", "垫子上有猫"),
        ("The cat sat.", "[['A cat sat.', 0.9]]", "--no-cell-lists", "[['A cat sat.', 0.9]]"),
        ("The cat sat.", "{'text': 'A cat.'}", "--no-cell-lists", "{'text': 'A cat.'}"),
    ],
)
def test_a_list_that_may_not_be_of_targets_is_asked_about(tmp_path, source, cell, option, target):
    with pytest.raises(UserError, match=f"a.csv, line 2 has .*{option}"):
        in_a_cell(tmp_path, cell, source)
    content = table([("source", "target"), (source, cell)])
    assert pairs(tmp_path / "a.csv", content, option) == [(source, target)]
