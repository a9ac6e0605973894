"""Outputs are held to what the training pairs do."""

import json
import shutil
from itertools import product
from types import SimpleNamespace

import pytest

from decoding.scripted import answering
from decoding.trained import command
from fairseq_curriculum.decoding.habits import learn_habits
from fairseq_curriculum.decoding.spacing import respaced
from fairseq_curriculum.decoding.values import values_in
from fairseq_curriculum.text.sentence_piece import SentencePiecePipeline
from fairseq_curriculum.text.words import Wording

NAMES = ["".join(letters) for letters in product("bdkmt", "aeiou", "lnrs", "ao")]
PLAIN = [(f"ma will sell da car to {n}", f"my mother will sell the car to {n}") for n in NAMES]


@pytest.fixture
def taught(pieces, tmp_path):
    """A scripted paraphraser, whose folder records what `PLAIN` and these pairs do."""

    def build(pairs, answer, like=None):
        pairs, files = PLAIN * (not like) + pairs, [tmp_path / "src", tmp_path / "tgt"]
        for path, side in zip(files, zip(*pairs, strict=True), strict=True):
            path.write_text("\n".join(side))
        data = SimpleNamespace(
            manifest={"settings": {"text": {"like": like}}},
            pipeline=SentencePiecePipeline(),
            source=lambda _: files[0],
            references=lambda _: files[1:],
            counts=lambda _: {"pairs": len(pairs)},
        )
        folder = shutil.copytree(pieces, tmp_path / ("second" if like else "model"))
        settings = json.loads((folder / "model.json").read_text()) | {"mode": "rewrite"}
        (folder / "model.json").write_text(json.dumps(settings | {"habits": learn_habits(data)}))
        return answering(folder, answer if callable(answer) else lambda _: answer, habits=True)[0]

    return build


def best(paraphraser, line, **options):
    found = next(paraphraser.stream(line, **options)).paraphrases[0]
    return found.text, found.flags


@pytest.mark.parametrize("mode", ["rewrite", "paraphrase"])
@pytest.mark.parametrize(
    "span, rewritten",
    [("5", "five"), ("b4", "before"), ("jo@a.org", "<mail>"), ("😀", "gladly"), ("$20", "cash")],
)
def test_only_the_kinds_that_targets_keep_are_protected(taught, span, rewritten, mode, caplog):
    pairs = [(f"sell {span} car in 1984", f"sell {rewritten} car in 1984")] * 5
    paraphraser = taught(pairs, [f"ma will sell {rewritten} car in 1948"])
    found = best(paraphraser, f"ma will sell {span} car in 1984", mode=mode)
    assert found == (f"ma will sell {rewritten} car in 1984", ()) and not caplog.text


@pytest.mark.parametrize(
    ("line", "shown", "given"),
    [
        ("ma, sell car now!", "ma , sell car now!", "my mother, sell car now!"),
        ("ma, sell car.", "ma , sell car .", "my mother, sell car."),
        ("ma , sell car .", "ma , sell car .", "my mother , sell car ."),
        ("ma ... sell car, da.", "ma ... sell car , da .", "my mother ... sell car, da."),
        ("ma, sell car, da.", "ma , sell car, da .", "my mother, sell car, da."),
    ],
)
def test_marks_are_set_apart_for_a_model_whose_sources_had_them_so(taught, line, shown, given):
    pairs, seen = [("ma , sell car . now!", "my mother , sell car . now!")] * 5, []
    paraphraser = taught(pairs, lambda s: seen.append(s) or [s.replace("ma", "my mother")])
    keep = ["car, da"] * line.startswith("ma, sell car, da")
    assert best(paraphraser, line, split_sentences="never", keep=keep) == (given, ())
    assert set(seen) == {shown}


def test_a_line_has_one_spacing_and_an_abbreviation_keeps_its_point(taught):
    paraphraser = taught([("ma , sell car .", "ma , sell car .")] * 5, lambda _: ["sell da car ."])
    found, _ = best(paraphraser, "Sell da car. Sell da car", split_sentences="always")
    assert found == "Sell da car. Sell da car."
    assert respaced("Mr. Li came, e.g. today.", ",.", " ", []) == "Mr. Li came , e.g. today ."


