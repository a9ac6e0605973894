"""Each shipped recipe at its smallest, through fairseq's real commands."""

import itertools
import json

import pytest
import torch

from corpora.gyafc_tree import build_gyafc_tree
from fairseq_curriculum.cli.main import main
from pretrained.tiny import PAIRS, save_model
from steps import fork_steps
from support import real_data

WIDTHS = "--encoder-layers 1 --encoder-embed-dim 12 --encoder-ffn-embed-dim 12"
TINY_TRANSFORMER = f"{WIDTHS} --decoder-layers 1 --decoder-embed-dim 12 --decoder-ffn-embed-dim 12"
SHORT = ["--seeds", "1", "--generate-flags=--max-len-a 0 --max-len-b 4 --num-workers 0"]
VALIDATE_TWICE = ["--max-update", "4", "--set", "train.validate-interval-updates=2"]
QUICK_BLEU = ["--set", "train.eval-bleu-args={beam = 1, max_len_b = 4}"]


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Runs each step to its end in a process that has already imported fairseq."""

    def run(recipe, input, *options):
        out = tmp_path / "out"
        assert main(["experiment", recipe, *map(str, [input, out, *SHORT, *options])]) == 0
        (size,) = json.loads((out / "report.json").read_text())["sizes"]
        return size, (out / "report.md").read_text()

    fork_steps(monkeypatch)
    return run


@pytest.fixture
def vectors(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("".join(f"{w}{f' 0.{i + 1}' * 12}\n" for i, w in enumerate(["a", "the", "is"])))
    return path


def test_gyafc_runs_on_a_made_up_tree_without_the_papers_figures(study, tmp_path):
    size, markdown = study(
        "gyafc", build_gyafc_tree(tmp_path), "--arms", "edit-distance", *VALIDATE_TWICE,
        *QUICK_BLEU, f"--train-flags={TINY_TRANSFORMER} --num-workers 0",
    )  # fmt: skip
    assert list(size["tests"]) == ["test-em", "test-fr", "test-em + test-fr"]
    assert size["tests"]["test-em"]["systems"]["copy"]["tokenised-bleu"]["score"] > 0
    assert size["competence_steps"] in (2, 4)
    assert "CL-ED" in markdown
    assert "69.81" not in markdown


def test_quora_scores_an_arm_with_its_own_bpe_on_the_same_split(study, tmp_path, vectors):
    with real_data("quora/pairs-85k.tsv").open() as stream:
        (tmp_path / "pairs.tsv").write_text("".join(itertools.islice(stream, 140)))
    size, _ = study(
        "quora", tmp_path / "pairs.tsv", "--option", "tokenised-pairs", "--sizes", "100",
        "--prepare-flags=--valid-size 10 --test-size 12", "--vectors", vectors,
        "--arms", "transeq-curriculum,transeq-copy",
        "--max-epoch", 2, f"--train-flags={WIDTHS} --num-workers 0",
        "--set", "decodings={beam6 = {beam = 6}}", "--set", 'score.metrics=["bleu", "gms"]',
    )  # fmt: skip
    assert len(size["seeds"]) == 3
    assert {curve["metric"] for curve in size["curves"]} == {"loss"}
    assert "transeq-copy" not in size["reached_baseline"]
    assert size["tests"]["test"]["sentences"] == 12
    assert len(list(tmp_path.glob("out/data/*/prepared/bpe.codes"))) == 1


def test_mscoco_stands_beside_the_papers_table(study, vectors):
    size, markdown = study(
        "mscoco", real_data("mscoco/captions_train2017-80-images.json"), "--vectors", vectors,
        "--arms", "transeq", "--max-epoch", 1, f"--train-flags={WIDTHS} --num-workers 0",
        "--set", 'score.metrics=["bleu", "eacs"]',
    )  # fmt: skip
    assert list(size["seeds"]) == ["transeq/greedy", "transeq/beam10"]
    assert all(figure in markdown for figure in ("43.40", "44.50", "overlap"))


def test_compare_runs_from_a_prepared_folder_that_an_arm_prepares_anew(study, prepared, tmp_path):
    size, _ = study(
        "compare", prepared, "--arms", "hard-first", "--set", "tune.lr=[0.001, 0.01]",
        "--set", "+arms.hard-first.prepare.words=true", *VALIDATE_TWICE, *QUICK_BLEU,
        f"--train-flags={TINY_TRANSFORMER}", "--set", 'score.metrics=["bleu"]',
    )  # fmt: skip
    assert size["lr"] == float(max(size["lr_trials"], key=size["lr_trials"].get))
    assert list(size["seeds"]) == ["baseline/beam5", "hard-first/beam5"]
    assert [point["update"] for point in size["curves"][1]["points"]] == [2, 4]
    records = [json.loads(path.read_text()) for path in tmp_path.glob("out/runs/*/step.json")]
    assert [record["mixed_precision"] for record in records] == [["off"]] * 3  # too narrow for auto


def test_compare_fine_tunes_a_pretrained_model_and_keeps_only_its_weights(study, tmp_path):
    corpus = tmp_path / "pairs.tsv"
    corpus.write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS))
    size, _ = study(
        "compare", corpus, "--pretrained-model", save_model("t5", tmp_path / "base"),
        "--arms", "baseline", "--set", "tune.lr=[0.01]", *VALIDATE_TWICE, *QUICK_BLEU,
        "--set", "score.metrics=['bleu']", "--prepare-flags=--valid-size 4 --test-size 4",
    )  # fmt: skip
    (checkpoint,) = (tmp_path / "out").rglob("*.pt")
    state = torch.load(checkpoint, weights_only=False)
    assert "network.shared.weight" in state["model"] and "last_optimizer_state" not in state
    assert "baseline" in json.dumps(size)
