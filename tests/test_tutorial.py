"""The tutorial's commands run as written, on the demo's corpus and with smaller budgets."""

import json

from fairseq_curriculum.demo.corpus import synthetic_pairs
from manual import run_script, shell_blocks

SMALLER = {
    "train.json model ": "train.json model --max-update 2 ",
    "--max-update 400": "--max-update 2 --seeds 1 --set 'score.metrics=[\"bleu\"]' "
    "--set train.validate-interval-updates=2 --set train.warmup-updates=1",
}


def test_the_commands_lead_from_a_corpus_to_a_model_its_scores_and_a_study(tmp_path):
    entries = [{"original": target, "disfluent": source} for source, target in synthetic_pairs(48)]
    for name, part in {"train": entries[:40], "dev": entries[40:44], "test": entries[44:]}.items():
        keyed = {f"id{number}": entry for number, entry in enumerate(part)}
        (tmp_path / f"{name}.json").write_text(json.dumps(keyed))
    download, *blocks = shell_blocks("docs/tutorial.md")
    assert "git clone" in download
    run_script("".join(blocks), SMALLER, tmp_path)
    assert len((tmp_path / "test.out").read_text().splitlines()) == 4
    assert "chrf" in (tmp_path / "sentences.tsv").read_text().splitlines()[0]
    assert "edit-distance" in (tmp_path / "study/report.html").read_text()
