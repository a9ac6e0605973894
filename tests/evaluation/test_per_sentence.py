import csv

import pytest
import sacrebleu

from evaluation.helpers import command, noisy, sentences, write
from fairseq_curriculum.evaluation import Runs, score


def test_each_row_has_its_own_sentences_scores_as_sacrebleu_gives_them():
    sources, references = [*sentences(6), "Go on", "a"], [*sentences(6, seed=1), "Go", "a b"]
    runs = [[*noisy(references[:6], 0.3, seed), "Go", ""] for seed in (1, 2)]
    report = score(
        {"a": Runs(runs)}, source=sources, references=[references], metrics="bleu,chrf,ibleu"
    )
    rows = list(report.per_sentence())
    assert [(row["system"], row["run"], row["line"]) for row in rows] == [
        (*run, line) for run in [("a", 1), ("a", 2), ("copy", 1)] for line in range(1, 9)
    ]
    assert [row["output"] for row in rows] == [s.strip() for r in [*runs, sources] for s in r]
    for row in rows:
        output, source, reference = row["output"], row["source"], row["reference"]
        assert (source, reference) == (sources[row["line"] - 1], references[row["line"] - 1])
        bleu, self_bleu = (sacrebleu.sentence_bleu(output, [s]).score for s in (reference, source))
        chrf = sacrebleu.sentence_chrf(output, [reference]).score
        expected = [bleu, chrf, 0.8 * bleu - 0.2 * self_bleu]
        assert [row["bleu"], row["chrf"], row["ibleu"]] == pytest.approx(expected)


def test_a_short_right_correction_is_not_ranked_among_the_worst():
    outputs = {"a": ["He goes", "He go", ""]}
    report = score(outputs, source=["He go"] * 3, references=[["He goes"] * 3], metrics="gleu")
    right, wrong, empty = [row["gleu"] for row in report.per_sentence()][:3]
    # The wrong one has no net match of two words, which counts as one, as do the other zeros.
    assert [right, wrong, empty] == pytest.approx([100, 100 * 0.5**0.25, 0])


@pytest.mark.parametrize(("suffix", "delimiter"), [("tsv", "\t"), ("CSV", ",")])
def test_text_stays_text_on_one_line(tmp_path, suffix, delimiter):
    cells = {
        "=1+1": "'=1+1",
        "@SUM(A1)": "'@SUM(A1)",
        "- a, b": "'- a, b",
        "+1": "'+1",
        '"=2", he said': '"=2", he said',
        "a\tb\nc\rd\u2028e\x1b[31m": r"a\tb\nc\rd\u2028e\x1b[31m",
        "نمی\u200cدانم 1\xa0000": "نمی\u200cدانم 1\xa0000",
    }
    texts, path = list(cells), tmp_path / f"each.{suffix}"
    report = score({" =a": texts}, source=texts, references=[["x"] * 7], metrics="ibleu")
    report.write_per_sentence(path)
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = list(csv.DictReader(lines, delimiter=delimiter))
    assert len(lines) == 1 + 2 * len(cells)
    assert [row["output"] for row in rows[:7]] == list(cells.values())
    assert (rows[0]["system"], rows[0]["ibleu"]) == ("' =a", "-20.00")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("each.xlsx", ".tsv or .csv"),
        ("./out.tsv", "files to be scored"),
        ("text.csv", "files to be scored"),
        ("out.test.tsv", "files to be scored"),
        ("out.tsv/new/each.tsv", "out.tsv is not a writable folder"),
    ],
)
def test_a_bad_name_for_the_table_is_refused_before_scoring(
    tmp_path, monkeypatch, capsys, table, message
):
    monkeypatch.chdir(tmp_path)
    for name in ("out.tsv", "out.test.tsv", "text.csv"):
        write(tmp_path / name, ["a"])
    test = ["--source", "text.csv", "--reference", "text.csv", "--metrics", "gms"]
    systems = ["a=out.tsv", "b=out.{split}.tsv"]
    status, _, err = command(capsys, *systems, *test, "--per-sentence", table)
    assert status == 1
    assert message in err
