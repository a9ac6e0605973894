import json

import pytest

from corpora.helpers import contents, keep_tokens, lines, prepare_text, save, table, tokens
from fairseq_curriculum.corpora.preparation import DESTINATION
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.summary import summary
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError

TRAIN = "src,tgt\nA b c d,X y z\na b,x y\na e,x b\n"
LIMITS = ("--max-source-words", 3, "--max-target-words", 2)


@pytest.fixture
def pairs(tmp_path):
    return save(tmp_path / "pairs.tsv", table(synthetic_pairs(60), delimiter="\t"))


@pytest.fixture
def prepare_small(tmp_path):
    held_out = save(tmp_path / "held.csv", "src,tgt\nA b new new,X y new\nb,x\nb,y\n")
    train = save(tmp_path / "train.csv", TRAIN)
    own = ("--valid", held_out, "--test", held_out, "--lowercase")
    return lambda *options: prepare_text("pairs", train, tmp_path / "out", *own, *options)


def dictionary(folder, side="src"):
    entries = (line.split() for line in tokens(folder, f"dict.{side}"))
    return {word: int(n) for word, n in entries if not word.startswith("madeupword")}


def test_the_saved_pipeline_gives_what_was_binarised(pairs, tmp_path):
    folder = prepare_text("pairs", pairs, tmp_path / "out", "--lowercase")
    assert sum(len(lines(folder.source(name))) for name in ("train", "valid", "test")) == 60
    for split in folder.splits:
        for side, path in (("src", folder.source(split)), ("tgt", folder.references(split)[0])):
            assert list(map(folder.pipeline.encode, lines(path))) == tokens(
                folder, f"{split}.{side}"
            )
    assert len(tokens(folder, "dict.src")) % 8 == 4  # with fairseq's own four, a multiple of 8


def test_a_new_word_of_known_letters_has_no_unknown_piece(pairs, tmp_path):
    folder = prepare_text("pairs", pairs, tmp_path / "out")
    assert set(folder.pipeline.encode("themother singerly brot").split()) <= set(dictionary(folder))


def test_held_out_text_teaches_neither_bpe_nor_dictionary(pairs, tmp_path):
    learnt = []
    for name, text in (("a", "zzzq zzzq,zzzq\n"), ("b", "wwwk wwwk,wwwk\n")):
        own = save(tmp_path / f"{name}.csv", f"src,tgt\n{text}")
        folder = prepare_text("pairs", pairs, tmp_path / name, "--valid", own, "--test", own)
        learnt.append((folder.pipeline, dictionary(folder)))
    assert learnt[0] == learnt[1]


def test_uneven_references_are_padded_with_empty_lines(prepare_small):
    folder = prepare_small()
    assert [lines(path) for path in folder.references("test")] == [["x y new", "x"], ["", "y"]]
    assert folder.references("train") == [folder.path / "text/train.tgt"]
    with pytest.raises(UserError, match="no split dev; it has train, valid, test"):
        folder.source("dev")


def test_cutting_shortens_tokens_but_not_references(prepare_small):
    folder = prepare_small("--words", *LIMITS, "--overlong", "cut")
    assert tokens(folder, "train.src") == ["a b c", "a b", "a e"]
    assert tokens(folder, "train.tgt") == ["x y", "x y", "x b"]
    assert tokens(folder, "test.src")[0] == folder.pipeline.encode("A b new new") == "a b new"
    assert lines(folder.references("test")[0])[0] == "x y new"
    assert "training targets over 2 words (cut): 1 (33.3%)" in summary(folder)


def test_dropping_leaves_the_test_set_whole(prepare_small):
    folder = prepare_small("--words", *LIMITS, "--overlong", "drop")
    assert lines(folder.source("train")) == tokens(folder, "train.src") == ["a b", "a e"]
    assert tokens(folder, "test.src") == ["a b new new", "b"]
    assert folder.manifest["dropped"] == {"overlong in train": 1, "overlong in valid": 1}


def test_whole_word_vocabularies_follow_their_rules(prepare_small):
    folder = prepare_small("--words", "--min-count", 2, "--separate-dictionaries")
    assert dictionary(folder, "src") == {"a": 3, "b": 2}
    assert dictionary(folder, "tgt") == {"x": 3, "y": 2}
    assert dictionary(prepare_small("--words", "--vocab-size", 3)) == {"a": 3, "b": 3, "x": 3}


def test_a_users_own_tags_become_styles(tmp_path):
    path = save(tmp_path / "a.csv", "src,tgt\n<2short> a b,a\n<2long> a,a b\n")
    options = ("--split", "random", "--valid", path, "--test", path, "--words", "--vocab-size", 1)
    folder = prepare_text("pairs", path, tmp_path / "out", *options)
    assert folder.styles == list(folder.pipeline.styles) == ["long", "short"]
    assert lines(folder.source("test")) == ["a b", "a"]
    assert lines(folder.style("test")) == ["short", "long"]
    assert tokens(folder, "test.src") == ["<2short> a b", "<2long> a"]
    assert set(dictionary(folder)) == {"a", "<2short>", "<2long>"}


