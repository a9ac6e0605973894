import shutil

import pytest

from experiments.harness import Lab, stand_in_argv
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.corpora.preparation import prepare
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.pairs import read_pairs
from fairseq_curriculum.corpora.settings import TextSettings
from fairseq_curriculum.corpora.splits import SplitPlan
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.experiments.run import dry_run
from support import fairseq

MARKUP = "<script>alert(1)</script> | *x* &amp;"


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    pairs = "".join(f"{a} {MARKUP}\t{b}\n" for a, b in synthetic_pairs(200, seed=3))
    (folder / "pairs.tsv").write_text(pairs)
    plan = SplitPlan(method="random", valid=10, test=60)
    return prepare(
        lambda: read_pairs([folder / "pairs.tsv"], layout=Layout(), plan=plan),
        folder / "prepared",
        TextSettings(tokenizer="space"),
        workers=1,
        preprocess=lambda command, cwd: fairseq(command.tool, *command.words, cwd=cwd),
    ).path


@pytest.fixture
def lab(prepared, tmp_path, monkeypatch, capsys):
    shutil.copytree(prepared, tmp_path / "prepared")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(FairseqCommand, "argv", stand_in_argv)
    monkeypatch.setattr(dry_run, "check_flags", lambda steps: None)  # the stand-ins have their own
    monkeypatch.setenv("STAND_IN_CALLS", str(tmp_path / "calls.jsonl"))
    return Lab(tmp_path, capsys)
