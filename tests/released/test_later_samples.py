"""What release 0.1.0 stored at commit e5c034c opens whole, and its finished work is not redone.

The answers to match are fairseq's. Those stored for CTranslate2 came from products in 8 bits, which
differ between processors by enough to derail so tiny a model.
"""

import json
import tarfile
from functools import partial
from pathlib import Path

import pytest
from sacrebleu import corpus_bleu

from corpora.helpers import contents, lines
from decoding.trained import ENGINES, command
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.corpora import preparation
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.formats.binarised import BinarisedPairs
from released.later_samples import ARCHIVE, COMMANDS
from released.test_samples import assert_same_paraphrases

each_model = pytest.mark.parametrize("name", ["model", "t5"])


@pytest.fixture(autouse=True)
def expected(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


@pytest.fixture(autouse=True)
def products_in_float32(monkeypatch):
    if "ctranslate2" in ENGINES:
        from ctranslate2 import Translator

        monkeypatch.setattr("ctranslate2.Translator", partial(Translator, compute_type="float32"))


@pytest.fixture
def nothing_runs(monkeypatch):
    monkeypatch.setattr(FairseqCommand, "argv", property(lambda c: pytest.fail(f"ran {c}")))
    monkeypatch.setattr(preparation, "run_preprocess", lambda *_: pytest.fail("prepared again"))


def row(printed, system):
    return next(line.split() for line in printed.splitlines() if line.startswith(f"{system}  "))


def test_the_sentencepiece_folder_encodes_as_it_did():
    folder, pairs = PreparedFolder.open("data"), BinarisedPairs.find(Path("data"))
    targets = lines(folder.references("train")[0])
    assert (folder.pipeline.tokenizer, len(targets)) == ("sentencepiece", 108)
    for number, line in enumerate(targets):
        tokens = " ".join(pairs.target_symbols[i] for i in pairs.target.tokens(number, number + 1))
        assert f"{folder.pipeline.encode(line)} </s>" == tokens


@each_model
def test_a_model_folder_and_a_new_export_of_its_run_paraphrase_as_they_did(name, expected):
    assert ModelFolder.open(name).verify() >= 5
    (checkpoint,) = Path(f"{name}.work").glob("runs/*/checkpoint_best.pt")
    (prepared,) = Path(f"{name}.work").glob("data/*/prepared")
    assert command("export", checkpoint, prepared, "again")[0] == 0
    answers = expected[name]["paraphrases"]
    assert_same_paraphrases("again", "fairseq", answers["fairseq"])
    assert_same_paraphrases(name, "fairseq", answers["fairseq"])
    if "ctranslate2" in answers.keys() & ENGINES:  # it shares out what suppressed tokens would get
        assert_same_paraphrases(name, "ctranslate2", answers["fairseq"], tolerance=0.05)


@each_model
@pytest.mark.usefixtures("nothing_runs")
def test_a_finished_work_folder_is_neither_prepared_nor_trained_nor_exported_again(name, expected):
    def kept():
        work = contents(Path(f"{name}.work"))
        return contents(Path(name)), {file: work[file] for file in work if file.endswith(".pt")}

    before = kept()
    status, printed = command(*COMMANDS[name])
    assert (status, kept()) == (0, before)
    assert row(printed, "copy") == row(expected[name]["printed"], "copy")
    outputs = [one["paraphrases"][0]["text"] for one in expected[name]["paraphrases"]["fairseq"]]
    references = lines(next(Path(f"{name}.work").glob("data/*/prepared/text/test.ref0")))
    then, now = corpus_bleu(outputs, [references]).score, float(row(printed, "model")[1])
    assert now == pytest.approx(then, abs=8)  # a near tie in one of a few sentences may flip


@pytest.mark.usefixtures("nothing_runs")
def test_the_options_that_restore_the_earlier_defaults_find_the_same_run():
    assert command(*COMMANDS["model"], "--split", "connected", "--skip-bad-rows")[0] == 0


@pytest.mark.usefixtures("nothing_runs")
def test_a_finished_study_runs_nothing_again_and_reports_the_same():
    def findings():
        (size,) = json.loads(Path("study/report.json").read_text())["sizes"]
        runs = {name: row["bleu"]["runs"] for name, row in size["tests"]["test"]["systems"].items()}
        return runs, [size[key] for key in ("curves", "lr_trials", "competence_steps", "splits")]

    (runs, facts), folders = findings(), sorted(Path("study").glob("[dr]*/*"))
    Path("study/experiment.json").unlink()
    for _ in range(2):  # the first call writes it anew
        Path("study/report.json").unlink()
        assert command(*COMMANDS["study"])[0] == 0
        assert findings() == ({name: pytest.approx(row) for name, row in runs.items()}, facts)
    assert sorted(Path("study").glob("[dr]*/*")) == folders
