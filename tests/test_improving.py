"""The page on correcting a model runs as written, on the demo's corpus and with tiny budgets."""

import csv
import json
import re

from sacrebleu import corpus_bleu

from fairseq_curriculum import Paraphraser
from fairseq_curriculum.demo.corpus import synthetic_pairs
from manual import run_script, shell_blocks
from support import REPOSITORY

PAIRS = list(dict(synthetic_pairs(110)).items())
SMALLER = {
    "first.tsv week1 ": "first.tsv week1 --max-update 2 --train-flags='--encoder-embed-dim 8' ",
    "--from week1": "--from week1 --max-update 1",
    "--from week2": "--from week2 --max-update 1",
}


def test_two_rounds_lead_to_a_corrected_and_compared_third_model(tmp_path, monkeypatch):
    parts = {"first": PAIRS[:30], "more": PAIRS[30:40], "dev": PAIRS[40:50], "test": PAIRS[50:90]}
    for name, pairs in (parts | {"corrections": PAIRS[40:43]}).items():
        (tmp_path / f"{name}.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs))
    (terms,) = re.findall("```csv\n(.*?)```", (REPOSITORY / "docs/improving.md").read_text(), re.S)
    (tmp_path / "terms.csv").write_text(terms)
    printed = run_script("".join(shell_blocks("docs/improving.md")), SMALLER, tmp_path, monkeypatch)

    sources, targets = zip(*parts["test"], strict=True)
    models = {name: Paraphraser.load(name) for name in ("week1", "week2", "week3")}
    outputs = {name: [best for (best,) in model(sources)] for name, model in models.items()}
    bleu = {name: corpus_bleu(outputs[name], [targets]).score for name in models}
    shown = re.findall(r"^(?:old|week\d) +([\d.]+) ±", printed, re.MULTILINE)[1:]
    assert shown == [f"{bleu[f'week{week}']:.2f}" for week in (1, 2, 1, 2, 3)]
    assert len(re.findall(r"new\s+model\s+(?:from|is\s+\w+\s+than)\s+the\s+old", printed)) == 2
    with (tmp_path / "review.csv").open() as stream:
        assert next(csv.reader(stream))[-3:] == ["formal", "formal_flags", "formal_score"]

    for source, target in PAIRS[40:43]:
        assert models["week2"](source) == models["week3"](source, n=2)[:1] == [target]
        assert models["week3"](source, avoid=target.split()[0]) != [target]
        assert target.encode().hex() not in (tmp_path / "week3/corrections.json").read_text()
    assert "by a stored correction: true" in (tmp_path / "week3/README.md").read_text()
    assert (tmp_path / "week3/glossary.csv").read_text() == terms
    assert "tidak" in models["week3"]("i tdk go")[0]
    card, settings = ((tmp_path / "week3" / n).read_text() for n in ("README.md", "model.json"))
    assert f'parent\'s fingerprint: "{models["week2"].folder.fingerprint}"' in card
    assert re.search(rf"\| model +\| +{bleu['week3']:.2f} ", card) and "40 test sentences" in card
    assert "on 43 pairs" in card
    assert json.loads(settings)["scores"]["systems"].keys() == {"model", "old", "lookup", "copy"}
    assert not any(text in card + settings for text in (str(tmp_path), *sources, *targets))
