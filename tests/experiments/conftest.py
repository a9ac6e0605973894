import shutil

import pytest

from experiments.harness import Lab, stand_in_argv
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.experiments.run import dry_run
from fairseq_curriculum.stages.prepare import prepare
from support import built_once

MARKUP = "<script>alert(1)</script> | *x* &amp;"


def _prepare(folder):
    pairs = "".join(f"{a} {MARKUP}\t{b}\n" for a, b in synthetic_pairs(200, seed=3))
    (folder / "pairs.tsv").write_text(pairs)
    flags = {"split": "random", "valid-size": 10, "test-size": 60, "tokenizer": "space"}
    return prepare("pairs", folder / "pairs.tsv", folder / "data", PrepareOptions.of(flags)).path


@pytest.fixture
def prepared():
    return built_once("study-data", _prepare)


@pytest.fixture
def lab(prepared, tmp_path, monkeypatch, capsys):
    shutil.copytree(prepared, tmp_path / "prepared")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(FairseqCommand, "argv", stand_in_argv)
    monkeypatch.setattr(dry_run, "check_flags", lambda steps: None)  # the stand-ins have their own
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)  # a second each
    monkeypatch.setenv("STAND_IN_CALLS", str(tmp_path / "calls.jsonl"))
    return Lab(tmp_path, capsys)
