"""Nothing that took training is lost, whatever happens to a study's small files."""

import json

import numpy as np
import pytest

from corpora.helpers import contents
from experiments.harness import SMALL
from fairseq_curriculum.cli.main import main

TUNED = [*SMALL, "--set", "tune.lr=[0.002, 0.004]"]
DECODE = ["--until", "decode"]


def work(lab):
    return {
        n: data
        for n, data in contents(lab.out / "runs").items()
        if n.endswith((".pt", "output.txt"))
    }


def findings(lab):
    (size,) = lab.report["sizes"]
    return [size[key] for key in ("verdict", "curves", "lr_trials", "competence_steps")]


def logs(folder):
    return [*folder.rglob("*.log"), *folder.rglob("events.jsonl")]


@pytest.mark.parametrize("lose", [lambda log: log.unlink(), lambda log: log.write_text("")])
def test_a_study_without_its_logs_and_events_is_as_finished_as_before(lab, lose):
    lab(*TUNED)
    before = work(lab), findings(lab)
    for log in logs(lab.out):
        lose(log)
    lab(*TUNED)
    assert lab.calls() == []
    assert (work(lab), findings(lab)) == before


def test_a_released_study_with_neither_logs_nor_report_says_what_to_give(lab, caplog):
    lab(*TUNED, *DECODE)
    for path in lab.out.rglob("step.json"):
        record = json.loads(path.read_text()) | {"version": 1}
        path.write_text(json.dumps({key: value for key, value in record.items() if key != "curve"}))
    for log in logs(lab.out):
        log.unlink()
    before = work(lab)
    assert "--competence-steps T" in lab(*TUNED, status=1)
    assert "are lost with its events.jsonl and train.log" in caplog.text
    assert "no measurable" in lab(*TUNED, "--train-flags=--lr 0.002", "--competence-steps", 1800)
    assert (lab.calls(), work(lab)) == ([], before)


@pytest.mark.parametrize("content", ["", "[]", '{"format": "fairseq-curriculum experiment step"}'])
def test_a_damaged_record_is_named_and_written_anew(lab, caplog, content):
    lab(*SMALL)
    before, records = (work(lab), findings(lab)), list(lab.out.rglob("step.json"))
    for record in records:
        record.write_text(content)
    lab(*SMALL)
    assert all(f"{record.relative_to(lab.folder)} is damaged" in caplog.text for record in records)
    assert (lab.calls(), (work(lab), findings(lab))) == ([], before)


@pytest.mark.parametrize("damaged", [False, True])
def test_a_changed_sidecar_gets_another_folder_and_the_first_counts_again_once_it_is_back(
    lab, damaged
):
    def annotate(seed):
        np.save("mine.npy", np.random.default_rng(seed).random(130))
        assert main(["annotate", "prepared", "--from-file", "mine.npy", "--name", "mine"]) == 0

    options = [*SMALL, "--set", "arms.edit-distance.train.difficulty=mine", *DECODE]
    annotate(1)
    lab(*options)
    first = work(lab)
    for record in lab.out.glob("runs/*/step.json") if damaged else ():
        record.write_text("")
    annotate(2)
    lab(*options)
    assert [call["--difficulty"] for call in lab.calls("train")] == ["mine", "mine"]
    assert first.items() < work(lab).items()
    for seed in (1, 2):
        annotate(seed)
        lab(*options)
        assert lab.calls() == []


def test_training_again_for_a_lost_best_checkpoint_keeps_the_last_one(lab):
    lab(*SMALL, "--until", "train")
    (run,) = lab.out.glob("runs/baseline-seed2-*")
    (run / "checkpoint_best.pt").unlink()
    (run / "checkpoint_last.pt").write_text("the only copy")
    lab(*SMALL, *DECODE)
    assert len(lab.calls("train")) == 1
    assert (run.with_name(f"{run.name}.old1") / "checkpoint_last.pt").read_text() == "the only copy"


