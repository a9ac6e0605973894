"""What a table's names, other columns and nesting say about its pairs."""

import gzip
import json
import lzma

import pytest

from corpora.helpers import NO_HOLD_OUT, pairs_of, prepare_text, read, save, table
from fairseq_curriculum.errors import UserError

PAIRS = [(f"c u at gate {i}", f"See you at gate {i}.") for i in range(8)]


def corpus(path, content, *options):
    return read("pairs", save(path, content), *NO_HOLD_OUT, *options)


def pairs(path, content, *options):
    return pairs_of(corpus(path, content, *options).splits["train"])


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def with_column(name, *values):
    rows = ((*pair, values[i % len(values)]) for i, pair in enumerate(PAIRS))
    return table([("source", "target", name), *rows])


@pytest.mark.parametrize("name", ["is_duplicate", "isParaphrase", "Duplicate"])
@pytest.mark.parametrize("values", [(1, 0), ("TRUE", "FALSE"), ("yes", "no"), (1.0, "")])
def test_a_column_that_names_the_duplicates_selects_them(tmp_path, name, values):
    found = corpus(tmp_path / "a.csv", with_column(name, *values))
    assert pairs_of(found.splits["train"]) == PAIRS[::2]
    assert found.drops.counts() == {f"with {name} other than 1": 4}


@pytest.mark.parametrize(
    ("name", "values", "advice", "condition"),
    [
        ("label", (1, 0), "label=VALUE", "label=1"),
        ("geprüft", (True, False), "geprüft=VALUE", "geprüft=1"),
        ("checked", (1, 0, 1, "?"), "checked=VALUE", "checked=1"),
        ("gold_label", ("entailment", "neutral"), "gold_label=VALUE", "gold_label=entailment"),
        ("score", (4.5, 0.2, 5, 1.8), "score>=NUMBER", "score>=4"),
        ("is_duplicate", (1, "unsure"), "is_duplicate=VALUE", "is_duplicate=1"),
        ("not_duplicate", (0, 1), "not_duplicate=VALUE", "not_duplicate=0"),
        ("status", ("approved", "rejected"), "status=VALUE", "status=approved"),
        ("keep", ("x", ""), "keep=VALUE", "keep=x"),
        ("omit", ("", "x"), "omit=VALUE", "omit="),
        ("label_id", (2, 3), "label_id=VALUE", "label_id=2"),
        ("lang_id", ("de", "fr"), "lang_id=VALUE", "lang_id=de"),
        ("", ("en-de", "de-en"), "3=VALUE", "3=en-de"),
    ],
)
def test_any_other_label_is_asked_about(tmp_path, name, values, advice, condition):
    file, column = (tmp_path / "a.csv", with_column(name, *values)), name or 3
    with pytest.raises(UserError, match=f"--where '?{advice}.*--ignore-column '?{column}"):
        pairs(*file)
    assert pairs(*file, "--where", condition) == PAIRS[::2]
    assert pairs(*file, "--ignore-column", column) == PAIRS


