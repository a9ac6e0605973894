"""The tutorial's commands run as written, on the demo's corpus and with smaller budgets."""

import json
import re

from sacrebleu import corpus_bleu

from corpora.helpers import lines
from fairseq_curriculum.demo.corpus import synthetic_pairs
from manual import run_script, shell_blocks

SMALLER = {
    "train.json model ": "train.json model --max-update 2 ",
    "--max-update 400": "--max-update 2 --seeds 1 --arms baseline --set 'score.metrics=[\"bleu\"]'",
}


def test_the_commands_lead_from_a_corpus_to_a_model_its_scores_and_a_study(tmp_path, monkeypatch):
    # In both directions, or the word lookup would answer in place of so brief a training.
    pairs = [pair[:: (-1) ** i] for i, pair in enumerate(synthetic_pairs(48))]
    entries = [{"original": target, "disfluent": source} for source, target in pairs]
    for name, part in {"train": entries[:40], "dev": entries[40:44], "test": entries[44:]}.items():
        keyed = {f"id{number}": entry for number, entry in enumerate(part)}
        (tmp_path / f"{name}.json").write_text(json.dumps(keyed))
    download, *blocks = shell_blocks("docs/tutorial.md")
    assert "git clone" in download
    printed = run_script("".join(blocks), SMALLER, tmp_path, monkeypatch)
    # The page says that `score`, and the study's first baseline, give what `train` gave.
    outputs = lines(tmp_path / "test.out")
    assert outputs == lines(next(tmp_path.glob("model.work/runs/*/test.out")))
    assert outputs == lines(next(tmp_path.glob("study/runs/baseline-seed1-*/*/output.txt")))
    references = [[entry["original"] for entry in entries[44:]]]
    shown = re.findall(r"^(?:model|test) +([\d.]+) ±", printed, re.MULTILINE)
    assert shown == [f"{corpus_bleu(outputs, references).score:.2f}"] * 2
    assert "chrf" in (tmp_path / "sentences.tsv").read_text().splitlines()[0]
