"""chrF, SARI and GLEU, and what the report says of copying when it has them."""

import math
import random

import pytest
from sacrebleu.metrics import CHRF
from sacrebleu.significance import PairedTest

from evaluation.helpers import noisy, scores, sentences
from fairseq_curriculum.evaluation import score
from support import real_data


@pytest.mark.parametrize("lowercase", [False, True])
def test_chrf_and_its_signature_are_sacrebleus(lowercase):
    first = [*sentences(30), "ab", "猫が座った", "A b"]
    second = [*noisy(first[:20], 0.3, 1), *[""] * 13]
    outputs = [*noisy(first[:29], 0.4, 2), "", "abcdefg", "猫が寝た", "a"]
    theirs = CHRF(lowercase=lowercase)
    expected = theirs.corpus_score(outputs, [first, [line.strip() or None for line in second]])
    report = score(
        {"a": outputs},
        source=first,
        references=[first, second],
        metrics="chrf",
        lowercase=lowercase,
    )
    assert report.systems["a"]["chrf"].score == pytest.approx(expected.score)
    assert report.systems["a"]["chrf"].signature == str(theirs.get_signature())


def test_chrfs_interval_is_sacrebleus():
    references = sentences(60)
    systems = {"a": noisy(references, 0.3, 1), "b": noisy(references, 0.27, 2)}
    test = PairedTest(list(systems.items()), {"chrf": CHRF()}, [references], "bs", n_samples=200)
    expected = test()[1]["chrF2"][1]
    report = score(
        systems, source=references, references=[references], metrics="chrf", resamples=200
    )
    found = report.systems["b"]["chrf"]
    assert (found.interval[1] - found.interval[0]) / 2 == pytest.approx(expected.ci, abs=1e-3)


def test_sari_by_hand():
    # Source "a b", output "A c", references "a c" and "b". F1 is 2 right / (done + wanted).
    # Words: c is added rightly, 1. a is kept, as by half of the references, which keep one word
    # in all: 2 * 0.5 / 2. b is deleted likewise: 0.5. Bigrams: "a c" is added and "a b" is
    # deleted, both rightly, and none is kept. There are no longer n-grams.
    found = scores(["A c"], ["a c"], ["b"], source=["a b"], metrics="sari")
    assert found["sari"] == pytest.approx(100 * (1 + 0.5 + 0.5 + 1 + 1) / 12)


def test_a_missing_reference_is_not_one_that_deletes_everything():
    source, reference = sentences(9), noisy(sentences(9), 0.3, 1)
    outputs = noisy(source, 0.3, 2)
    options = {"source": source, "metrics": "sari,gleu,chrf"}
    assert scores(outputs, reference, [*reference[:4], *[""] * 5], **options) == pytest.approx(
        scores(outputs, reference, **options)
    )


@pytest.mark.slow
def test_sari_on_asset_is_the_published_figure_and_leads_the_report():
    folder = real_data("oracles/asset")
    report = score(
        {"TS_T5": folder / "ts-t5.txt"},
        source=folder / "asset.test.orig",
        references=sorted(folder.glob("asset.test.simp.*")),
        metrics="bleu,sari",
    )
    found = [report.systems[name]["sari"].score for name in ("TS_T5", "copy")]
    assert found == pytest.approx([45.05, 20.73], abs=0.005)
    assert [report.beats_copy("TS_T5", name) for name in ("bleu", "sari")] == [False, True]
    assert report.notes[0] == "TS_T5 beats copying the source on SARI."
    assert "does not beat" not in report.render()


def test_gleu_by_hand():
    # The output keeps the error x. Of its 7, 6, 5 and 4 n-grams, one of each order holds x: it
    # matches nothing, and costs one of the others. The reference is a word longer.
    found = scores(["a b c d e f x"], ["a b c d e f g h"], source=["a b c d e f x"], metrics="gleu")
    precision = (5 / 7 * 4 / 6 * 3 / 5 * 2 / 4) ** 0.25
    assert found["gleu"] == pytest.approx(100 * math.exp(1 - 8 / 7) * precision)


def test_gleu_is_the_mean_over_draws_and_not_the_score_of_the_mean_counts():
    # A draw scores 100 with the first reference, and 0 with the second.
    firsts = sum(random.Random(101 * draw).randint(0, 1) == 0 for draw in range(500))
    references = [["a b c d"], ["a b x y"]]
    report = score({"a": ["a b c d"]}, source=["z"], references=references, metrics="gleu")
    found = report.systems["a"]["gleu"]
    assert [found.score, *found.interval] == pytest.approx([100 * firsts / 500] * 3)


def test_gleu_splits_tokenised_text_only_at_spaces_unless_told_otherwise():
    def tokeniser(line, **options):
        report = score({"a": [line]}, source=[line], references=[[line]], metrics="gleu", **options)
        return report.systems["a"]["gleu"].signature.split("|")[3]

    assert tokeniser("Ask Mr. Li .") == "tok:none"
    assert tokeniser("Ask Mr. Li.") == tokeniser("Ask Mr. Li .", tokenize="13a") == "tok:13a"


@pytest.mark.parametrize(("output", "first", "expected"), [("src", 0, 38.20), ("ref0", 1, 55.76)])
@pytest.mark.slow
def test_gleu_on_jfleg_is_what_the_corpus_script_gives(output, first, expected):
    folder = real_data("oracles/jfleg")
    references = [folder / f"dev.ref{number}" for number in range(first, 4)]
    found = scores(folder / f"dev.{output}", *references, source=folder / "dev.src", metrics="gleu")
    assert found["gleu"] == pytest.approx(expected, abs=0.005)


def test_only_a_system_that_beats_copying_on_edits_is_spared_bleus_verdict():
    source = ["a b c d e f g h i j x"] * 6
    report = score(
        {"edited": ["a b c d e f g"] * 6, "same": source},
        source=source,
        references=[["a b c d e f g h i j"] * 6],
        metrics="bleu,sari,gleu",
    )
    assert report.notes == [
        "edited beats copying the source on SARI.",
        "Copying scores at least as much as edited on BLEU-4, where every word that the "
        "references keep counts for the copy.",
        "edited does not beat copying the source on GLEU.",
        "same does not beat copying the source on BLEU-4, SARI or GLEU.",
    ]
