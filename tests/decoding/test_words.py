import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_curriculum.decoding.engines.avoidance import Avoidance
from fairseq_curriculum.decoding.selection import flags
from fairseq_curriculum.text.moses import MosesPipeline
from fairseq_curriculum.text.sentence_piece import SentencePiecePipeline
from fairseq_curriculum.text.symbols import RESERVED
from fairseq_curriculum.text.words import Wording, change, delimited, words_of


@pytest.mark.parametrize(
    "source, candidate, expected",
    [
        ("why don 't cats like water", "why do cats like water", ["loses-negation"]),
        ("why don 't cats like water", "why do cats not like water", []),
        ("i dont know", "I don 't know .", []),
        ("why do cats like water", "why don 't cats like water", ["adds-negation"]),
        ("tea without milk", "tea with milk", ["loses-negation"]),
        ("how do I really learn ?", "How do I learn ?", ["only-drops-words"]),
        ("how do I really learn ?", "do I learn how ?", []),
        ("it is not so", "it is so", ["only-drops-words", "loses-negation"]),
        ("lose 10 kg in 2 weeks", "shed 10 kg in a month", ["loses-number"]),
        ("lose 10 kg in 2 weeks", "shed 10kg in two weeks", []),
        ("ban 1,000 notes", "stop 1000 notes", []),
        ("ban 1000 notes", "stop 100 notes", ["loses-number"]),
        ("python 3.5", "python 5.3", ["loses-number"]),
        ("how does one learn", "how do I learn", []),
        ("my 1st job", "my first job", []),
        ("the top ten", "the best few", ["loses-number"]),
    ],
)
def test_flags(source, candidate, expected):
    assert list(flags(Wording(source), Wording(candidate))) == expected


def test_english_word_lists_are_not_applied_to_other_languages():
    assert flags(Wording("ten cuidado no", "es"), Wording("sé prudente", "es")) == ()


def test_case_and_punctuation_do_not_make_another_sentence():
    same = ["I don't e-mail.", "i don 't e-mail .", "I DONT EMAIL!!", "I don’t e mail"]
    assert {Wording(text).letters for text in same} == {"idontemail"}
    assert words_of("किताब, Straße") == ["किताब", "strasse"]


def test_an_apostrophe_that_begins_a_word_of_raw_text_is_no_clitic():
    assert words_of("not 'til I don't", tokenised=False) == ["not", "til", "i", "dont"]


def test_change_is_the_word_edit_distance_over_the_longer_length():
    assert change(words_of("How do I learn?"), words_of("how can I best learn")) == 2 / 5


PIECES = [*RESERVED, "cat", "Cat", "c@@", "at", "a@@", "t", "cat@@", "s", "-@@", "t-@@", "a", ","]


def is_banned(phrase, text):
    avoidance = Avoidance((delimited(phrase),), PIECES, MosesPipeline(merges=()))
    ids = [PIECES.index(piece) for piece in ["</s>", *text.split(), "</s>"]]
    return any(ids[i] in avoidance.banned(ids[:i]) for i in range(1, len(ids)))


def test_a_word_is_banned_in_every_spelling_but_not_inside_another_word():
    for text in ["cat", "Cat", "c@@ at", "c@@ a@@ t", "a cat@@", "c@@ a@@ t-@@ a"]:
        assert is_banned("cat", text), text
    for text in ["cat@@ s", "a@@ cat", "a@@ c@@ at", "at", "c@@ a t"]:
        assert not is_banned("cat", text), text


@given(
    st.lists(st.sampled_from(PIECES[len(RESERVED) :]), max_size=7),
    st.sampled_from(["cat", "a", "a cat", "cats", "at a"]),
)
def test_the_ban_agrees_with_a_regular_expression_on_the_text(pieces, phrase):
    text = f"{' '.join(pieces)} ".replace("@@ ", "")
    expected = re.search(rf"\b{phrase}\b", text, re.IGNORECASE)
    assert is_banned(phrase, " ".join(pieces)) == bool(expected)


BEGUN = [
    *RESERVED,
    "▁cat",
    "cat",
    "▁c",
    "at",
    "▁",
    "▁a",
    "s",
    "-",
    "<0x74>",
    "<0xC3>",
    "<0xA9>",
    "<0xA1>",
]


@pytest.mark.slow
@given(
    st.lists(st.sampled_from([*BEGUN[4:-3], "<0xC3> <0xA9>", "<0xC2> <0xA1>"]), max_size=7),
    st.sampled_from(["cat", "a", "a cat", "cats", "caté", "é"]),
)
@settings(max_examples=400)
def test_the_ban_agrees_with_it_where_pieces_begin_words_and_bytes_spell_characters(pieces, phrase):
    symbols, tokens = [*BEGUN, "<0xC2>"], " ".join(pieces).split()
    text = "".join(pieces).replace("<0xC3> <0xA9>", "é").replace("<0xC2> <0xA1>", "¡")
    expected = re.search(
        rf"\b{phrase}\b", " ".join(text.replace("<0x74>", "t").replace("▁", " ").split())
    )
    avoidance = Avoidance((delimited(phrase),), symbols, SentencePiecePipeline())
    ids = [symbols.index(token) for token in ["</s>", *tokens, "</s>"]]
    assert any(ids[i] in avoidance.banned(ids[:i]) for i in range(1, len(ids))) == bool(expected)