def test_one_question_covers_the_columns_of_a_table_without_a_header(tmp_path):
    rows = [(("expand", "shorten")[i % 2], *pair, i // 4) for i, pair in enumerate(PAIRS)]
    file = tmp_path / "a.csv", table(rows), "--source-column", 2, "--target-column", 3
    with pytest.raises(UserError, match="--ignore-column 1 --ignore-column 4"):
        pairs(*file, "--no-header")
    assert pairs(*file, "--no-header", "--ignore-column", 1, "--ignore-column", 4) == PAIRS


def test_a_label_that_only_late_records_have_is_asked_about(tmp_path):
    records = [{"src": f"c u at {i}", "tgt": f"See you at {i}."} for i in range(300)]
    records[-1]["is_duplicate"] = 0
    file = tmp_path / "a.jsonl", json_lines(records)
    with pytest.raises(UserError, match="'is_duplicate' holds '0', empty cells"):
        pairs(*file)
    assert len(pairs(*file, "--where", "is_duplicate=")) == 299
    assert len(pairs(*file, "--ignore-column", "is_duplicate")) == 300


@pytest.mark.parametrize(
    ("names", "others"),
    [
        ("source reference", lambda i: (f"https://example.org/{i}", f"Smith {i}")),
        ("src tgt", lambda i: ("en", "de")),
        ("source target", lambda i: ("The Daily Planet", "readers under ten")),
    ],
)
def test_usual_names_above_no_sentences_are_asked_about(tmp_path, names, others):
    rows = [(*names.split(), "a", "b"), *((*others(i), *p) for i, p in enumerate(PAIRS))]
    file = tmp_path / "a.csv", table(rows)
    for options in ((), ("--source-column", "a")):
        with pytest.raises(UserError, match=r"does not seem to hold the sentences.*'b'"):
            pairs(*file, *options)
    assert pairs(*file, "--source-column", "a", "--target-column", "b") == PAIRS


def test_notes_beside_pairs_of_words_are_passed_over(tmp_path):
    rows = [("source", "target", "notes"), ("u", "you", "seen in a chat"), ("r", "are", "a b c")]
    assert pairs(tmp_path / "a.csv", table(rows)) == [("u", "you"), ("r", "are")]


@pytest.mark.parametrize(
    ("top", "ending"),
    [
        ("corrected version of text,original version of text", ""),
        ("Simplified English,Original English text", ""),
        ("Was gemeint war,Was getippt wurde", "."),
        ("Drafts for Q3,exported 1 March 2024\n", ""),
    ],
)
def test_long_names_and_titles_are_asked_about(tmp_path, top, ending):
    expected = [(a, b.rstrip(".") + ending) for a, b in PAIRS]
    file = tmp_path / "a.csv", f"{top}\n{table((b, a) for a, b in expected)}"
    with pytest.raises(UserError, match="could be column names"):
        pairs(*file)
    assert pairs(*file, "--header", "--source-column", 2) == expected
    assert len(pairs(*file, "--no-header")) == len(PAIRS) + 1


def test_the_numbers_that_pandas_writes_are_a_header(tmp_path):
    assert pairs(tmp_path / "a.csv", table([(0, 1), *PAIRS])) == PAIRS
    indexed = table([("", 0, 1), *((i, *pair) for i, pair in enumerate(PAIRS))])
    assert pairs(tmp_path / "a.csv", indexed, "--source-column", 2, "--target-column", 3) == PAIRS


def test_a_row_of_words_above_numbers_may_be_a_header(tmp_path):
    rows = [("#", "Row no.", "What was typed", "What was meant"), *((1, 7, *p) for p in PAIRS)]
    file = tmp_path / "a.csv", table(rows), "--source-column", 3, "--target-column", 4
    with pytest.raises(UserError, match="could be column names"):
        pairs(*file)
    assert pairs(*file, "--header") == PAIRS


def test_a_held_out_file_needs_no_label(tmp_path):
    options = "--where", "label=1", "--test", save(tmp_path / "b.csv", "a b,c d\ne f,g h\n")
    found = read("pairs", save(tmp_path / "a.csv", with_column("label", 1, 0)), *options)
    assert pairs_of(found.splits["test"]) == [("a b", "c d"), ("e f", "g h")]


def test_a_little_speech_keeps_its_marks_though_only_it_has_commas(tmp_path):
    rows = [*PAIRS, *PAIRS, ('"no, thx"', '"No, thanks."'), ('"ok, m8"', '"Very well, Sir."')]
    assert pairs(tmp_path / "a.tsv", "\n".join(map("\t".join, rows))) == rows


def test_one_condition_does_not_hide_a_label(tmp_path):
    records = [{"src": a, "tgt": b, "n": i, "label": i % 2} for i, (a, b) in enumerate(PAIRS)]
    file = tmp_path / "a.jsonl", json_lines(records), "--where", "n<=3"
    with pytest.raises(UserError, match="--where label=VALUE"):
        pairs(*file)
    assert pairs(*file, "--where", "label=1") == PAIRS[1:4:2]
    with pytest.raises(UserError, match="--where ok=VALUE"):
        pairs(file[0], file[1].replace("label", "ok"), *file[2:])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("label", [1]),
        ("task", ["mend"]),
        ("task_id", range(8)),
        ("doc_id", ["d1", "d2"]),
        ("split", ["train", "test"]),
        ("Domain", ["news", "chat"]),
        ("annotator_id", [0, 1]),
        ("added", ["2024-03-01", "2 March 2024"]),
        ("notes", ["", "simple typo", "checked"]),
        ("Anmerkung", ["", "", "", "ask Ann", "", "", "too long", ""]),
    ],
)
def test_a_column_that_tells_no_rows_apart_is_passed_over(tmp_path, name, values):
    assert pairs(tmp_path / "a.csv", with_column(name, *values)) == PAIRS


@pytest.mark.parametrize("name", ["prefix", "Target style", "gaya"])
def test_a_column_of_tasks_becomes_styles_once_asked(tmp_path, name):
    file = tmp_path / "a.csv", with_column(name, "formal", "make it short: ")
    with pytest.raises(UserError, match=f"--style-column '?{name}"):
        pairs(*file)
    styles = [e.style for e in corpus(*file, "--style-column", name).splits["train"]]
    assert styles == ["formal", "make-it-short"] * 4


