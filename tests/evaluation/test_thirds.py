import io
import math

import pytest
from pytest import approx
from sacrebleu import corpus_bleu

from evaluation.helpers import noisy, sentences
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score

REFERENCES = sentences(62)
SOURCE = noisy(REFERENCES, 0.3, 0)
OUTPUTS = {"base": noisy(REFERENCES, 0.3, 1), "_new $x^$": noisy(REFERENCES, 0.2, 2)}
QUICK = {"metrics": ["rouge-l"], "thirds": True, "resamples": 40}


@pytest.fixture(scope="module")
def report():
    return score(OUTPUTS, source=SOURCE, references=[REFERENCES], train_source=SOURCE, **QUICK)


def test_difficulties_by_hand():
    source = ["<2formal> a a a", "new", "b a"]
    references = [["a a a", "", "a b"], ["x", "x y z", "b a"]]
    train = ["<2formal> a a a a", "a a b b"]
    found = score({"s": source}, source=source, references=references, train_source=train, **QUICK)
    order = {name: [t.sentences[0] for t in thirds] for name, thirds in found.thirds.items()}
    values = {name: [t.lowest for t in thirds] for name, thirds in found.thirds.items()}
    assert order == {"length": [1, 2, 0], "rarity": [0, 2, 1], "edit-distance": [0, 2, 1]}
    assert values["length"] == [1, 2, 3]
    assert values["rarity"] == approx([3 * math.log(8 / 6), math.log(8 / 2 * 8 / 6), math.log(8)])
    assert values["edit-distance"] == [0, 2, 3]


def test_thirds_are_equal_and_ordered_and_each_change_is_sacrebleus(report):
    for thirds in report.thirds.values():
        assert [len(third.sentences) for third in thirds] == [21, 21, 20]
        assert sorted(i for third in thirds for i in third.sentences) == list(range(62))
        assert thirds[0].highest <= thirds[1].lowest <= thirds[1].highest <= thirds[2].lowest
        for third in thirds:
            references = [[REFERENCES[i] for i in third.sentences]]
            base, new = (
                corpus_bleu([output[i] for i in third.sentences], references).score
                for output in OUTPUTS.values()
            )
            assert third.bleu["_new $x^$"].versus_baseline.difference == approx(new - base)


@pytest.mark.slow
def test_the_figure_shows_the_changes_and_names_as_typed(report):
    figure = report.figure()
    for panel, thirds in zip(figure.axes, report.thirds.values(), strict=True):
        changes = [third.bleu["_new $x^$"].versus_baseline.difference for third in thirds]
        assert [bar.get_height() for bar in panel.patches] == approx(changes)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_new $x^$"]
    figure.savefig(io.BytesIO(), format="svg")  # as mathematics, that name would not parse


def test_without_training_sources_rarity_is_named_and_the_others_remain():
    found = score(OUTPUTS, source=SOURCE, references=[REFERENCES], **QUICK)
    assert list(found.thirds) == ["length", "edit-distance"]
    assert "No thirds by rarity: needs the training sources (--train-source" in found.render()


def test_two_sentences_have_no_thirds():
    with pytest.raises(UserError, match="at least 3"):
        score({"s": ["a", "b"]}, source=["a", "b"], references=[["a", "b"]], **QUICK)
