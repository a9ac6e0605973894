"""`annotate --metric loss`, against what fairseq-generate says of the same pairs."""

import shutil

import numpy as np
import pytest
import torch

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.training import loss_difficulty
from support import built_once
from training.in_process import in_process
from training.runs import binarise, random_pairs, train

TRAINING = "--difficulty none --criterion cross_entropy --batch-size 8 --max-update 5"
SIDECAR = "train.src-tgt.difficulty.loss.npy"


@pytest.fixture(scope="module")
def root():
    def build(root):
        data = binarise(root, random_pairs(100), "--joined-dictionary")
        train(data, root, TRAINING)
        train(data, root / "transeq", f"{TRAINING} --copy-gate", arch="transeq")
        return root

    return built_once("loss-difficulty", build)


@pytest.fixture
def data(root, tmp_path):
    return shutil.copytree(root / "bin", tmp_path / "bin")


def annotate(data, checkpoint):
    return main(["annotate", str(data), "--metric", "loss", "--checkpoint", str(checkpoint)])


@pytest.mark.parametrize("saved", [".", "transeq"])
def test_the_loss_is_the_negative_of_score_reference(root, data, saved, monkeypatch, capsys):
    monkeypatch.setattr(loss_difficulty, "_PAIRS_IN_MEMORY", 37)
    checkpoint = root / saved / "checkpoint_last.pt"
    assert annotate(data, checkpoint) == 0
    flags = ["--score-reference", "--gen-subset", "train", "--cpu", "--num-workers", 0]
    log = in_process("generate", data, "--path", checkpoint, *flags).stdout.splitlines()
    theirs = {int(x[2:].split()[0]): -float(x.split()[1]) for x in log if x.startswith("H-")}
    assert np.load(data / SIDECAR) == pytest.approx([theirs[i] for i in sorted(theirs)], abs=1e-3)

    assert main(["inspect", str(data), "--metric", "loss", "--examples", "1"]) == 0
    worst = capsys.readouterr().out.partition("mismatched:")[2]
    assert f"(line {max(theirs, key=theirs.get) + 1})" in worst


def test_sentences_beyond_the_models_limit_are_cut(root, data, tmp_path):
    state = torch.load(root / "checkpoint_last.pt", weights_only=False)
    model = state["cfg"]["model"]
    model.max_source_positions = model.max_target_positions = 4
    torch.save(state, tmp_path / "short.pt")
    assert annotate(data, root / "checkpoint_last.pt") == 0
    whole = np.load(data / SIDECAR)
    assert annotate(data, tmp_path / "short.pt") == 0
    assert not np.allclose(whole, np.load(data / SIDECAR))


def test_a_wrong_checkpoint_is_named_and_nothing_is_written(root, data, tmp_path, capsys):
    (tmp_path / "cut.pt").write_bytes((root / "checkpoint_last.pt").read_bytes()[:5000])
    (tmp_path / "text.pt").write_text("no checkpoint")
    for name in ("cut.pt", "text.pt", "absent.pt"):
        assert annotate(data, tmp_path / name) == 1
        assert name in capsys.readouterr().err
    for path in data.glob("dict.*"):
        path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    assert annotate(data, root / "checkpoint_last.pt") == 1
    assert "other dictionaries" in capsys.readouterr().err
    assert main(["annotate", str(data), "--metric", "loss"]) == 1
    assert main(["inspect", str(data), "--metric", "loss"]) == 1
    assert "--metric loss --checkpoint FILE" in capsys.readouterr().err


def test_a_users_own_scores_may_still_be_named_loss(data, tmp_path):
    count = len(np.load(data / SIDECAR.replace("loss", "length")))
    np.save(tmp_path / "mine.npy", np.arange(count))
    arguments = ["annotate", data, "--from-file", tmp_path / "mine.npy", "--name", "loss"]
    assert main(list(map(str, arguments))) == 0
    assert np.load(data / SIDECAR).tolist() == list(range(count))