def test_a_held_out_style_that_training_lacks_is_refused(tmp_path):
    train = save(tmp_path / "a.csv", table(PAIRS))
    test = save(tmp_path / "b.csv", table([("<2formal> c u", "See you.")]))
    with pytest.raises(UserError, match="<2formal>, which no training source has"):
        prepare_text("pairs", train, tmp_path / "out", "--test", test)


@pytest.mark.parametrize(
    "names",
    ["corrected original", "after before", "cleanText noisyText", "fixed text", "revision draft"],
)
def test_names_give_the_direction_in_any_order(tmp_path, names):
    rows = [(*names.split(), "id"), *((b, a, i) for i, (a, b) in enumerate(PAIRS))]
    assert pairs(tmp_path / "a.csv", table(rows)) == PAIRS
    records = [dict(zip(names.split(), (b, a), strict=True)) for a, b in PAIRS]
    assert pairs(tmp_path / "a.jsonl", json_lines(records)) == PAIRS


@pytest.mark.parametrize("names", [("de", "nl"), ("original", "noisy")])
def test_keys_that_give_no_direction_are_asked_about(tmp_path, names):
    records = [dict(zip(names, (b, a), strict=True)) for a, b in PAIRS]
    file = tmp_path / "a.jsonl", json_lines(records)
    with pytest.raises(UserError, match=f"--source-column '{names[1]}'"):
        pairs(*file)
    assert pairs(*file, "--source-column", names[1]) == PAIRS


def test_opposites_in_a_list_of_words_are_no_header(tmp_path):
    words = [("hot", "cold"), ("up", "down"), ("wrong", "right"), ("in", "out")]
    assert pairs(tmp_path / "a.csv", table(words)) == words


def test_ids_or_labels_beside_sentences_are_no_pairs(tmp_path):
    for rows in (enumerate(a for a, _ in PAIRS), ((a, "true") for a, _ in PAIRS)):
        with pytest.raises(UserError, match="holds no text"):
            pairs(tmp_path / "a.tsv", table(rows, delimiter="\t"))


def test_error_values_are_dropped_and_counted(tmp_path):
    rows = [*PAIRS, ("a b", "#N/A"), ("#REF!", "c d"), ("e f", "Err:502"), ("yolo", "#YOLO!")]
    targets = save(tmp_path / "t", "\n".join(b for _, b in rows))
    for found in (
        corpus(tmp_path / "a.csv", table(rows)),
        corpus(tmp_path / "s", "\n".join(a for a, _ in rows), "--target", targets),
    ):
        assert pairs_of(found.splits["train"]) == [*PAIRS, rows[-1]]
        assert found.drops.counts() == {"spreadsheet error value": 3}


def test_half_a_sentence_on_a_line_of_its_own_stops_the_run(tmp_path):
    rows = table(PAIRS, delimiter="\t")
    assert pairs(tmp_path / "a.tsv", f"Title\n{rows}Checked in May\n") == PAIRS
    with pytest.raises(UserError, match=r"line 9 has too few fields.*--skip-bad-rows"):
        pairs(tmp_path / "a.tsv", f"{rows}c u\nl8r\tSee you later.\n")


WORDS = [[("idk", "I don't know"), ("y", "why")], [("some", "someone"), ("1", ""), ("did", "did")]]
SENTENCES = [("idk y", "I don't know why"), ("some 1 did", "someone did")]


@pytest.mark.parametrize(
    "layout", ["blank lines", "marks", "lone marks", "sentence ids", "parallel files"]
)
def test_a_word_a_row_is_asked_about_and_then_joined(tmp_path, layout):
    sources, targets = ("\n\n".join("\n".join(w[i] for w in s) for s in WORDS) for i in (0, 1))
    by_id = [("sent_id", "raw", "norm"), *((i, *w) for i, s in enumerate(WORDS) for w in s)]
    content, *options = {
        "blank lines": ["\n".join(table(s, delimiter="\t") for s in WORDS)],
        "marks": ["</s>\t</s>\n".join(table(s, delimiter="\t") for s in WORDS)],
        "lone marks": ["<EOS>\n".join(table(s, delimiter="\t") for s in WORDS)],
        "sentence ids": [table(by_id)],
        "parallel files": [sources, "--target", save(tmp_path / "t", targets)],
    }[layout]
    with pytest.raises(UserError, match="--join-words"):
        pairs(tmp_path / "a", content, *options)
    assert pairs(tmp_path / "a", content, *options, "--join-words") == SENTENCES
    assert len(pairs(tmp_path / "a", content, *options, "--no-join-words")) == 4


def test_running_words_with_no_known_boundary_are_asked_about(tmp_path):
    rows = [(word, word.lower()) for i in range(30) for word in ("See", f"gate{i}", "***")]
    for options in ((), ("--join-words",)):
        with pytest.raises(UserError, match="put a blank row after each sentence"):
            pairs(tmp_path / "a.csv", table(rows), *options)
    assert pairs(tmp_path / "a.csv", table(rows), "--no-join-words") == rows


