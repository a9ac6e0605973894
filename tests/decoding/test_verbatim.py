import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decoding.scripted import answering
from decoding.trained import ENGINES, HELD_OUT, command, prepare, untrained_model
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.verbatim import spans
from fairseq_curriculum.decoding.verbatim.spans import Unit, find_spans, times_held
from pretrained import tiny
from support import built_once, export

SPANS = ["https://Example.com/a_(b)?c=1", "Jo.B+x@mail.example", "$1,299.99", "👩‍💻", "Zoë", "北京"]


@pytest.fixture(scope="module")
def words(whole_words):
    return built_once("decoding-word-model", lambda folder: untrained_model(whole_words, folder))


@pytest.fixture(scope="module", params=["t5", "bart"])
def pretrained(request):
    def build(folder):
        base = tiny.save_model(request.param, folder / "base")
        tiny.prepare(folder, tiny.PAIRS, "--pretrained-model", base)
        tiny.train(folder, f"--pretrained-model {base} --max-update 1")
        return export(folder / "checkpoints/checkpoint_last.pt", folder / "data", folder / "m").path

    return built_once(f"decoding-{request.param}", build)


def best(paraphraser, line, **options):
    return [(p.text, p.flags) for p in next(paraphraser.stream(line, **options)).paraphrases]


@pytest.mark.parametrize(
    "text, spans",
    [
        ("(see https://a.b/c_(d)?x=1).", ["https://a.b/c_(d)?x=1"]),
        ("www.a.dev, a.com/b or a.xyz/b? not this.that", ["www.a.dev", "a.com/b", "a.xyz/b"]),
        ("mail o'neil+x@b.co.uk, or @bob.", ["o'neil+x@b.co.uk", "@bob"]),
        ("bit.ly, twitch.tv? Done.So", ["bit.ly", "twitch.tv"]),
        ("at mailto:a@b.co?x=y?", ["mailto:a@b.co?x=y"]),
        ("the 3rd at 2pm, 8GB, 5G, PS4, b4", ["3rd", "2", "8", "5", "4"]),
        ("请看https://a.com/x。好", ["https://a.com/x"]),
        ("-5, $1,299.99 or 3.5%", ["-5", "$1,299.99", "3.5%"]),
        ("at 10:30 on 2024-01-02.", ["10:30", "2024-01-02"]),
        ("16GB gr8 2nite, a3f9c21e {name}", ["16", "a3f9c21e", "{name}"]),
        ("ok👍🏽 👩‍💻🇧🇷 1️⃣ a.com/x😀", ["👍🏽", "👩‍💻🇧🇷", "1️⃣", "a.com/x", "😀"]),
    ],
)  # fmt: skip
def test_spans_are_found_without_the_punctuation_around_them(text, spans):
    assert [text[start:stop] for start, stop, _ in find_spans(text)] == spans


@pytest.mark.parametrize("kind", ["model", "pieces", "words"])
@pytest.mark.parametrize("span", SPANS)
def test_a_span_goes_where_the_model_puts_its_stand_in(request, kind, span):
    def swap(shown):
        return [re.sub("(.*) will sell (.*)", r"\2 will find \1", shown)]

    paraphraser, batches = answering(request.getfixturevalue(kind), swap)
    (found,) = best(paraphraser, f"the teacher will sell the {span} book")
    assert found == (f"the {span} book will find the teacher", ())
    assert "<unk>" not in batches[0][0]


@pytest.mark.parametrize("span", [*SPANS, "{a~b}", "x²"])
def test_a_pretrained_model_changes_no_character(pretrained, span):
    paraphraser, _ = answering(pretrained, lambda shown: [shown.replace("saw", "was")])
    assert best(paraphraser, f"The cat saw a {span} dog.") == [(f"The cat was a {span} dog.", ())]


def test_a_pretrained_model_is_shown_a_plain_sentence_as_it_is(pretrained, caplog):
    paraphraser, batches = answering(pretrained, lambda shown: ["A cat."])
    assert paraphraser("The agent hates, Why?") == ["A cat."]
    assert batches == [["The agent hates, Why?"]] and not caplog.text
    paraphraser("The cat saw 北京")
    assert "unknown to the model, such as '北', '京'; they are copied" in caplog.text


