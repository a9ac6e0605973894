import json
import random
import re

import pytest
from pytest import approx
from sacrebleu import corpus_bleu

from evaluation.helpers import command, write
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
from support import fairseq


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("score"), random.Random(0)
    words = ["cats", "dogs", "birds", "horses", "mice", "foxes", "owls", "bats", "ants", "bees"]
    triples = sorted({tuple(rng.choices(words, k=3)) for _ in range(400)})
    rows = [f'Do {a} like {b} or {c}?\tWhy don\'t {a} like "{b}" & {c}?' for a, b, c in triples]
    pairs = write(root / "pairs.tsv", ["source\ttarget", *rows])
    options = ["--valid-size", "24", "--test-size", "15", "--bpe-size", "70", "--workers", "1"]
    options += ["--lowercase", "--quoting", "none"]
    assert main(["prepare", "pairs", str(pairs), str(root / "data"), *options]) == 0
    return PreparedFolder.open(root / "data")


def lines(path):
    return path.read_text().splitlines()


def tokens(folder, split):
    return [folder.pipeline.encode(line) for line in lines(folder.references(split)[0])]


def test_one_checkpoint_has_the_same_bleu_in_validation_and_by_score(folder, tmp_path, capsys):
    trained = fairseq(
        "train", folder.bin, "--task", "curriculum_translation", "--difficulty", "none", "--cpu",
        "--arch", "transformer", "--encoder-layers", 1, "--decoder-layers", 1,
        "--encoder-embed-dim", 32, "--decoder-embed-dim", 32, "--encoder-attention-heads", 2,
        "--decoder-attention-heads", 2, "--encoder-ffn-embed-dim", 32,
        "--decoder-ffn-embed-dim", 32, "--optimizer", "adam", "--lr", 0.01, "--batch-size", 16,
        "--max-update", 40, "--validate-interval", 99, "--no-epoch-checkpoints",
        "--save-interval", 99, "--num-workers", 0, "--save-dir", tmp_path, "--log-format", "json",
        "--eval-bleu", "--eval-bleu-remove-bpe", "--eval-bleu-detok", "moses",
        "--eval-bleu-args", '{"beam": 2, "max_len_b": 40}',
    )  # fmt: skip
    validated = float(re.findall(r'"valid_bleu": "([\d.]+)"', trained.stdout + trained.stderr)[-1])
    generated = fairseq(
        "generate", folder.bin, "--task", "curriculum_translation", "--gen-subset", "valid",
        "--path", tmp_path / "checkpoint_last.pt", "--beam", 2, "--nbest", 2, "--max-len-b", 40,
        "--cpu", "--num-workers", 0,
    )  # fmt: skip
    (tmp_path / "model.log").write_text(generated.stderr + generated.stdout)
    options = ["--prepared", folder.path, "--split", "valid", "--metrics", "bleu"]
    data = json.loads(command(capsys, tmp_path / "model.log", *options, "--format", "json")[1])
    assert 5 < validated < 95
    assert data["systems"]["model"]["bleu"]["score"] == approx(validated, abs=0.006)
    assert data["warnings"] == []


@pytest.mark.parametrize("form", ["log", "tokens", "cased text"])
def test_the_folders_pipeline_and_casing_are_undone(folder, form):
    encoded = tokens(folder, "test")
    assert "@@" in "".join(encoded)
    output = {
        "log": [f"H-{i}\t-0.1\t{line}" for i, line in enumerate(encoded)],
        "tokens": encoded,
        "cased text": [line.upper() for line in lines(folder.references("test")[0])],
    }[form]
    report = score({"s": output}, prepared=folder.path, metrics=["bleu"], tokenize="none")
    assert report.systems["s"]["bleu"].score == approx(100)
    assert "case:lc" in report.systems["s"]["bleu"].signature
    assert len(report.warnings) == (form == "tokens")


def test_an_entity_in_finished_text_does_not_have_it_decoded_again(folder):
    output = ["cats &amp; dogs ( or mice )", *lines(folder.references("test")[0])[1:]]
    report = score({"s": output}, prepared=folder.path, metrics=["bleu"], tokenize="none")
    assert report.systems["s"]["bleu"].statistics[0, 0, 0] == 7
    assert ["Moses entities" in warning for warning in report.warnings] == [True]


def test_a_logs_own_references_are_never_used(folder):
    records = [(f"T-{i}\ta <<unk>> b c", f"H-{i}\t-0.1\ta <unk> b c") for i in range(15)]
    log = [line for record in records for line in record]
    assert score({"s": log}, prepared=folder.path, metrics=["bleu"]).systems["s"]["bleu"].score == 0


def test_splits_are_pooled_and_rarity_comes_from_the_folder(folder, tmp_path, capsys):
    outputs = {"valid": lines(folder.source("valid")), "test": lines(folder.references("test")[0])}
    for split, output in outputs.items():
        write(tmp_path / f"{split}.txt", output)
    options = ["--prepared", folder.path, "--split", "valid", "--split", "test", "--thirds"]
    options += ["--metrics", "bleu", "--format", "json"]
    data = json.loads(command(capsys, f"s={tmp_path}/{{split}}.txt", *options)[1])
    references = [line for split in outputs for line in lines(folder.references(split)[0])]
    expected = corpus_bleu(outputs["valid"] + outputs["test"], [references]).score
    assert data["systems"]["s"]["bleu"]["score"] == approx(expected)
    assert [third["sentences"] for third in data["thirds"]["rarity"]] == [13, 13, 13]
    assert "put {split} in its path" in command(capsys, tmp_path / "test.txt", *options)[2]


def test_an_unknown_split_is_refused_with_those_that_exist(folder):
    with pytest.raises(UserError, match=r"no split dev.*valid"):
        score({"s": ["a"]}, prepared=folder.path, split="dev")