def test_lists_of_words_give_one_pair_a_record(tmp_path):
    sides = [list(map(list, zip(*words, strict=True))) for words in WORDS]
    sides += [
        [["猫", "坐", "了", "。"], ["猫", "坐下", "。"]],
        [["c", "u"], [["see", "you"], ["bye"]]],
    ]
    expected = [*SENTENCES, ("猫坐了。", "猫坐下。"), ("c u", "see you"), ("c u", "bye")]
    records = [{"input": a, "output": b} for a, b in sides]
    assert pairs(tmp_path / "a.json", json.dumps(records)) == expected
    assert pairs(tmp_path / "a.csv", table([("input", "output"), *sides[:3]])) == expected[:3]


def turns(*texts, keys=("role", "content"), roles=("user", "assistant")):
    return [dict(zip(keys, (roles[i % 2], t), strict=True)) for i, t in enumerate(texts)]


NESTED = {
    "path": lambda a, b: {"id": 1, "translation": {"tgt": b, "src": a}},
    "objects": lambda a, b: {"source": {"text": a}, "target": [{"text": b}]},
    "chat": lambda a, b: {"messages": [{"role": "system", "content": "Mend."}, *turns(a, b)]},
    "parts": lambda a, b: {"messages": turns([{"type": "text", "text": a}], b)},
    "bare chat": lambda a, b: turns(a, b),
    "sharegpt": lambda a, b: {"c": turns(a, b, keys=("from", "value"), roles=("human", "gpt"))},
    "completion": lambda a, b: {"completion": turns(a, b)[1:], "prompt": turns(a)},
}


@pytest.mark.parametrize("shape", NESTED)
def test_nested_records_and_chats_give_their_pairs(tmp_path, shape):
    assert pairs(tmp_path / "a.jsonl", json_lines(NESTED[shape](*p) for p in PAIRS)) == PAIRS


def test_a_column_may_be_a_path(tmp_path):
    content = json_lines({"t": {"de": a, "fr": "x"}, "all": ["y", b]} for a, b in PAIRS)
    for source in ("t.de", "de"):
        options = "--source-column", source, "--target-column", "all[1]"
        assert pairs(tmp_path / "a.jsonl", content, *options) == PAIRS


def test_each_answer_of_a_chat_is_a_pair_and_system_turns_are_tasks(tmp_path):
    chats = [
        {"messages": [{"role": "system", "content": task}, *turns(*PAIRS[0], *PAIRS[1], "More?")]}
        for task in ("Mend.", "Shorten.")
    ]
    with pytest.raises(UserError, match="--style-column system"):
        pairs(tmp_path / "a.jsonl", json_lines(chats))
    found = corpus(tmp_path / "a.jsonl", json_lines(chats), "--where", "system=Mend.")
    assert pairs_of(found.splits["train"]) == PAIRS[:2]
    assert found.drops.counts()["empty sentence"] == 1


@pytest.mark.parametrize(
    "content",
    [
        "S He go .\n" + "A 1 2|||R:VERB|||goes|||REQUIRED|||-NONE-|||0\n" * 20,
        '<?xml version="1.0"?>\n' + "<tu><seg>Well, hi</seg><seg>Hello</seg></tu>\n" * 20,
        "| source | target |\n|---|---|\n| c u | See you. |\n",
        "in: c u\nout: See you.\n\nin: thx\nout: Thanks.\n",
        "c u => See you.\nthx a lot => Thanks.\n",
    ],
    ids=lambda content: content[:6],
)
def test_a_layout_that_is_not_read_is_not_told_to_name_a_separator(tmp_path, content):
    with pytest.raises(UserError, match="convert it to two columns") as refusal:
        pairs(tmp_path / "a.txt", content)
    assert "--delimiter" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "row"), [("a.tsv.gz", b"\n"), ("a.tsv.xz", b"c u\tSee you.\n"), ("a.json.gz", b" ")]
)
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path, name, row):
    content = row * (9_000_000 // len(row))
    packed = gzip.compress(content) if name.endswith("gz") else lzma.compress(content, preset=0)
    with pytest.raises(UserError, match="over 100 times its size"):
        pairs(tmp_path / name, packed)


def test_a_repeated_pair_is_held_once_and_kept_up_to_a_limit(tmp_path):
    found = corpus(tmp_path / "a.tsv", "c u\tSee you.\n\n" * 1200)
    assert len({id(example.source) for example in found.splits["train"]}) == 1
    assert found.drops.counts() == {
        "blank row": 1200,
        "repeat of a pair after its first 1,000": 200,
    }
