"""`score` on model folders and a file of pairs, and the error rates."""

import csv
import json

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import corpus_bleu

from decoding.trained import PAIRS, command
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.evaluation.per_sentence import write_table
from fairseq_curriculum.stages.score import PairsFile

SENTENCE = st.lists(st.sampled_from(["a", "A", "cat", "sat,", "é", "猫"]), min_size=1).map(" ".join)


@given(st.lists(st.tuples(SENTENCE, SENTENCE | st.just("")), min_size=1, max_size=5))
def test_the_error_rates_are_jiwers(pairs):
    references, outputs = map(list, zip(*pairs, strict=True))
    given = {"source": references, "references": [references], "resamples": 40}
    row = score({"ours": outputs}, metrics="wer,cer,exact", **given).systems["ours"]
    assert row["wer"].score == pytest.approx(100 * jiwer.wer(references, outputs))
    assert row["cer"].score == pytest.approx(100 * jiwer.cer(references, outputs))
    assert row["exact"].score == pytest.approx(100 * sum(r == o for r, o in pairs) / len(pairs))


def test_a_lower_error_rate_beats_copying_and_the_nearest_reference_counts():
    systems = {"good": ["a b"] * 40, "bad": ["x y z"] * 40}
    report = score(
        systems, source=["a x"] * 40, references=[["c d"] * 40, ["a b"] * 40], metrics="wer"
    )
    assert [row["wer"].score for row in report.systems.values()] == [0, 150, 50]
    assert report.beats_copy("good", "wer") and not report.beats_copy("bad", "wer")
    assert report.notes == [
        "bad does not beat copying the source on WER.",
        "On WER, lower is better.",
    ]


def test_models_and_outputs_are_compared_on_a_table_with_disagreements_first(
    rewriter, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    sources, targets = map(list, zip(*dict(PAIRS[1500:1520]).items(), strict=True))
    with (tmp_path / "test.csv").open("w", newline="") as stream:
        rows = zip([*targets, targets[0]], [*sources, sources[0]], strict=True)
        csv.writer(stream, delimiter=";").writerows([("neat", "rough"), *rows])
    outputs = [best for (best,) in Paraphraser.load(rewriter)(sources)]
    other = [*outputs[:3], f"{outputs[3]} too", *outputs[4:9], "=other", *outputs[10:], outputs[0]]
    (tmp_path / "other.txt").write_text("\n".join(other))
    flags = (
        "--test test.csv --source-column rough --metrics bleu --side-by-side both.csv --format json"
    )
    status, printed = command("score", f"new={rewriter}", "other.txt", *flags.split())
    assert status == 0
    bleu = json.loads(printed)["systems"]["new"]["bleu"]["score"]
    assert bleu == pytest.approx(corpus_bleu(outputs, [targets]).score)
    with (tmp_path / "both.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert [row["line"] for row in rows[:3]] == ["10", "4", "1"] and len(rows) == len(sources)
    assert (rows[0]["new"], rows[0]["other"]) == (outputs[9], "'=other")


@pytest.mark.parametrize("table", ["ref.tsv", "out.tsv", "each.csv"])
def test_a_table_never_replaces_an_input_or_the_other_table(tmp_path, monkeypatch, table):
    monkeypatch.chdir(tmp_path)
    for name in ("src.txt", "ref.tsv", "out.tsv"):
        (tmp_path / name).write_text("a b\n")
    flags = "out.tsv --test src.txt --test-target ref.tsv --metrics bleu --per-sentence each.csv"
    assert command("score", *flags.split(), "--side-by-side", table)[0] == 1
    assert {path.read_text() for path in tmp_path.iterdir()} == {"a b\n"}


def test_a_table_that_score_wrote_is_read_without_its_apostrophes(tmp_path):
    pairs = [("@ann u ok", "- Don't go."), ("'@ann' she wrote", "- the dogs' said 'no'")]
    write_table(({"source": s, "reference": r} for s, r in pairs), path := tmp_path / "errors.csv")
    read = PairsFile.read(path, [], InputOptions()).sentences
    assert [(example.source, *example.references) for example in read] == pairs
