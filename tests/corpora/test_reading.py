import gzip
import json

import pytest

from corpora.helpers import NO_HOLD_OUT, pairs_of, read, save, table
from corpora.layouts import CSV, PAIRS, SAME
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.errors import UserError


def train_pairs(path, *options):
    return pairs_of(read("pairs", path, *NO_HOLD_OUT, *options).splits["train"])


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_gives_the_same_pairs(tmp_path, name):
    assert train_pairs(save(tmp_path / name, SAME[name])) == PAIRS


REFUSED = {
    "utf16.csv": (CSV.encode("utf-16"), "--encoding", ["--encoding", "utf-16"]),
    "utf16le.csv": (CSV.encode("utf-16-le"), "--encoding", ["--encoding", "utf-16-le"]),
    "gb.csv": (CSV.encode("gb18030"), "--encoding", ["--encoding", "gb18030"]),
    "names.csv": (table([("vorher", "nachher"), *PAIRS]), "--header", ["--header"]),
    "russian.csv": (table([("до", "после"), *PAIRS]), "--header", ["--header"]),
    "notes.csv": (table([("Old (2019)", "New text (by Ann)"), *PAIRS]), "--header", ["--header"]),
    "wide.csv": (
        table([(7, *pair) for pair in PAIRS]),
        "--source-column",
        ["--source-column", 2, "--target-column", 3],
    ),
    "own-names.csv": (
        "A title\n" + table([("id", "Ann", "Bob"), *((7, *pair) for pair in PAIRS)]),
        "--source-column",
        ["--source-column", "ann", "--target-column", "bob"],
    ),
    "tilde.txt": (table(PAIRS, delimiter="~"), "--delimiter", ["--delimiter", "~"]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_an_option_and_the_options_settle_it(tmp_path, name):
    content, option, remedy = REFUSED[name]
    path = save(tmp_path / name, content)
    with pytest.raises(UserError, match=option):
        train_pairs(path)
    assert train_pairs(path, *remedy) == PAIRS


def test_speech_that_spans_rows_never_joins_them(tmp_path):
    spanning = '"open here\te f\nsix inches 6"\tg h\n"I left.\tI went."\n'
    path = save(tmp_path / "a.tsv", f"a b\tc d\n{spanning}")
    expected = [('"open here', "e f"), ('six inches 6"', "g h"), ('"I left.', 'I went."')]
    assert train_pairs(path)[1:] == expected
    save(path, f'a b\t"c ""d"""\n{spanning}')  # now a CSV writer may have joined them
    with pytest.raises(UserError, match=r"line 2: quotation marks join.*--quoting none"):
        train_pairs(path)
    assert train_pairs(path, "--quoting", "none")[1:] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'source,target\na,b\n"open,c\nd,e\n', "line 3: a quoted field"),
        ("a.csv", "source,target\n" + "a, b,c\n" * 9, "line 2 has 3 fields, and the table 2"),
        ("a.csv", "source,target\n" + "a b\n" * 9, "line 2 has too few"),
        ("a.csv", "a b,c;d e\nf,g;h i\n", "comma and semicolon both fit"),
        ("a.csv", "", "no usable pair"),
        ("a.csv", "source,target\n", "no usable pair"),
        ("a.txt", "Well, one line.\nAnother one.\n", "--target"),
        ("a.jsonl", '{"src": "a", "tgt": "b"}\n{"src": \n', "line 2 is not one JSON record"),
        ("a.jsonl", "3\n", "neither a JSON object"),
        # The header's time would reach the test's name, on which all workers must agree.
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-9], "not a whole gzip"),
        ("a.tsv", f"a b\tc d\n{'x' * 10_001}\ty\n", "line 2: .* limit of 10,000"),
        ("a.tsv", "x" * 1_000_001, "line 1 is past the limit of 1,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_a_message(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        train_pairs(save(tmp_path / name, content))


def test_a_long_field_in_another_column_is_accepted(tmp_path):
    rows = [("context", "source", "target"), ('a "b", ' * 50_000, "a", "b")]
    assert train_pairs(save(tmp_path / "a.csv", table(rows))) == [("a", "b")]


def test_every_dropped_row_is_counted_by_reason(tmp_path):
    text = "Title\nsource,target,label\na,b,1\n\nc,,1\nd,e,0\nf,g,1,h\ni\nj,k,1.0\n"
    options = (*NO_HOLD_OUT, "--where", "label=1", "--skip-bad-rows")
    corpus = read("pairs", save(tmp_path / "a.csv", text), *options)
    assert pairs_of(corpus.splits["train"]) == [("a", "b"), ("j", "k")]
    assert corpus.drops.counts() == {
        "above the header": 1,
        "blank row": 1,
        "empty sentence": 1,
        "too few fields": 1,
        "too many fields": 1,
        "with label other than 1": 1,
    }


def test_an_unquoted_separator_is_noticed_though_the_last_column_is_empty(tmp_path):
    path = save(tmp_path / "a.csv", "source,target,note\na,b,\nwell, c,d,\ne,f,ok\n")
    with pytest.raises(UserError, match=r"line 3 has 4 fields.*--skip-bad-rows"):
        train_pairs(path)


def test_any_number_of_bad_rows_may_be_skipped(tmp_path):
    path = save(tmp_path / "a.csv", "source,target\na,b\n" + "well, c,d\ne\n" * 9)
    corpus = read("pairs", path, *NO_HOLD_OUT, "--skip-bad-rows")
    assert pairs_of(corpus.splits["train"]) == [("a", "b")]
    assert corpus.drops.counts() == {"too few fields": 9, "too many fields": 9}


def test_a_pair_of_usual_names_does_not_cost_the_pairs_above_it(tmp_path):
    pairs = [*PAIRS, ("Complex?", "Simple."), *PAIRS]
    path = save(tmp_path / "a.csv", table(pairs))
    with pytest.raises(UserError, match=r"line 7 .* 6 rows above .*--no-header"):
        train_pairs(path)
    assert (train_pairs(path, "--no-header"), train_pairs(path, "--header")) == (pairs, PAIRS)


def test_a_plain_tsv_keeps_the_quotes_around_a_sentence(tmp_path):
    speech = ('"go home, ok"', '"Go home, please."')
    rows = [("u ok?", "Are you well?"), speech, *[('"gimme"', '"Give it to me."')] * 3]
    path = save(tmp_path / "a.tsv", "\n".join(map("\t".join, rows)))
    assert train_pairs(path) == rows
    assert train_pairs(path, "--quoting", "csv")[1] == ("go home, ok", "Go home, please.")


@pytest.mark.parametrize(
    ("source", "spelt"),
    [
        ("well, {}", '"well, {}"\tFine then.'),  # Excel quotes what has a comma
        ("well {}", '"well {}"\t"Fine then."'),  # R quotes all text
    ],
)
def test_quotes_that_a_program_adds_by_habit_are_not_text(tmp_path, source, spelt):
    path = save(tmp_path / "a.tsv", "\n".join(map(spelt.format, range(5))))
    assert train_pairs(path) == [(source.format(i), "Fine then.") for i in range(5)]


def test_a_tsvs_first_quoted_field_may_come_late(tmp_path):
    rows = [*(("a b", "c d") for _ in range(500)), ('say "e"', "f\tg\nh")]
    assert train_pairs(save(tmp_path / "a.tsv", table(rows, delimiter="\t")))[-1] == (
        'say "e"',
        "f g h",
    )


def test_a_where_column_is_counted_with_the_empty_ones(tmp_path):
    path = save(tmp_path / "a.csv", ",src,tgt,ok,seen\n,a,b,1,0\n,c,d,0,1\n")
    assert train_pairs(path, "--where", "4=1") == [("a", "b")]


def test_the_direction_taken_from_unusual_keys_is_shown(tmp_path, caplog):
    caplog.set_level("INFO", "fairseq_curriculum")
    assert train_pairs(save(tmp_path / "a.jsonl", '{"neat": "b", "rough": "a"}')) == [("a", "b")]
    assert "sources from 'rough', targets from 'neat'" in caplog.text


def test_a_json_target_may_be_a_list(tmp_path):
    text = '{"src": "e"}\n{"src": "a", "tgt": ["b", "c"]}\n{"src": "d", "tgt": null}\n'
    corpus = read("pairs", save(tmp_path / "a.jsonl", text), *NO_HOLD_OUT)
    assert pairs_of(corpus.splits["train"]) == [("a", "b"), ("a", "c")]
    assert corpus.drops.counts() == {"empty sentence": 1, "missing key": 1}


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\u2029", "\x85", "\x0b", "\x0c", "\x1c"])
def test_a_line_break_inside_a_sentence_shifts_no_pair(tmp_path, inside):
    # One on each side, so that the line counts agree for a reader that splits at them.
    source = save(tmp_path / "s", f"a{inside}b\nc\n\nd\n")
    target = save(tmp_path / "t", f"A\r\nC\r\nlost\r\nD{inside}E\r\n\r\n")
    assert train_pairs(source, "--target", target) == [("a b", "A"), ("c", "C"), ("d", "D E")]


@pytest.mark.parametrize("targets", ["A\nB\nC\n\n", "A\nB\n\nC\n", "A\nB\nC\n"])
def test_blank_lines_in_different_places_shift_no_pair(tmp_path, targets):
    files = save(tmp_path / "s", "a\n\nb\nc\n"), "--target", save(tmp_path / "t", targets)
    with pytest.raises(UserError, match=r"s, line 2 is blank where .*t has .*--blank-lines skip"):
        train_pairs(*files)
    assert train_pairs(*files, "--blank-lines", "skip") == [("a", "A"), ("b", "B"), ("c", "C")]


def test_blank_lines_may_stand_for_missing_sentences(tmp_path):
    files = save(tmp_path / "s", "a\n\nc\nd\n"), "--target", save(tmp_path / "t", "A\nB\n\nD\n")
    assert train_pairs(*files, "--blank-lines", "empty") == [("a", "A"), ("d", "D")]
    save(tmp_path / "t", "A\nB\nC\nD\n")
    with pytest.raises(UserError, match=r"not blank, but .*s has 3, .*t has 4"):
        train_pairs(*files, "--blank-lines", "skip")


@pytest.mark.parametrize("option", ["--header", "--where=label=1", "--source-column=2"])
def test_a_tables_options_are_not_ignored_for_parallel_files(tmp_path, option):
    path = save(tmp_path / "s", "text\na\n")
    with pytest.raises(UserError, match="each whole line is a sentence"):
        train_pairs(path, "--target", path, option)


def test_parallel_files_of_different_lengths_are_refused(tmp_path):
    source, target = save(tmp_path / "s", "a\nb\nc\n"), save(tmp_path / "t", "A\nB\n")
    with pytest.raises(UserError, match=r"s has 3, .*t has 2"):
        train_pairs(source, "--target", target)


SEVERAL = [("a b", ["c, d", "it's e", 'f "g"']), ("h i", ["j k"]), ("l m", ["n o", "p q"])] * 3
EVERY_PAIR = [(source, target) for source, targets in SEVERAL for target in targets]
THREE = ["--source-column", 1, *(w for n in (2, 3, 4) for w in ("--target-column", n))]
NAMED = ["--source-column", "src", *(w for n in "123" for w in ("--target-column", f"ref{n}"))]
PADDED = [(source, *targets, *[""] * (3 - len(targets))) for source, targets in SEVERAL]
RAGGED = [(source, *targets) for source, targets in SEVERAL]
HEAD = ("src", "ref1", "ref2", "ref3")


def in_cells(spell):
    return table([("text", "paraphrases", "source"), *((s, spell(t), "web") for s, t in SEVERAL)])


REFERENCES = {
    "padded.tsv": (table(PADDED, delimiter="\t"), [*THREE, "--no-header"]),
    "ragged.tsv": (table(RAGGED, delimiter="\t"), [*THREE, "--no-header"]),
    "ragged.csv": (table(RAGGED), [*THREE, "--no-header", "--delimiter", ","]),
    "named.csv": (table([HEAD, *RAGGED]), NAMED),
    "keys.jsonl": ("\n".join(json.dumps(dict(zip(HEAD, r, strict=False))) for r in RAGGED), NAMED),
    "python.csv": (in_cells(repr), []),
    "json.csv": (in_cells(json.dumps), []),
    "numpy.csv": (in_cells(lambda items: "[" + "\n ".join(map(repr, items)) + "]"), []),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_every_reference_of_a_row_is_read(tmp_path, name):
    content, options = REFERENCES[name]
    assert train_pairs(save(tmp_path / name, content), *options) == EVERY_PAIR


def test_only_a_list_of_quoted_sentences_is_a_list(tmp_path):
    rows = [("a", "[laughs]"), ("b", "['x'] said"), ("c", "['y']")]
    path = save(tmp_path / "a.csv", table([("source", "target"), *rows]))
    assert train_pairs(path) == [*rows[:2], ("c", "y")]
    assert train_pairs(path, "--no-cell-lists") == rows


@pytest.mark.parametrize("names", [("source", "target"), ("rough", "neat")])
@pytest.mark.parametrize("orient", ["columns", "labelled", "list", "split", "index"])
def test_json_as_data_frames_write_it_gives_the_pairs(tmp_path, names, orient):
    columns = dict(zip(names, zip(*PAIRS, strict=True), strict=True))
    document = {
        "columns": {name: dict(enumerate(side)) for name, side in columns.items()},
        "labelled": {
            name: dict(zip("uvwxyz", side, strict=True)) for name, side in columns.items()
        },
        "list": columns,
        "split": {"columns": names, "index": list(range(6)), "data": PAIRS},
        "index": {i: dict(zip(names, pair, strict=True)) for i, pair in enumerate(PAIRS)},
    }[orient]
    assert train_pairs(save(tmp_path / "a.json", json.dumps(document))) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "é\té\n".encode() * 2 + b"caf\xe9\tx\n", "line 3 of .* mend that line"),
        ("a.ods", b"PK\3\4\xff", "save it as .xlsx or CSV"),
        ("a.csv.bz2", b"BZh9\xff" * 9, "not a whole bzip2 file"),
    ],
)
def test_a_file_that_is_not_all_text_is_told_what_to_do(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        train_pairs(save(tmp_path / name, content))


def test_parallel_test_files_keep_their_lines_and_a_table_merges(tmp_path):
    train = save(tmp_path / "a.csv", CSV)
    parallel = [
        "--test",
        save(tmp_path / "s", "a\nb\na\n"),
        "--test-target",
        save(tmp_path / "t", "A\nB\nA2\n"),
    ]
    rows = ["--test", save(tmp_path / "b.csv", "src,tgt\na,A\nb,B\na,A2\n")]
    kept, merged = (
        [("a", ("A",)), ("b", ("B",)), ("a", ("A2",))],
        [("a", ("A", "A2")), ("b", ("B",))],
    )
    for options, expected in [
        (parallel, kept),
        (rows, merged),
    ]:
        assert [e[:2] for e in read("pairs", train, *options).splits["test"]] == expected


def test_a_second_file_is_refused_and_a_second_value_is_named(tmp_path, caplog, capsys):
    command = ["prepare", "pairs", "absent.csv", str(tmp_path)]
    assert main([*command, "--valid", "a.csv", "--valid", "b.csv"]) == 1
    assert "--valid takes one file; join a.csv and b.csv" in capsys.readouterr().err
    main([*command, "--seed", "1", "--seed", "2"])
    assert "--seed takes one value, so 2 is used and 1 is not" in caplog.text
