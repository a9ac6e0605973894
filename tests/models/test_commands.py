"""The models through fairseq's own commands."""

import pytest
import torch

from benchmarks.source_use import source_use
from models.helper import accuracy, generate, train, training_flags, weights
from support import built_once
from training.in_process import in_process
from training.runs import two_ranks

SMALL_GYAFC = "transformer_gyafc --decoder-layers 1 --decoder-embed-dim 48 "
SMALL_GYAFC += "--decoder-ffn-embed-dim 64 --attention-dropout 0 --activation-dropout 0"


@pytest.fixture(scope="module")
def trained(reversal):
    def build(folder):
        train(reversal, folder, "transeq --task curriculum_translation --difficulty none", 150)
        return folder

    return built_once("reversing-transeq", build)


def test_transeq_masters_reversal_and_scores_its_references_alike(reversal, trained):
    found = generate(reversal, trained, "--beam", 6)
    assert accuracy(found) >= 0.9
    for number, row in generate(reversal, trained, "--score-reference").items():
        if row["H"][1] == found[number]["H"][1]:
            assert float(row["H"][0]) == pytest.approx(float(found[number]["H"][0]), abs=1e-4)


def test_sampling_mostly_finds_the_answer(reversal, trained):
    flags = ["--sampling", "--beam", 1, "--temperature", 0.3]
    assert accuracy(generate(reversal, trained, *flags)) >= 0.9


def test_shuffled_sources_raise_the_loss(reversal, trained):
    losses = source_use(reversal, trained / "checkpoint_last.pt")
    assert losses["true"] < 0.2
    assert losses["shuffled"] > 2.25  # three guesses among eight letters, in four tokens


@pytest.mark.parametrize(
    "flags",
    ["transeq_trans", "transeq_seq", "transeq --copy-gate", SMALL_GYAFC],
)
def test_each_model_masters_reversal(reversal, tmp_path, flags):
    train(reversal, tmp_path, flags, 250 if flags == "transeq_seq" else 150)
    assert accuracy(generate(reversal, tmp_path, "--beam", 1)) >= 0.9


# bf16 trains a float32 copy of the weights, which must be taken after the vectors are read.
@pytest.mark.parametrize("flags", ["--freeze-word-vectors", "--bf16"])
def test_a_checkpoint_resumes_and_decodes_without_its_vectors(reversal, tmp_path, flags):
    vectors = tmp_path / "it's a, b.txt"
    vectors.write_text(f"a{' 0.25' * 48}\n")
    row = 4 + (reversal / "dict.src.txt").read_text().split()[::2].index("a")
    for updates in [2, 4]:
        arguments = training_flags(reversal, tmp_path, f"transeq {flags}", updates)
        log = in_process("train", *arguments, "--word-vectors", vectors).stdout
        assert ("covers 1 of 8 source words" in log) == (updates == 2)
        vectors.unlink(missing_ok=True)
    moved = (weights(tmp_path)["encoder.embed_tokens.weight"][row] - 0.25).abs().max()
    assert moved == 0 if "freeze" in flags else 0 < moved < 0.03
    generate(reversal, tmp_path, "--max-len-b", 3)


def test_a_missing_vector_file_ends_training_with_one_message(reversal, tmp_path):
    result = train(reversal, tmp_path, "transeq --word-vectors absent.txt", 1, check=False)
    assert result.returncode == 1
    assert "cannot read the word vectors in absent.txt" in result.stderr
    assert "Traceback" not in result.stderr


def test_two_ranks_train_with_no_unused_parameter(reversal, tmp_path):
    flags = training_flags(reversal, tmp_path, "transeq --copy-gate", 3)
    two_ranks(*flags, "--cpu", env={}, check=True)
    checkpoint = torch.load(tmp_path / "checkpoint_last.pt")
    assert checkpoint["cfg"]["distributed_training"]["distributed_world_size"] == 2
    assert checkpoint["optimizer_history"][-1]["num_updates"] == 3
