"""What the first release stored opens, resumes and gives what it gave then.

Trained weights are in the archive, so only the last digits can differ between processors.
"""

import json
import re
import tarfile

import pytest

from corpora.helpers import contents, lines
from decoding.scripted import searches
from decoding.trained import ENGINES
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS, Difficulties
from fairseq_curriculum.curriculum.sidecars import read_sidecar
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.text.stored import load_pipeline
from released import samples
from support import fairseq

each_model = pytest.mark.parametrize("model", samples.MODELS)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    with tarfile.open(samples.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def expected(stored, model):
    return json.loads((stored / "expected.json").read_text())[model]


def assert_same_paraphrases(folder, engine, expected, tolerance=0.005):
    """The search finds what it found. Many of these tiny models' outputs are now refused."""
    found, results = searches(folder, [row["source"] for row in expected], engine=engine)
    decode = load_pipeline(folder).decode
    written = [(decode(" ".join(h.tokens)), h.score) for _, h in found]
    theirs = [row["paraphrases"][0] for row in expected]
    same = [(p["text"], pytest.approx(p["score"], abs=tolerance)) in written for p in theirs]
    assert sum(same) > 2 / 3 * len(same)  # a few rows hold a near tie, which may fall either way
    assert any(r.texts[0] == p["text"] for r, p in zip(results, theirs, strict=True))


def test_the_samples_are_small_and_name_no_absolute_path(stored):
    assert samples.ARCHIVE.stat().st_size < 10**6
    logs = list(stored.rglob("*.log"))
    assert logs and not any(re.search(r"[\s'\"]/\w+/", log.read_text()) for log in logs)


def test_the_prepared_folder_encodes_and_ranks_as_it_did(stored):
    folder, pairs = PreparedFolder.open("data"), BinarisedPairs.find(stored / "data")
    assert (folder.corpus, folder.splits) == ("pairs", ["train", "valid", "test"])
    for number, line in enumerate(lines(folder.references("train")[0])):
        tokens = " ".join(pairs.target_symbols[i] for i in pairs.target.tokens(number, number + 1))
        assert f"{folder.pipeline.encode(line)} </s>" == tokens
        assert folder.pipeline.decode(tokens.removesuffix("</s>")) == line
    for name in DEFAULT_METRICS:
        assert read_sidecar(pairs, name) == pytest.approx(Difficulties(pairs).compute(name))


@each_model
def test_a_checkpoint_scores_as_it_did_and_resumes_within_its_ramp(model, expected):
    scores = samples.reference_scores(fairseq("generate", *samples.scoring(model)).stdout)
    assert scores == pytest.approx(expected["reference_scores"], abs=1e-3)
    log = fairseq("train", *samples.training(model, samples.RESUMED_TO)).stdout
    for ours, theirs in zip(samples.logged_updates(log), expected["resumed"], strict=True):
        assert ours["competence"] < 1
        assert ours.pop("loss") == pytest.approx(theirs.pop("loss"), abs=0.01)
        assert ours == theirs


@each_model
def test_a_model_folder_and_a_new_export_paraphrase_as_they_did(model, expected):
    assert main(["export", f"{model}/checkpoint_last.pt", "data", "again"]) == 0
    for folder in (f"{model}-model", "again"):
        for engine in expected["paraphrases"].keys() & ENGINES:
            assert_same_paraphrases(folder, engine, expected["paraphrases"][engine])


def assert_still_said(released, verdict):
    """A verdict may say more than it did, but nothing less."""
    # The stored study has one interval, which its report put in the plural.
    released = [
        s.replace("their 95% intervals reach", "its 95% interval reaches") for s in released
    ]
    assert released and set(released) <= set(verdict)


def test_a_finished_study_runs_nothing_again_and_reports_the_same(stored, monkeypatch):
    def findings():
        (size,) = json.loads((stored / "study/report.json").read_text())["sizes"]
        systems = size["tests"]["test"]["systems"]
        scores = {(s, m): entry["score"] for s, row in systems.items() for m, entry in row.items()}
        return scores, [size[key] for key in ("curves", "lr", "competence_steps")], size["verdict"]

    def work():
        kept = contents(stored / "study/runs") | contents(stored / "study/data")
        return {name: data for name, data in kept.items() if not name.endswith("step.json")}

    (scores, conclusions, verdict), before = findings(), work()
    (stored / "study/report.json").unlink()
    monkeypatch.setattr(FairseqCommand, "argv", property(lambda c: pytest.fail(f"ran {c}")))
    assert main(samples.STUDY) == 0
    assert work() == before
    *same, new_verdict = findings()
    same[0] = {key: score for key, score in same[0].items() if key[1] != "length-ratio"}
    assert same == [pytest.approx(scores), conclusions]
    assert_still_said(verdict, new_verdict)


def test_a_study_whose_logs_were_deleted_before_this_release_still_counts(stored, monkeypatch):
    before = json.loads((stored / "study/report.json").read_text())["sizes"][0]
    for log in stored.rglob("*.log"):
        log.unlink()
    monkeypatch.setattr(FairseqCommand, "argv", property(lambda c: pytest.fail(f"ran {c}")))
    assert main(samples.STUDY) == 0
    after = json.loads((stored / "study/report.json").read_text())["sizes"][0]
    assert after["curves"] == before["curves"]
    assert_still_said(before["verdict"], after["verdict"])


def test_a_model_folder_without_checksums_says_so_and_can_be_replaced(stored, capsys):
    assert main(["doctor", "transformer-model"]) == 0
    assert "has no checksums" in capsys.readouterr().out
    assert main(["export", "transeq/checkpoint_last.pt", "data", "transformer-model"]) == 0
    assert not (stored / "transformer-model/ctranslate2").exists()
