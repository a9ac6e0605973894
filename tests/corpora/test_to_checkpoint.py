"""From the scripts, through the real fairseq commands, to a checkpoint."""

import os
import re
import subprocess

import pytest

from corpora.gyafc_tree import build_gyafc_tree, zip_gyafc_tree
from corpora.helpers import contents, lines, prepare_text, save, table
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.demo.corpus import synthetic_pairs
from support import BIN, REPOSITORY, fairseq, run

SCRIPTS = REPOSITORY / "scripts"


def script(corpus, *arguments, cwd):
    """Through a symlink in another folder."""
    link = cwd / f"run-{corpus}"
    link.symlink_to(SCRIPTS / f"prepare_{corpus}.sh")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    argv = [link, *map(str, arguments)]
    result = subprocess.run(argv, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def forked(command, folder):
    fairseq(command.tool, *command.words, cwd=folder)


@pytest.mark.slow
def test_gyafc_goes_from_the_script_to_generated_text(tmp_path):
    root = build_gyafc_tree(tmp_path)
    result = script("gyafc", zip_gyafc_tree(root).name, "my data, v2", cwd=tmp_path)
    assert re.search(r"test-fr +6 +24 +4", result.stdout)
    assert "\n$ fairseq-preprocess --task curriculum_translation " in result.stderr
    folder = PreparedFolder.open(tmp_path / "my data, v2")
    assert (folder.styles, folder.test_splits) == (["formal", "informal"], ["test-em", "test-fr"])
    assert lines(folder.source("test-fr")) == lines(root / "Family_Relationships/test/informal")

    again = prepare_text("gyafc", root, tmp_path / "again", preprocess=forked)
    assert contents(again.path) == contents(folder.path)

    fairseq(
        "train", folder.bin, "--task", "curriculum_translation", "--arch", "transformer_small",
        "--competence-steps", 5, "--max-update", 3, "--optimizer", "adam", "--lr", 1e-3,
        "--max-tokens", 300, "--save-dir", tmp_path, "--cpu", "--num-workers", 0,
    )  # fmt: skip
    checkpoint = tmp_path / "checkpoint_best.pt"
    options = ("--gen-subset", "test-fr", "--beam", 1, "--max-len-b", 3, "--cpu")
    log = fairseq("generate", folder.bin, "--path", checkpoint, *options).stdout
    assert {int(i): text for i, text in re.findall(r"(?m)^S-(\d+)\t(.*)", log)} == {
        i: folder.pipeline.encode(f"<2formal> {line}")
        for i, line in enumerate(lines(folder.source("test-fr")))
    }


def test_a_rerun_keeps_added_sidecars_and_names_the_stale_ones(tmp_path, caplog):
    pairs = save(tmp_path / "pairs.csv", table(synthetic_pairs(60)))

    def prepared(*options):
        return prepare_text("pairs", pairs, tmp_path / "out", *sizes, *options, preprocess=forked)

    sizes = ("--valid-size", 6, "--test-size", 6)
    folder, scores = prepared(), save(tmp_path / "scores", "0.5\n" * 48)
    assert main(["annotate", str(folder.bin), "--from-file", str(scores), "--name", "mine"]) == 0
    before = contents(folder.path)
    assert contents(prepared().path) == before
    assert "stale" not in caplog.text

    name = "bin/train.src-tgt.difficulty.mine.npy"
    assert contents(prepared("--seed", 2).path)[name] == before[name]
    assert re.search(r"mine\.npy is stale.* annotate .*--name mine", caplog.text)


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["quora", "mscoco"])
def test_a_script_passes_on_its_options(tmp_path, corpus):
    assert f"prepare {corpus}" in script(corpus, "--help", cwd=tmp_path).stdout


def test_the_scripts_pass_shellcheck():
    scripts = sorted(SCRIPTS.glob("prepare_*.sh"))
    assert len(scripts) == 3
    run("shellcheck", *scripts)