SPELT = {"5": "five", "7": "seven", "4": "for", "42": "forty-two", "1984": "year"}


@pytest.mark.parametrize("mode", ["rewrite", "paraphrase"])
def test_a_number_that_targets_spell_out_keeps_its_value(taught, mode):
    pairs = [(f"sell {number} car", f"sell {word} car") for number, word in SPELT.items()] * 3
    beam = []
    paraphraser = taught(pairs + pairs[:1] * 30, lambda _: [f"sell {word} car" for word in beam])
    for number, right in {"5": "five", "3": "three", "25": "twenty-five"}.items():
        line, beam[:] = f"sell {number} car", ["the", "twenty", "thirty-five"]
        assert best(paraphraser, line, mode=mode) == (line, ("no-candidate", "loses-number"))
        beam.append(right)
        assert best(paraphraser, line, mode=mode) == (f"sell {right} car", ())
    for number in ("4", "1984"):
        beam[:] = [SPELT[number]]
        assert best(paraphraser, f"sell {number} car", mode=mode) == (f"sell {beam[0]} car", ())


@pytest.mark.parametrize(
    "text, values",
    [
        ("One or zero of 1,000", "1 0 1000"),
        ("the Twenty-first, the ninetieth", "21 90"),
        ("two thousand three hundred forty-five", "2345"),
        ("a hundred and six", "100 106"),
        ("one hundred and two hundred", "100 200"),
        ("five five ten two. twenty. six", "5 10 2 20 6"),
        ("twenty, three", "20 3 23"),
    ],
)
def test_values_are_read_from_words(text, values):
    assert values_in(Wording(text)) == set(values.split())


def test_a_number_that_targets_often_drop_may_go_but_not_change(taught, caplog):
    paraphraser = taught([("sell 28 ralat 82 car", "sell 82 car")] * 5, ["sell 42 car"])
    assert paraphraser(["sell 24 ralat 42 car", "sell 24 car"]) == [
        ["sell 42 car"],
        ["sell 24 car"],
    ]
    assert not caplog.text


def test_going_on_from_a_model_keeps_its_habits(taught, tmp_path):
    taught([("sell 5 car", "sell five car")] * 5, [])
    paraphraser = taught([("ma", "mother")], ["sell five car"], like=tmp_path / "model")
    assert paraphraser("sell 5 car") == ["sell five car"]


def test_an_unseen_name_is_kept(taught):
    paraphraser = taught([], lambda shown: [shown.replace("marlon", "mother").replace("da", "the")])
    assert best(paraphraser, "sell da car to marlon") == ("sell the car to marlon", ())


def test_unseen_words_are_rewritten_where_the_targets_rewrite_them(taught):
    pairs = [(f"sell {n}oit {n}oy car", f"sell {n}ait {n}ai car") for n in NAMES]
    assert taught(pairs, ["sell etait car"])("sell estoit car") == ["sell etait car"]


LINE = "ma will not sell da old car to da kid but ma will sell 2 to my mother"


@pytest.mark.parametrize(
    "output, mode, flag",
    [
        ("ma will not sell 2 " + "to my mother " * 4, "rewrite", "loops"),
        ("ma will not sell 2", "rewrite", "drops-text"),
        (LINE.replace("not ", "now "), "rewrite", "loses-negation"),
        (LINE.replace("not ", "now "), "paraphrase", "loses-negation"),
        (LINE.replace("2", "it"), "paraphrase", "loses-number"),
    ],
)
def test_the_source_is_given_in_place_of_a_wrong_output(taught, output, mode, flag, caplog):
    paraphraser = taught([("ma wont sell", "ma will not sell")] * 5, [output])
    assert best(paraphraser, LINE, mode=mode, verbatim=False) == (LINE, ("no-candidate", flag))
    assert "line 1: the output" in caplog.text