def test_checkpoints_that_the_user_asks_to_keep_stay(lab):
    lab(*SMALL, "--train-flags=--keep-interval-updates 3", "--until", "train")
    assert {call["--keep-interval-updates"] for call in lab.calls()} == {"3"}
    assert len(list(lab.out.rglob("checkpoint_1_5.pt"))) == 4


def test_a_diverged_rate_stays_so_without_its_log(lab):
    options = [*SMALL, "--set", "tune.lr=[0.004, 9]", *DECODE]
    lab(*options)
    for log in lab.out.rglob("*.log"):
        log.unlink()
    lab(*options)
    assert lab.calls() == []


@pytest.mark.parametrize("lost", [["checkpoint_last.pt", "*.jsonl"], ["*.pt", "*.jsonl"]])
def test_a_decoded_run_is_finished_without_its_record(lab, lost):
    lab(*SMALL, *DECODE)
    (run,) = lab.out.glob("runs/baseline-seed2-*")
    for path in [path for pattern in lost for path in run.glob(pattern)]:
        path.unlink()
    (run / "step.json").write_text("")
    before = work(lab)
    assert {line[0] for line in lab(*SMALL, "--dry-run").splitlines()} == {"#"}
    lab(*SMALL)
    assert (lab.calls(), work(lab)) == ([], before)


def test_the_last_event_counts_in_a_copy_without_checkpoints_or_records(lab):
    lab(*TUNED, *DECODE)  # the rate that lost has no outputs
    for path in [*lab.out.rglob("*.pt"), *lab.out.rglob("step.json")]:
        path.unlink()
    lab(*TUNED, *DECODE)
    assert lab.calls() == []


def test_a_run_that_cannot_be_resumed_is_set_aside_with_its_best_checkpoint(lab):
    lab(*SMALL, "--until", "train")
    (run,) = lab.out.glob("runs/baseline-seed2-*")
    (run / "checkpoint_best.pt").write_text("the only copy")
    for name in ("checkpoint_last.pt", "events.jsonl", "step.json"):
        (run / name).unlink()
    script = lab(*SMALL, "--until", "train", "--dry-run")
    assert "move its folder away" in script
    assert {line[0] for line in script.splitlines()} == {"#"}
    lab(*SMALL, *DECODE)
    assert len(lab.calls("train")) == 1
    assert (run.with_name(f"{run.name}.old1") / "checkpoint_best.pt").read_text() == "the only copy"


def test_a_damaged_record_that_alone_named_its_data_says_so(lab, caplog):
    lab(*SMALL, "--until", "train")
    (run,) = lab.out.glob("runs/baseline-seed2-*")
    next(run.glob("data-*")).unlink()
    (run / "step.json").write_text("")
    lab(*SMALL, "--until", "train")
    assert "if you have changed a sidecar since" in caplog.text


@pytest.mark.parametrize("kept", [0, 100])
def test_an_output_that_is_cut_short_is_decoded_again(lab, kept):
    lab(*SMALL, *DECODE)
    output = next(lab.out.rglob("output.txt"))
    whole = output.read_bytes()
    output.write_bytes(whole[:kept])
    lab(*SMALL, *DECODE)
    assert (len(lab.calls()), output.read_bytes()) == (1, whole)


@pytest.mark.parametrize("content", ["", '{"for', None])
def test_a_damaged_or_deleted_marker_is_written_anew(lab, content):
    lab(*SMALL, *DECODE)
    marker = lab.out / "experiment.json"
    (lab.out / "report.html").touch()
    marker.unlink()
    if content is not None:
        marker.write_text(content)
    lab(*SMALL, *DECODE)
    assert (lab.calls(), json.loads(marker.read_text())["version"]) == ([], 1)


def test_another_programs_experiment_json_is_left_alone(lab):
    lab.out.mkdir()
    (lab.out / "experiment.json").write_text('{"mine": 1}')
    assert "holds experiment.json, which is not ours" in lab(*SMALL, status=1)
    assert (lab.out / "experiment.json").read_text() == '{"mine": 1}'
