"""The word lookup, and the edits from which it is learnt."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.text.edits import changes, edits


def learnt(*pairs, style=""):
    return Lookup.learn((*pair, style) for pair in pairs)


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("u r late, ok?", "you are late.", [("u", "you"), ("r", "are"), (", ok?", ".")]),
        ("我很高兴", "我非常高兴", [("很", "非常")]),
        ("वह किताब है", "वह पुस्तक है", [("किताब", "पुस्तक")]),  # a vowel sign ends no word
        ("l'auoir", "l'avoir", [("auoir", "avoir")]),
    ],
)
def test_edits_are_of_whole_words(source, output, expected):
    assert list(changes(source, output)) == expected


@settings(derandomize=True, max_examples=50, deadline=None)
@given(*[st.text("ab ,我é\u0301", max_size=12).map(str.strip)] * 2)
def test_the_edits_add_up_to_both_sentences(source, output):
    found = edits(source, output)
    assert ("".join(e.before for e in found), "".join(e.after for e in found)) == (source, output)


def test_a_word_becomes_its_commonest_rewrite_unless_it_is_kept_as_often():
    lookup = learnt(
        ("u go", "you go"), ("u go", "you go"), ("u go", "ye go"),
        ("so thx all", "so thank you all"),
        ("ok go", "okay go"), ("ok go", "ok go"), ("go lol", "go"),
    )  # fmt: skip
    assert lookup.rewrite("ok thx u, lol bye") == "ok thank you you, bye"
    assert lookup.rewrite("lol") == "lol"


def test_no_space_is_lost_to_a_mark_and_no_number_to_one_pair():
    lookup = learnt(
        ("a well known man", "a well-known man"), ("he said hello", 'he said "hello"'),
        ("so very bad", "so -awful"), ("pay 1994 now", "pay it now"), *[("4 me", "for me")] * 2,
    )  # fmt: skip
    assert lookup.rewrite("known, it said hello known bad") == "known, it said hello known awful"
    assert lookup.rewrite("pay 1994 4 me") == "pay 1994 for me"


def test_an_address_stays_and_each_style_has_its_own_table(tmp_path):
    learnt(("u go", "you go"), style="formal").write(tmp_path)
    lookup = Lookup.read(tmp_path)
    assert lookup.rewrite("u mail u@example.org", "formal") == "you mail u@example.org"
    assert lookup.rewrite("u go", "informal") == "u go"
