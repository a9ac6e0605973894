import json
import math
import random
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pycocoevalcap.rouge.rouge import Rouge
from pytest import approx
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

from evaluation.helpers import PLAIN, noisy, scores, sentences, write
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.evaluation.metrics.bleu import bleu as bleu_formula
from fairseq_curriculum.evaluation.metrics.texts import Tokenizer
from support import real_data

SENTENCE = st.lists(st.sampled_from("abcd"), min_size=1, max_size=9).map(" ".join)
ROWS = st.lists(
    st.tuples(SENTENCE | st.just(""), SENTENCE, SENTENCE, SENTENCE | st.just("")),
    min_size=1,
    max_size=4,
)


@pytest.mark.slow
@given(ROWS)
def test_the_bleu_family_equals_sacrebleu_with_uneven_references(rows):
    outputs, source, first, second = map(list, zip(*rows, strict=True))
    references = [first, [line or None for line in second]]
    bleu = BLEU().corpus_score(outputs, references).score
    self_bleu = BLEU().corpus_score(outputs, [source]).score
    found = scores(outputs, first, second, source=source)
    assert found["bleu"] == approx(bleu)
    assert found["bleu2"] == approx(BLEU(max_ngram_order=2).corpus_score(outputs, references).score)
    assert found["self-bleu"] == approx(self_bleu)
    assert found["ibleu"] == approx(0.8 * bleu - 0.2 * self_bleu)


@pytest.mark.parametrize("tokenize", ["13a", "intl", "char", "none", "zh"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_each_sentences_bleu_counts_and_score_are_sacrebleus_on_awkward_text(tokenize, lowercase):
    rng = random.Random(0)
    pieces = [*"aaAΣİ猫1.,-'    \t\xa0\u2028", "&amp;", "<skipped>", "a a ", "a b "]

    def line(least):
        return "".join(rng.choices(pieces, k=rng.randint(0, 12))).strip() or "a" * least

    # The source and three references; the output is often one of them.
    rows = [[line(1), line(1), line(0), line(0)] for _ in range(200)]
    outputs = [rng.choice([*row, line(0), line(0), line(0)]) for row in rows]
    source, *references = zip(*rows, strict=True)
    options = {"tokenize": tokenize, "lowercase": lowercase}
    found = score(
        {"s": outputs}, source=source, references=references, metrics=PLAIN, resamples=40, **options
    ).systems["s"]
    theirs = BLEU(**options)
    for name, columns in [("bleu", slice(1, None)), ("self-bleu", slice(1))]:
        for output, row, counts in zip(outputs, rows, found[name].statistics[0], strict=True):
            one = theirs.corpus_score([output], [[line] for line in row[columns] if line])
            assert counts.tolist() == [one.sys_len, one.ref_len, *one.counts, *one.totals]
            assert bleu_formula(counts) == approx(one.score)


@pytest.mark.parametrize("tokenize", ["13a", "intl", "char", "none", "zh"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_four_outputs_with_four_references_give_sacrebleus_score_and_signature(tokenize, lowercase):
    outputs = [line.title() + " «5»" for line in sentences(4)]
    references = [noisy(sentences(4), 0.3, seed) for seed in range(4)]
    theirs = BLEU(tokenize=tokenize, lowercase=lowercase)
    options = {"tokenize": tokenize, "lowercase": lowercase, "metrics": ["bleu"]}
    ours = score({"s": outputs}, source=outputs, references=references, **options).systems["s"]
    assert ours["bleu"].score == approx(theirs.corpus_score(outputs, references).score)
    assert ours["bleu"].signature == str(theirs.get_signature())


@given(st.lists(st.sampled_from([*"aΣ1.,-  \t\n\xa0'<", "&amp;", "<skipped>"])).map("".join))
@example("1. .5 ,, 1- -\n2 a.,b . . 3,")
def test_tokenising_stretch_by_stretch_is_13a(line):
    line = line.strip()
    expected = BLEU().tokenizer(line.lower()).split()
    assert Tokenizer("13a", lowercase=True)(line) == expected


@given(SENTENCE, st.lists(SENTENCE, min_size=1, max_size=3))
@example("a b c d " * 40 + "a", ["d c b a a " * 30 + "b"])
def test_rouge_l_equals_rouge_score_and_pycocoevalcap(output, references):
    scorer = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=str.split))
    found = scores([output], *([line] for line in references))
    best = scorer.score_multi(references, output)["rougeL"].fmeasure
    assert found["rouge-l"] == approx(100 * best)
    assert found["rouge-l-coco"] == approx(100 * Rouge().calc_score([output], references))


def test_nlg_evals_examples_match():
    folder = real_data("oracles/nlg-eval")
    for case in json.loads((folder / "expected.json").read_text())["cases"]:
        texts = [
            (folder / text).read_text().splitlines() if text.endswith(".txt") else [text]
            for text in [case["hyp"], *case["refs"]]
        ]
        found = scores(*texts, tokenize="none")
        assert found["bleu2"] / 100 == approx(case["Bleu_2"], abs=1e-6)
        assert found["rouge-l-coco"] / 100 == approx(case["ROUGE_L"], abs=1e-6)
        if len(texts[0]) > 1:  # the others have no 4-gram match, which the two smooth differently
            assert found["bleu"] / 100 == approx(case["Bleu_4"], abs=1e-6)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a b c x", (1 / 4 + 1 / 3 + 1 / 2 + 1) / 4),
        ("x x x a", (1 / 2 + 1 + 1 + 1) / 4),  # n-grams count once
        ("b a", (0 + 1) / 2),  # only the orders that it has
        ("b c d", 0),
        ("", 0),
    ],
)
def test_pinc_by_hand(output, expected):
    assert scores([output], ["r"], source=["a b c d"])["pinc"] == approx(100 * expected)