def test_an_output_that_is_cut_off_is_not_given(taught):
    paraphraser = taught([], ["my mother will"])
    search = paraphraser._fairseq.search
    paraphraser._fairseq.search = lambda *asked: [
        [hypothesis._replace(finished=False) for hypothesis in beam] for beam in search(*asked)
    ]
    assert best(paraphraser, "ma will") == ("ma will", ("no-candidate", "unfinished"))


def test_a_wider_search_may_keep_the_negation(taught):
    paraphraser = taught([("not", "not")], ["ma will sell"] * 7 + ["ma wont sell"])
    assert paraphraser("ma will not sell", mode="paraphrase") == ["ma wont sell"]


@pytest.mark.parametrize(
    "target, rewritten",
    [("sell it. find it.", "ma it. ma it."), ("sell and find it.", "ma it. sell it.")],
)
def test_a_line_is_split_unless_the_targets_join_sentences(taught, target, rewritten):
    paraphraser = taught(
        [("sell it. find it.", target)] * 9, lambda s: [s.replace("sell", "ma", 1)]
    )
    paraphraser.folder.settings["usual_source"] = {"characters": 99, "sentences": 2}
    assert paraphraser("sell it. sell it.") == [rewritten]


def test_a_last_emoji_goes_where_the_targets_drop_theirs(taught):
    paraphraser = taught([("sell it. find it. 🙏", "sell it. find it.")] * 9, ["sell it."])
    assert paraphraser("sell it. 🙏") == ["sell it."]


@pytest.mark.parametrize(
    "line, rewritten",
    [
        ("MA WILL SELL DA CAR AT a.com/Xy", "MA WILL SELL THE CAR AT a.com/Xy"),
        ("Ma Won't Sell Da Car", "Ma Won't Sell The Car"),
        ("Ma will sell da car to Marlon", "Ma will sell the car to Marlon"),
    ],
)
@pytest.mark.parametrize("cased", [[], [("Ma will sell da car", "Ma will sell the car")] * 50])
def test_capitals_that_training_lacked_do_not_stop_a_rewrite(taught, line, rewritten, cased):
    paraphraser = taught(cased, lambda s: [s.replace("da ", "the ")])
    assert best(paraphraser, line) == (rewritten, ())


@pytest.mark.parametrize(
    "line, rewritten",
    [
        ("MA WILL SELL DA 5TH CAR 2NITE", "MA WILL SELL THE 5TH CAR TONIGHT"),
        ("SELL 2NITE", "SELL TONIGHT"),
        ("SELL DA 10GB TV TO JO@A.ORG", "SELL THE 10GB TV TO JO"),
    ],
)
@pytest.mark.parametrize("cased", [[], [("Ma will sell da car", "Ma will sell the car")] * 50])
def test_a_span_in_capitals_is_rewritten_as_in_lower_case(taught, line, rewritten, cased):
    def answer(shown):
        return [shown.replace("da ", "the ").replace("2nite", "tonight").replace("@a.org", "")]

    pairs = [("sell a tv 2nite to jo@a.org", "sell a tv tonight to jo")] * 5
    assert best(taught(pairs + cased, answer), line) == (rewritten, ())


@pytest.mark.parametrize("marks", ["## ", "  - ", "\t1. ", "> > ", "- [ ] ", "    "])
def test_markdown_is_unchanged(taught, marks):
    paraphraser = taught([], lambda shown: [shown.replace("da", "the").strip("#->[] \t1.")])
    line = f"{marks}sell da **old** car in `my_car` to [the kid](https://a.org/b)"
    assert paraphraser(line) == [line.replace("da", "the")]


def test_the_command_keeps_an_indent_of_tabs(model):
    assert command("paraphrase", model, stdin="\t- ?")[1] == "\t- ?\n"


def test_a_word_of_the_training_pairs_is_not_called_unknown(taught, caplog):
    paraphraser = taught([("sell Zoë", "sell Zoë")], lambda shown: [shown])
    paraphraser(["sell Zoë", NAMES[0]])
    assert not caplog.text
    paraphraser("sell Chloë")
    assert "unknown to the model, such as 'chloë'" in caplog.text