def test_a_stray_tag_is_a_warning_in_train_and_refused_elsewhere(tmp_path, caplog):
    plain = save(tmp_path / "a.csv", "src,tgt\na b,a\nb,a b\n")
    stray = save(tmp_path / "b.csv", "src,tgt\na b,a\n<2short> b,a b\n")
    options = ("--words", "--split", "random", "--valid", plain, "--test")
    prepare_text("pairs", stray, tmp_path / "one", *options, plain)
    assert "1 of 2 training sources begin with a tag" in caplog.text
    with pytest.raises(UserError, match=r"test has the tag <2short>.*before 'b'; mend the tag"):
        prepare_text("pairs", plain, tmp_path / "two", *options, stray)


@pytest.mark.parametrize(
    "options",
    [
        ["--language", "English"],
        ["--words", "--bpe-size", 9],
        ["--min-count", 2],
        ["--overlong", "cut"],
    ],
)
def test_options_that_cannot_apply_are_refused(prepare_small, options):
    with pytest.raises(UserError, match=options[0]):
        prepare_small(*options)


def interrupt(command, folder):
    raise KeyboardInterrupt


def test_an_interrupted_run_leaves_what_was_there(pairs, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        prepare_text("pairs", pairs, out, preprocess=interrupt)
    assert not out.exists()
    before = contents(prepare_text("pairs", pairs, out).path)
    with pytest.raises(KeyboardInterrupt):
        prepare_text("pairs", pairs, out, "--seed", 2, preprocess=interrupt)
    assert contents(out) == before


@pytest.mark.parametrize("moved", [None, (), ("text",), ("text", "bin", "sentencepiece.model")])
def test_a_rerun_after_a_kill_gives_the_same_bytes(pairs, tmp_path, moved):
    expected = contents(prepare_text("pairs", pairs, tmp_path / "whole").path)
    out = tmp_path / "out"
    out.mkdir()
    scratch = prepare_text("pairs", pairs, out / DESTINATION.scratch, "--seed", 2).path
    if moved is not None:  # killed while moving the finished files into place
        (scratch / "swapping").touch()
        for name in moved:
            (scratch / name).rename(out / name)
    with pytest.raises(UserError, match=r"holds no manifest\.json"):
        PreparedFolder.open(out)
    assert contents(prepare_text("pairs", pairs, out).path) == expected


def test_a_rerun_leaves_nothing_of_the_last_one(pairs, tmp_path):
    prepare_text("pairs", pairs, tmp_path / "out")
    options = ("--words", "--test-size", 0)
    again, fresh = (
        prepare_text("pairs", pairs, tmp_path / name, *options) for name in ("out", "b")
    )
    assert contents(again.path) == contents(fresh.path)


@pytest.mark.parametrize("name", ["notes.txt", "text/mine.txt", "manifest.json"])
@pytest.mark.parametrize("prepared_before", [False, True])
def test_a_folder_with_anothers_file_is_left_alone(pairs, tmp_path, name, prepared_before):
    out = tmp_path / "out"
    if prepared_before:
        prepare_text("pairs", pairs, out)
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    save(out / name, "{}")
    before = contents(out)
    with pytest.raises(UserError, match="choose"):
        prepare_text("pairs", pairs, out)
    assert contents(out) == before


def test_two_runs_cannot_write_one_folder(pairs, tmp_path):
    def second_run(command, folder):
        with pytest.raises(UserError, match="another prepare"):
            prepare_text("pairs", pairs, tmp_path / "out")
        keep_tokens(command, folder)

    assert tokens(prepare_text("pairs", pairs, tmp_path / "out", preprocess=second_run), "test.src")


def test_a_newer_manifest_is_refused(pairs, tmp_path):
    folder = prepare_text("pairs", pairs, tmp_path / "out")
    save(folder.path / "manifest.json", json.dumps(folder.manifest | {"version": 2}))
    with pytest.raises(UserError, match="upgrade"):
        PreparedFolder.open(folder.path)


@pytest.mark.parametrize(
    "change", [{"splits": None}, {"splits": {"train": {"sources": 1}}}, {"types": 3}]
)
def test_a_manifest_that_lacks_a_part_is_named(pairs, tmp_path, change):
    folder = prepare_text("pairs", pairs, tmp_path / "out")
    manifest = {
        key: value for key, value in (folder.manifest | change).items() if value is not None
    }
    save(folder.path / "manifest.json", json.dumps(manifest))
    with pytest.raises(UserError, match=f"manifest.json is damaged .*{next(iter(change))}"):
        PreparedFolder.open(folder.path)


def test_the_summary_shows_the_first_pair_and_the_odd_ones_which_can_be_dropped(tmp_path):
    rows = [
        ("0", "1"),
        ("a b", "a b"),
        ("c d", "e f"),
        ("c d", "e f"),
        ("g", "h " * 15),
        ("a b", "a b"),
    ]
    path = save(tmp_path / "a.csv", table(rows))
    options = ("--split", "random", "--valid", path, "--test", path, "--no-header")
    shown = summary(prepare_text("pairs", path, tmp_path / "out", *options))
    assert "first source: 0\nfirst target: 1\n" in shown
    assert "training pairs: 2 identical, 2 repeated, 1 lopsided; to drop" in shown
    folder = prepare_text(
        "pairs",
        path,
        tmp_path / "out",
        *options,
        "--drop",
        "identical,lopsided",
        "--drop",
        "repeated",
    )
    assert (lines(folder.source("train")), lines(folder.source("test"))) == (
        ["0", "c d"],
        ["0", "a b", "c d", "g"],
    )
    assert "2 identical (dropped)" in summary(folder)
