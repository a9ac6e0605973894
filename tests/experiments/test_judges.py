"""Recipes with the metrics of rewriting and of meaning."""

from types import SimpleNamespace

from experiments.harness import SMALL
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.experiments.report.verdict import _against_copy


def test_a_recipe_takes_the_judges_and_lets_sari_decide(lab, tmp_path):
    from judges.models import bert

    model = bert(tmp_path / "model", ["informal", "formal"])
    settings = ['metrics=["sari"]', f"similarity-model={model}", f"classifier={model}:formal"]
    printed = lab(*SMALL, *(word for one in settings for word in ("--set", f"score.{one}")))
    assert printed.startswith("There is no measurable difference in SARI")
    copy = lab.report["sizes"][0]["tests"]["test"]["systems"]["copy"]
    assert list(copy) == ["sari", "length-ratio", "similarity", "pinc", "classifier"]
    assert "|label:formal|" in copy["classifier"]["signature"]
    assert "read it beside PINC" in (lab.out / "report.md").read_text()


def test_a_missing_model_stops_a_study_before_it_trains(lab):
    error = lab(*SMALL, "--set", "score.faithful-model=./no/such/folder", status=1)
    assert "cannot load the model ./no/such/folder" in error
    assert not lab.out.exists()


def test_copying_does_not_decide_the_verdict_on_meaning(lab):
    error = lab(*SMALL, "--set", 'score.metrics=["faithful"]', status=1)
    assert "decides the verdict; put one of bleu," in error


def test_a_win_over_copying_on_sari_comes_before_bleus_verdict():
    source = ["a b c d e f g h i j x"] * 6
    systems = {"edited": ["a b c d e f g"] * 6, "same": source}
    report = score(systems, source=source, references=[[source[0][:-2]] * 6], metrics="bleu,sari")
    results = SimpleNamespace(
        reports={"test": report}, pooled="test", metric="bleu", systems=systems, label=str
    )
    first, second = _against_copy(results)
    assert first.endswith("SARI, and is beaten by edited.")
    assert second.endswith("BLEU-4, at least as much as every arm.")