def test_a_copy_is_the_same_words_under_the_chosen_casing():
    arguments = (["Is it?", "is it ?", "Is it", "Is  it ?"], ["r"] * 4)
    assert scores(*arguments, source=["Is it?"] * 4)["copy-rate"] == 50
    assert scores(*arguments, source=["Is it?"] * 4, lowercase=True)["copy-rate"] == 75


@pytest.fixture
def vectors(tmp_path):
    # The mean of the rows is (1, 1).
    return write(tmp_path / "v.txt", ["a 1 0", "b 0 2", "c 3 4", "d -1 0", "zero 0 0", "e 3 0"])


@pytest.mark.parametrize(
    ("output", "references", "eacs", "gms"),
    [
        # (1, 2) and (3, 4); the cosines of a and b with c are 0.6 and 0.8
        ("a b", ["c"], 11 / (5 * math.sqrt(5)), (0.7 + 0.8) / 2),
        ("a a b", ["c"], 14 / (5 * math.sqrt(8)), (2 / 3 + 0.8) / 2),
        ("a b unknown", ["unknown c"], 11 / (5 * math.sqrt(5)), (0.7 + 0.8) / 2),
        # Each metric takes its own best reference: c for EACS, and (3, 2) for GMS.
        ("a b", ["c", "e b"], 11 / (5 * math.sqrt(5)), 1),
        ("a", ["d"], -1, -1),
        ("zero", ["a"], 0, 0),
        ("unknown", ["a"], 0, 0),
    ],
)
def test_eacs_and_gms_by_hand(vectors, output, references, eacs, gms):
    found = scores([output], *([r] for r in references), metrics=["eacs", "gms"], vectors=vectors)
    assert found == approx({"eacs": 100 * eacs, "gms": 100 * gms}, abs=1e-4)


def test_nlg_evals_rule_gives_unknown_words_the_mean_of_the_whole_file(vectors):
    options = {"metrics": ["eacs", "gms"], "vectors": vectors, "unknown_words": "mean"}
    expected = 100 * (1 + math.sqrt(0.5)) / 2
    assert scores(["one", "one"], ["other", "a"], **options) == approx(
        {"eacs": expected, "gms": expected}
    )


def test_the_share_of_unknown_words_is_told(vectors):
    report = score(
        {"s": ["a b c x"]}, source=["a"], references=[["a y"]], metrics=["gms"], vectors=vectors
    )
    assert "Words without a vector: s 25.0%, copy 0.0%; the references 50.0%." in report.notes


def test_uncased_vectors_for_cased_text_draw_a_warning(vectors, tmp_path, caplog):
    def warnings(path, **options):
        test = {"source": ["a"], "references": [["a B"]], "metrics": ["gms"]}
        return score({"s": ["A b"]}, **test, vectors=path, **options).warnings

    (warning,) = warnings(vectors)
    assert "pass --lowercase" in warning and warning in caplog.text
    assert warnings(vectors, lowercase=True) == []
    assert warnings(write(tmp_path / "cased.txt", ["a 1 0", "A 1 1", "b 0 1"])) == []


def test_vectors_for_none_of_the_words_are_refused(vectors):
    with pytest.raises(UserError, match="none of the words"):
        scores(["A"], ["B"], metrics=["eacs"], vectors=vectors)


@pytest.mark.parametrize("poor", ["", ".", "only unknown words"])
def test_a_useless_output_scores_zero_and_stays_in_the_mean(vectors, poor):
    options = {"metrics": [*PLAIN, "eacs", "gms"], "vectors": vectors}
    assert all(map(math.isfinite, scores([poor], ["a b"], **options).values()))
    found = scores(["a b c", poor], ["a b c", "a b"], **options)
    assert [found[name] for name in ("rouge-l", "rouge-l-coco", "eacs", "gms")] == approx([50] * 4)
