"""The options of `prepare` that follow from the pairs."""

import pytest

from corpora.gyafc_tree import build_gyafc_tree
from corpora.helpers import lines, prepare_text, read, save, table, tokens
from fairseq_curriculum.corpora.defaults import default_flags
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.pairs import read_pairs
from fairseq_curriculum.corpora.splits import overlaps
from fairseq_curriculum.errors import UserError


def numbered(count, words=3):
    return [
        (f"say {'it ' * (words - 2)}{i}", f"tell {'me ' * (words - 2)}{i}") for i in range(count)
    ]


def flags_for(folder, pairs, **given):
    options = PrepareOptions.of(given)
    corpus = read_pairs(save(folder / "pairs.tsv", table(pairs, delimiter="\t")), options)
    return default_flags(corpus, options)


def test_your_own_pairs_get_tokens_that_lose_nothing(tmp_path):
    pairs = [(f"“fun :)” — {i}", f"It’s fun… {i}") for i in range(20)]
    folder = prepare_text("pairs", save(tmp_path / "a.csv", table(pairs)), tmp_path / "out")
    decoded = list(map(folder.pipeline.decode, tokens(folder, "train.src")))
    assert decoded == lines(folder.source("train"))
    assert set(decoded) < {source for source, _ in pairs}


def test_a_papers_corpus_keeps_the_papers_tokens(tmp_path):
    corpus = read("gyafc", build_gyafc_tree(tmp_path, train=3))
    assert default_flags(corpus, PrepareOptions()) == {"tokenizer": "moses", "bpe-size": 16_000}


def split_of(folder, pairs, **given):
    path = save(folder / "pairs.tsv", table(pairs, delimiter="\t"))
    return read_pairs(path, PrepareOptions.of(given)).splits


def sources(*splits):
    return {example.source for split in splits for example in split}


@pytest.mark.parametrize(("pairs", "held"), [(500, 50), (1500, 100), (4000, 200)])
def test_about_a_twentieth_is_held_out_and_more_of_a_small_file(tmp_path, pairs, held):
    splits = split_of(tmp_path, numbered(pairs))
    for name in ("valid", "test"):  # within three standard deviations of a binomial count
        assert abs(len(splits[name]) - held) < 3 * held**0.5
    assert len(split_of(tmp_path, numbered(pairs), test_size=7)["test"]) == 7


def test_a_pair_that_was_trained_on_is_never_held_out_once_the_file_has_grown(tmp_path):
    rows = numbered(2400)
    # Some later rows join two earlier pairs, of which one may be in training and one held out.
    rows[600:800] = [(rows[i][0], rows[i + 200][1]) for i in range(200)]
    learnt = set()
    for count in (25, 60, 400, 600, 800, 1100, 2400):
        splits = split_of(tmp_path, sorted(rows[:count], key=lambda row: row[1]))
        assert splits["test"] and not learnt & sources(splits["valid"], splits["test"])
        learnt |= sources(splits["train"])


def test_sources_with_many_paraphrases_are_held_out_too(tmp_path):
    rows = [(f"ask {i}", f"way {j} of {i}") for i in range(200) for j in range(12)]
    for pairs in (rows + numbered(30), rows + [row[::-1] for row in rows]):
        held = split_of(tmp_path, pairs)["test"]
        assert sum(len(example.references) for example in held) > len(pairs) / 60


def test_pairs_that_recur_in_your_own_test_file_are_not_trained_on(tmp_path):
    held = [("SAY it 0.", "tell me 0"), ("say it 1", "tell me another")]
    own = {"test": save(tmp_path / "test.csv", table(held)), "valid_size": 0}
    assert sources(split_of(tmp_path, numbered(3), **own)["train"]) == {"say it 1", "say it 2"}
    assert len(split_of(tmp_path, numbered(3), split="random", **own)["train"]) == 3


def test_corrections_replace_old_pairs_and_nothing_learnt_is_held_out(tmp_path):
    old = prepare_text("pairs", save(tmp_path / "old.csv", table(numbered(300))), tmp_path / "old")
    learnt, tested = (lines(old.source(split)) for split in ("train", "test"))
    corrections = [(learnt[0], "right"), (tested[0], lines(old.references("test")[0])[0])]
    splits = split_of(tmp_path, corrections, with_pairs_of=old.path)
    assert sources(splits["test"]) == set(tested[1:])
    assert sources(splits["train"]) == {*learnt, tested[0]}
    assert {e.references for e in splits["train"] if e.source == learnt[0]} == {("right",)}

    held = list(zip(tested, lines(old.references("test")[0]), strict=True))
    again = {"with_pairs_of": old.path, "test": save(tmp_path / "held.csv", table(held))}
    assert split_of(tmp_path, corrections, **again)["train"] == splits["train"]
    assert sources(split_of(tmp_path, corrections, **again)["test"]) == set(tested[1:])

    seen = save(
        tmp_path / "seen.csv", table(pair for pair in numbered(300) if pair[0] in learnt[:9])
    )
    options = {"with_pairs_of": old.path, "test": seen}
    with pytest.raises(UserError, match="9 pairs of --valid or --test are training pairs"):
        split_of(tmp_path, corrections[1:], **options)
    assert overlaps(split_of(tmp_path, corrections[1:], **options, split="random"))["test"] == 9

    grown = split_of(tmp_path, numbered(900), with_pairs_of=old.path, seed=5)
    assert set(tested) < sources(grown["test"])
    assert not set(learnt) & sources(grown["valid"], grown["test"])
    assert len(grown["train"]) == len(sources(grown["train"]))


def test_corrections_outlast_the_old_file_and_the_old_dev_file(tmp_path):
    pairs, dev = numbered(60)[:50], numbered(60)[50:]
    corrections = [(pairs[0][0], "right"), pairs[1], (dev[0][0], "right too")]
    flags = ["--valid", save(tmp_path / "dev.csv", table(dev)), "--test-size", "0"]
    folder = prepare_text("pairs", save(tmp_path / "0.csv", table(pairs)), tmp_path / "0", *flags)
    for name, given in {"1": corrections, "2": [*pairs, ("a new one", "the new one")]}.items():
        file, earlier = save(tmp_path / f"{name}.csv", table(given)), folder.path
        folder = prepare_text("pairs", file, tmp_path / name, *flags, "--with-pairs-of", earlier)
    rows = [["", *pair] for pair in (*corrections, ("a new one", "the new one"))]
    assert folder.manifest["settings"]["corrections"] == rows
    assert pairs[0][1] not in lines(folder.references("train")[0])
    assert lines(folder.source("valid")) == [source for source, _ in dev[1:]]


def test_the_vocabulary_stops_growing_at_2000_pieces(tmp_path):
    """There is a piece for every 40 words: 700 pairs of 100 words give at most 1,750."""
    assert "bpe-size" not in flags_for(tmp_path, numbered(700, words=50))
    assert flags_for(tmp_path, numbered(2500, words=50))["bpe-size"] == 2000
    assert not {"bpe-size", "tokenizer"} & set(flags_for(tmp_path, numbered(2500, 50), words=True))


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("今天天气很好", "zh"),
        ("今日は天気がいい", "ja"),
        ("วันนี้อากาศดี", "th"),
        ("Schön heute", None),
    ],
)
def test_a_script_without_spaces_names_its_language(tmp_path, text, language):
    pairs = [(f"{text}{i}", f"{i}{text}") for i in range(9)]
    assert flags_for(tmp_path, pairs, header=False).get("language") == language
    assert "language" not in flags_for(tmp_path, pairs, header=False, language="yue")
