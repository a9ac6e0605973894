"""`train`, the stages typed by hand, and `experiment compare` are one pipeline."""

import json
from pathlib import Path

import pytest
from sacrebleu import corpus_bleu

import fairseq_curriculum
from corpora.helpers import contents, lines
from decoding.trained import command
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.demo.corpus import synthetic_pairs
from training.in_process import in_process

# Only the model's size and budget are given, to keep the test short.
SMALL = "--cpu --encoder-embed-dim 16 --max-tokens 300"


def test_with_no_options_all_three_give_the_same_tokens_split_mode_and_scores(trainings):
    # Curly marks, which Moses would straighten, and targets that only drop a word.
    pairs = [(f"um “{source}”", f"“{source}”") for source, _ in synthetic_pairs(150)]
    Path("pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    trained = fairseq_curriculum.train("pairs.tsv", "model", max_update=20, train_flags=SMALL)
    (its_data,), (its_run,) = (list(Path("model.work").glob(p)) for p in ("data/*/*/", "runs/*"))
    scores = {name: row["bleu"].score for name, row in trained.report.systems.items()}

    assert command("prepare", "pairs", "pairs.tsv", "data")[0] == 0
    assert contents(Path("data")) == contents(its_data)
    data = PreparedFolder.open("data")
    assert data.pipeline.decode(data.pipeline.encode(pairs[0][0])) == pairs[0][0]
    printed = trainings[0].words
    in_process("train", "data/bin", *printed[1:], "--save-dir", "run")
    assert command("export", "run/checkpoint_best.pt", "data", "by-hand", "--or-lookup")[0] == 0
    # The card and model.json hold dev scores after `export`, and test scores after `train`.
    by_hand, its = (contents(Path(name)) for name in ("by-hand", "model"))
    for files in (by_hand, its):
        settings = json.loads(files["model.json"]) | {"scores": 0, "digest": 0, "checksums": 0}
        files.update(
            {"README.md": files["README.md"].partition(b"## Scores")[0], "model.json": settings}
        )
    assert by_hand == its
    assert trained.mode == "rewrite"
    outputs = command("paraphrase", "by-hand", stdin=data.source("test").read_text())[1]
    assert outputs.splitlines() == lines(its_run / "test.out")
    Path("model.txt").write_text(outputs)
    scoring = ["model.txt", "--prepared", "data", "--metrics", "bleu", "--format", "json"]
    del scores["lookup"]
    rows = json.loads(command("score", *scoring)[1])["systems"]
    assert {name: row["bleu"]["score"] for name, row in rows.items()} == pytest.approx(scores)
    assert rows["model"]["bleu"]["beats_copy"] == trained.beats_copy

    study = ["--arms", "baseline", "--seeds", 1, "--max-update", 20, f"--train-flags={SMALL}"]
    study += ["--set", "score.metrics=['bleu']"]
    assert command("experiment", "compare", "pairs.tsv", "study", *study)[0] == 0
    (run,) = Path("study/runs").iterdir()
    # A study is of networks, so its runs never give way to the word lookup.
    assert command("export", "run/checkpoint_best.pt", "data", "network")[0] == 0
    assert contents(run / "export/model") == contents(Path("network"))
    outputs = command("paraphrase", "model", "--no-lookup", "--prepared", "data")[1].splitlines()
    assert lines(next(run.glob("test-*/output.txt"))) == outputs
    scores["model"] = corpus_bleu(outputs, [lines(data.references("test")[0])]).score
    (size,) = json.loads(Path("study/report.json").read_text())["sizes"]
    rows = size["tests"]["test"]["systems"].values()
    assert [row["bleu"]["score"] for row in rows] == pytest.approx(list(scores.values()))

    # The model folder is needed only to decode, and nothing else runs again.
    (run / "export/model/model.json").unlink()
    started = len(trainings)
    assert command("experiment", "compare", "pairs.tsv", "study", *study)[0] == 0
    assert len(trainings) == started
