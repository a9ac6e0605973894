"""Each shipped recipe at its smallest, through fairseq's real commands."""

import itertools
import json
import re
from pathlib import Path

import pytest
import sacrebleu
import torch

from corpora.gyafc_tree import build_gyafc_tree
from corpora.helpers import lines
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.corpora.prepared import PreparedFolder
from pretrained.tiny import PAIRS, save_model
from steps import steps_in_process
from support import real_data

WIDTHS = "--encoder-layers 1 --encoder-embed-dim 12 --encoder-ffn-embed-dim 12"
TINY_TRANSFORMER = f"{WIDTHS} --decoder-layers 1 --decoder-embed-dim 12 --decoder-ffn-embed-dim 12"
SHORT = ["--seeds", "1", "--generate-flags=--max-len-a 0 --max-len-b 4 --num-workers 0"]
VALIDATE_TWICE = ["--max-update", "4", "--set", "train.validate-interval-updates=2"]
QUICK_BLEU = ["--set", "train.eval-bleu-args={beam = 1, max_len_b = 4}"]


def assert_scores_are_sacrebleus(size, out, input):
    """Each system's, from the outputs of its own run, against whole references."""
    data = PreparedFolder.open(next(out.glob("data/*/prepared"), input))
    split = data.test_splits[0]
    references = [[line or None for line in lines(path)] for path in data.references(split)]
    for name, row in size["tests"][split]["systems"].items():
        arm, _, decoding = name.partition("/")
        found = out.glob(f"runs/*{arm}-seed1-*/{split}-{decoding}-*/output.txt")
        outputs = lines(next(found) if decoding else data.source(split))
        tokenize = re.search(r"tok:(\w+)", row["bleu"]["signature"])[1]
        expected = sacrebleu.corpus_bleu(outputs, references, tokenize=tokenize)
        assert row["bleu"]["score"] == pytest.approx(expected.score)


def trained(folder, arm):
    """The settings that fairseq stored, and the text pipeline of the data that it read."""
    (checkpoint,) = folder.glob(f"out/runs/*{arm}-seed1-*/checkpoint_best.pt")
    cfg = torch.load(checkpoint, weights_only=False)["cfg"]
    return cfg, PreparedFolder.around(Path(cfg["task"]["data"])).pipeline


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Runs each step to its end in a process that has already imported fairseq."""

    def run(recipe, input, *options):
        out = tmp_path / "out"
        assert main(["experiment", recipe, *map(str, [input, out, *SHORT, *options])]) == 0
        (size,) = json.loads((out / "report.json").read_text())["sizes"]
        assert_scores_are_sacrebleus(size, out, input)
        return size, (out / "report.md").read_text()

    steps_in_process(monkeypatch)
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
    cfg, pipeline = trained(tmp_path, "edit-distance")
    assert (cfg["optimization"]["lr"], cfg["dataset"]["max_tokens"]) == ([0.0002], 4096)
    assert (cfg["task"]["difficulty"], pipeline.tokenizer) == ("edit-distance", "moses")
    baseline = size["curves"][0]["points"]
    near = 0.95 * max(point["value"] for point in baseline)
    assert cfg["task"]["competence_steps"] == next(
        p["update"] for p in baseline if p["value"] >= near
    )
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
    assert [trained(tmp_path, arm)[1].makes_pieces for arm in ("transeq", "copy")] == [False, True]
    assert size["tests"]["test"]["sentences"] == 12
    assert len(list(tmp_path.glob("out/data/*/prepared/bpe.codes"))) == 1


def test_mscoco_stands_beside_the_papers_table(study, vectors, tmp_path):
    size, markdown = study(
        "mscoco", real_data("mscoco/captions_train2017-80-images.json"), "--vectors", vectors,
        "--arms", "transeq", "--max-epoch", 1, f"--train-flags={WIDTHS} --num-workers 0",
        "--set", 'score.metrics=["bleu", "eacs"]',
    )  # fmt: skip
    assert list(size["seeds"]) == ["transeq/greedy", "transeq/beam10"]
    assert all(figure in markdown for figure in ("43.40", "44.50", "overlap"))
    cfg, pipeline = trained(tmp_path, "transeq")
    assert (pipeline.tokenizer, pipeline.makes_pieces, pipeline.max_source_words) == (
        "moses",
        False,
        15,
    )
    assert cfg["optimization"]["lr"] == [0.0005]


def test_compare_runs_from_a_prepared_folder_that_an_arm_prepares_anew(study, prepared, tmp_path):
    size, _ = study(
        "compare", prepared, "--arms", "hard-first", "--set", "tune.lr=[0.001, 0.01]",
        "--set", "+arms.hard-first.prepare.words=true", *VALIDATE_TWICE,
        "--train-flags=--encoder-embed-dim 12", "--set", 'score.metrics=["bleu"]',
    )  # fmt: skip
    best = max if size["curves"][0]["metric"] == "bleu" else min
    assert size["lr"] == float(best(size["lr_trials"], key=size["lr_trials"].get))
    assert list(size["seeds"]) == ["baseline/tuned", "hard-first/tuned"]
    assert [point["update"] for point in size["curves"][1]["points"]] == [2, 4]
    cfg, pipeline = trained(tmp_path, "hard-first")
    assert (cfg["optimization"]["lr"], pipeline.makes_pieces) == ([size["lr"]], False)
    records = [json.loads(path.read_text()) for path in tmp_path.glob("out/runs/*/step.json")]
    assert [record["mixed_precision"] for record in records] == [["off"]] * 4  # too narrow for auto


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
    assert size["seeds"] == {"baseline/tuned": [1]}
