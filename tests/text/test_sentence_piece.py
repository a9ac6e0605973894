from collections import Counter

import pytest
import sentencepiece
from hypothesis import example, given, settings
from hypothesis import strategies as st

from corpora.helpers import contents, lines, prepare_text, save, table, tokens
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.pieces import join_pieces
from fairseq_curriculum.text.sentence_piece import SentencePiecePipeline
from fairseq_curriculum.text.stored import load_pipeline
from fairseq_curriculum.text.symbols import RESERVED

ODD = [
    "</s>",
    "<unk>",
    "<pad>",
    "<2formal>",
    "<0x41>",
    "<23>",
    "▁",
    "a▁b",
    "▅",
    "⁇",
    "x@@",
    "madeupword0000",
]
WORDS = Counter(" ".join(s + " " + t for s, t in synthetic_pairs(100)).split() + ODD * 30)
PIPELINE, PIECES = SentencePiecePipeline().learn(WORDS, 400)


@pytest.mark.slow
@given(
    st.lists(st.text() | st.sampled_from([" ", *ODD, *sorted(WORDS)[:30]])).map("".join).map(clean)
)
@example("Tell your friend(s) to call `f(x)` :)")
@example("猫が好きです。👩‍👩‍👧 ½ ﬁ Ａ “quoted” — </s>")
@example("<2formal> is no tag here")
@settings(max_examples=300)
def test_any_cleaned_text_comes_back_exactly_from_known_tokens(text):
    encoded = PIPELINE.encode(text)
    assert set(encoded.split()) <= PIECES.keys() - set(RESERVED)
    assert not PIPELINE.never_generated(encoded.split())
    assert PIPELINE.decode(encoded) == text
    assert join_pieces(encoded.split()) == text.split()


@pytest.mark.parametrize("words", [["▅"], ["<unk>"], [chr(0x4E00 + i) * 2 for i in range(900)]])
def test_a_corpus_of_no_or_many_characters_still_gives_a_pipeline(words):
    pipeline, _ = SentencePiecePipeline().learn(Counter(words), 500)
    assert pipeline.decode(pipeline.encode("a 猫")) == "a 猫"


@pytest.fixture
def prepared(tmp_path):
    rows = [(f"<2formal> {source} (x)", target) for source, target in synthetic_pairs(80)]
    pairs = save(tmp_path / "pairs.csv", table(rows))
    return lambda out, *options: prepare_text(
        "pairs", pairs, tmp_path / out, "--tokenizer", "sentencepiece", *options
    )


def test_the_stored_model_gives_the_library_what_was_binarised(prepared):
    folder = prepared("out")
    library = sentencepiece.SentencePieceProcessor(str(folder.path / "sentencepiece.model"))
    sources = lines(folder.source("train"))
    expected = [" ".join(["<2formal>", *library.encode(line, out_type=str)]) for line in sources]
    assert tokens(folder, "train.src") == expected
    assert [folder.pipeline.encode(f"<2formal> {line}") for line in sources] == expected
    assert contents(prepared("again", "--workers", 2).path) == contents(folder.path)


def test_a_changed_or_missing_model_is_named(prepared):
    path = prepared("out").path / "sentencepiece.model"
    for damage in (lambda: path.write_bytes(path.read_bytes()[:-9]), path.unlink):
        damage()
        with pytest.raises(UserError, match=r"sentencepiece\.model is damaged"):
            load_pipeline(path.parent)


def test_it_takes_any_language_but_not_whole_words(prepared):
    assert prepared("thai", "--language", "th").pipeline.language == "th"
    with pytest.raises(UserError, match="leave out --words"):
        prepared("out", "--words")