@pytest.mark.parametrize(
    "line, written, restored",
    [
        ("ma will sell 228 cars", "ma sells 282 cars", "ma sells 228 cars"),
        ("ma will sell 2 cars", "ma sells two cars", "ma sells 2 cars"),
        ("ma sells the 3rd car", "ma has the third car", "ma has the 3rd car"),
        ("ma sells it for $5 today", "ma has it for 5 dollars today", "ma has it for $5 today"),
        ("ma sells it at 5 today", "ma has it at -5 today", "ma has it at 5 today"),
        ("ma sells it at a.com/x today", "pops sells it today", "pops sells it at a.com/x today"),
        ("ma sells the Zoë book", "pops sells the old book", "pops sells the Zoë book"),
        ("😀 ma sells it 🎉! 🙏", "pops has it!", "😀 pops has it 🎉! 🙏"),
        ("ma sells it. a.com/x", "pops has one.", "pops has one. a.com/x"),
        ("ma😀 sells it", "so ma has it", "so ma😀 has it"),
    ],
)
def test_a_span_that_the_model_loses_is_put_back(model, line, written, restored):
    assert best(answering(model, lambda _: [written])[0], line) == [(restored, ())]


@pytest.mark.parametrize(
    "text, span, times",
    [
        ("10 kg in 10 days, not 100", Unit("", "10", "number"), 2),
        ("https://a.com/x/y", Unit("", "https://a.com/x", "word"), 0),
        ("(https://a.com/x).", Unit("", "https://a.com/x", "word"), 1),
    ],
)
def test_only_a_whole_span_counts(text, span, times):
    assert times_held(text, span.text, span.kind) == times


def test_a_long_run_of_emoji_comes_through(pieces):
    paraphraser, _ = answering(pieces, lambda _: ["pops has it"])
    assert paraphraser("ma sells it " + "😀🎉" * 4000) == ["pops has it " + "😀🎉" * 4000]


def test_a_paraphrase_that_has_a_repeated_number_once_is_flagged(pieces):
    paraphraser, _ = answering(pieces, lambda _: ["ma sells cars in 10 days"])
    assert "loses-verbatim" in best(paraphraser, "ma sells 10 cars in 10 days")[0][1]


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", ["sentencepiece", "moses"])
def test_characters_that_training_showed_within_pieces_are_not_hidden(tmp_path, tokenizer):
    sources = [f"{who}想买一{what}。" for who in "我你他她" for what in ("本书", "辆车", "只猫")]
    pairs = [f"{s}{n}\t{s.replace('想', '要')}{n}\n" for s in sources for n in range(5)]
    (tmp_path / "zh.tsv").write_text("".join(pairs))
    options = ["--language", "zh", "--tokenizer", tokenizer, "--test-size", 0, "--valid-size", 2]
    data = prepare("pairs", tmp_path / "zh.tsv", tmp_path / "data", *options)
    paraphraser, batches = answering(untrained_model(data), lambda shown: [shown])
    paraphraser(sources, mode="rewrite")
    assert batches[0] == sources


FAR = "my dad will fix the old Zoë car for the kid today"
UNRELATED = "you and I can go on"  # words too short to be stand-ins


@pytest.mark.parametrize("mode", ["paraphrase", "rewrite"])
def test_a_candidate_that_loses_a_span_is_not_given(model, mode, caplog):
    beam = [UNRELATED, "my dad will fix the old car today"]
    found = best(answering(model, lambda _: beam)[0], FAR, n=2, mode=mode)
    assert len(found) == 1 and "Zoë" in found[0][0]
    found = best(answering(model, lambda _: beam[:1])[0], FAR, mode=mode)
    assert found == [(FAR, ("no-candidate", "loses-verbatim"))]
    assert "line 1: the output lacks an address" in caplog.text


def test_a_wider_beam_is_searched_for_a_candidate_that_keeps_the_span(model):
    def beam(shown):
        return [UNRELATED] * 7 + [shown.replace("fix", "repair")]

    assert answering(model, beam)[0](FAR) == [FAR.replace("fix", "repair")]


