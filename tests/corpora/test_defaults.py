"""The options of `prepare` that follow from the pairs."""

import pytest

from corpora.gyafc_tree import build_gyafc_tree
from corpora.helpers import lines, prepare_text, read, save, table, tokens
from fairseq_curriculum.corpora.defaults import default_flags
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.pairs import read_pairs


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


@pytest.mark.parametrize(("pairs", "held"), [(9, None), (50, 5), (1500, 100), (2500, None)])
def test_more_of_a_small_file_is_held_out(tmp_path, pairs, held):
    flags = flags_for(tmp_path, numbered(pairs))
    assert (flags.get("valid-size"), flags.get("test-size")) == (held, held)


def test_no_more_is_held_out_than_the_pairs_allow_or_the_user_asks(tmp_path):
    chain = [(f"link {i}", f"link {i + 1}") for i in range(180)]
    assert "test-size" not in flags_for(tmp_path, chain + numbered(20))
    dev = save(tmp_path / "dev.csv", table(numbered(3)))
    flags = flags_for(tmp_path, numbered(50), valid=dev, test_size=2)
    assert (flags.get("valid-size"), flags["test-size"]) == (None, 2)


def test_the_vocabulary_stops_growing_at_4000_pieces(tmp_path):
    """There is a piece for every 40 words: 800 training pairs of 100 words give 2,000."""
    assert "bpe-size" not in flags_for(tmp_path, numbered(1000, words=50))
    assert flags_for(tmp_path, numbered(2500, words=50))["bpe-size"] == 4000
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