@pytest.mark.parametrize(
    "line, rewritten",
    [
        ("sell 28 cars no wait 82 cars", "sell 82 cars"),
        ("sell 28 erm 82", "sell 82"),
        ("going 2 sell it", "going to sell it"),
    ],
)
def test_a_rewrite_may_drop_a_number_that_was_not_meant(model, line, rewritten):
    paraphraser, _ = answering(model, lambda shown: [rewritten, shown])
    ((text, flags),) = best(paraphraser, line, mode="rewrite")
    assert text == rewritten and "loses-verbatim" in flags


def test_a_stand_in_is_no_word_of_the_source_and_no_avoided_word(model):
    paraphraser, batches = answering(model, lambda shown: [shown.replace("sell", "fix")])
    paraphraser("ma will sell Zoë")
    first = batches[0][0].split()[-1]
    assert paraphraser(f"{first} will sell Zoë") == [f"{first} will fix Zoë"]
    assert paraphraser("ma will sell Zoë", avoid=[first]) == ["ma will fix Zoë"]
    assert first not in batches[-1][0]


def test_an_avoided_span_is_not_put_back(model):
    paraphraser, _ = answering(model, lambda _: ["ma has cars"])
    assert paraphraser("ma sells 28 cars", avoid=["28"]) == ["ma has cars"]


def test_a_line_of_spans_alone_is_passed_through(paraphraser):
    for line in ("https://a.com/b", "42", "Почему кошки?"):
        assert best(paraphraser, line) == [(line, ("no-words",))]


def test_no_verbatim_leaves_the_model_to_itself(model):
    paraphraser, _ = answering(model, lambda _: ["ma has 82 cars"])
    assert best(paraphraser, "ma sells 28 😀", verbatim=False, mode="rewrite") == [
        ("ma has 82 cars", ("loses-number",))
    ]
    assert command("paraphrase", model, "--no-verbatim", stdin="ma sells it 😀")[0] == 0


PARTS = ["ma", "the", "car", "2", "28", ".", ",", "'s", "-", "(", "?", *SPANS]
SOUP = st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from([" ", " ", ""])), max_size=12)


@settings(deadline=None, max_examples=300)
@given(SOUP, st.lists(st.integers(0, 20), max_size=12), st.sampled_from(["paraphrase", "rewrite"]))
def test_whatever_the_model_writes_a_span_is_kept_or_flagged(pieces, parts, picks, mode):
    def beam(shown):
        choices = [*shown.split(), "sell", "82", "."]
        return [" ".join(choices[pick % len(choices)] for pick in picks)]

    line = "".join(part + space for part, space in parts)
    for text, flags in best(answering(pieces, beam)[0], line, mode=mode):
        apart = [word for word in line.split() if word in SPANS]
        assert all(span in text for span in apart) or "loses-verbatim" in flags


def assert_kept_or_flagged(paraphraser):
    lines = [f"{line} {span}" for line, span in zip(HELD_OUT, SPANS, strict=False)]
    for span, result in zip(SPANS, paraphraser.stream(lines), strict=True):
        (found,) = result.paraphrases
        assert span in found.text or "loses-verbatim" in found.flags


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_keeps_or_flags(model, engine):
    assert_kept_or_flagged(Paraphraser.load(model, engine=engine))


def test_each_transeq_keeps_or_flags(transeq, tmp_path):
    folder = export(transeq.checkpoint, transeq.prepared, tmp_path / "m").path
    assert_kept_or_flagged(Paraphraser.load(folder))


BEGUN = ["WWW.", "x.com", "http://host", "{n}", "[a b](c)", "_a b_", "*a b*", "`a b`", "@me"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*SPANS, *BEGUN, *"   .-5a@{}*`©®\t"])))
def test_no_span_is_missed_by_looking_only_where_one_may_be(parts):
    text = "".join(parts)
    everywhere = [match.span() for match in spans._span_pattern().finditer(text)]
    assert [match.span() for match in spans._matches(text)] == everywhere
