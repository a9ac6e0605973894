import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from experiments import harness
from experiments.harness import PLAIN, SMALL, STAND_IN
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.formats.events import append_event
from fairseq_curriculum.stages import machine, processes, progress
from fairseq_curriculum.stages.training_run import TrainingRun

DECODE = ["--until", "decode"]


def test_the_best_rate_and_its_t_reach_every_arm_and_no_seed_of_the_study_chose_the_rate(lab):
    lab("--seeds", "1,2", "--max-update", 500, "--jobs", 4, *DECODE)
    trained = lab.calls("train")
    assert sorted(call["--lr"] for call in trained[:4]) == ["0.001", "0.002", "0.004", "0.008"]
    assert len(trained) == 4 + 6 * 2
    assert [call["--seed"] == "0" for call in trained] == [True] * 4 + [False] * 12
    assert {call["--lr"] for call in trained[4:]} == {"0.002"}
    # 39 at update 300 is the first score of at least 0.95 * 40.
    assert {(c["--difficulty"] == "none", c.get("--competence-steps")) for c in trained} == {
        (True, None),
        (False, "300"),
    }
    assert {(c["--max-update"], c["--warmup-updates"]) for c in trained} == {("500", "50")}
    assert len(lab.calls("generate")) == 12
    assert {p.name for p in lab.out.rglob("*.pt")} == {"checkpoint_best.pt", "checkpoint_last.pt"}
    assert not (lab.out / "report.html").exists()


def test_jobs_share_the_gpus_and_the_cores_and_a_given_t_lets_all_start_at_once(lab, monkeypatch):
    monkeypatch.setattr(machine, "_gpus", lambda: {"4": "Card", "7": "Card"})
    monkeypatch.setattr(machine, "usable_cores", lambda: 16)
    started, start = [], processes.start
    hold = lab.folder / "hold"
    hold.touch()

    def release_at_the_fourth(step, environment, lock):
        started.append(environment)
        if len(started) == 4:
            hold.unlink()
        return start(step, environment, lock)

    monkeypatch.setattr(processes, "start", release_at_the_fourth)
    lab(*SMALL, "--jobs", 4, "--competence-steps", 7, f"--train-flags=--hold {hold}", *DECODE)
    assert [e["CUDA_VISIBLE_DEVICES"] for e in started[:4]] == ["4", "7", "4", "7"]
    assert {event["threads"] for event in lab.events} == {"4"}


def test_omp_num_threads_is_obeyed_and_a_run_takes_one_rank(lab, monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: 16)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    lab(*SMALL, "--jobs", 1, *DECODE)
    assert {event["threads"] for event in lab.events} == {"1"}
    assert {call["--distributed-world-size"] for call in lab.calls("train")} == {"1"}


def test_no_more_steps_run_at_once_than_jobs(lab):
    lab(*SMALL, "--jobs", 1, *DECODE)
    assert max(itertools.accumulate(1 if e["event"] == "start" else -1 for e in lab.events)) == 1


def test_only_work_whose_settings_or_data_changed_runs_again(lab):
    lab(*SMALL, *DECODE)
    lab(*SMALL, "--jobs", 3, "--train-flags=--cpu --num-workers 2", *DECODE)
    assert lab.calls() == []
    lab(*SMALL, "--generate-flags=--lenpen 2", *DECODE)
    assert (len(lab.calls("train")), len(lab.calls("generate"))) == (0, 4)
    lab(*SMALL, "--set", "arms.edit-distance.train.dropout=0.5", *DECODE)
    assert [call["--dropout"] for call in lab.calls("train")] == ["0.5", "0.5"]
    lab(*SMALL, *DECODE)
    assert lab.calls() == []
    with (lab.folder / "prepared/bin/train.src-tgt.src.idx").open("ab") as stream:
        stream.write(b"\0")
    lab(*SMALL, *DECODE)
    assert (len(lab.calls("train")), len(lab.calls("generate"))) == (4, 4)


def test_a_copy_without_checkpoints_is_only_scored_and_keeps_its_hardware(lab, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(machine, "_gpus", lambda: {"0": "Big Card"})
        lab(*SMALL, *DECODE, out="first")
    shutil.copytree("first", "out", ignore=shutil.ignore_patterns("*.pt"))
    shutil.rmtree("first")
    Path("prepared").rename("moved")
    lab(*SMALL, input=str(lab.folder / "moved"))
    assert lab.calls() == []
    assert "1 x Big Card" in (lab.out / "report.html").read_text()


def test_a_run_whose_checkpoint_is_gone_is_trained_again_only_to_decode_it(lab):
    lab(*SMALL, *DECODE)
    (run,) = lab.out.glob("runs/edit-distance-seed2-*")
    (run / "checkpoint_best.pt").unlink()
    next(run.glob("*/output.txt")).unlink()
    assert "1 of 4 runs" in lab(*SMALL, "--report-only")
    assert lab.calls() == []
    lab(*SMALL, *DECODE)
    assert (len(lab.calls("train")), len(lab.calls("generate"))) == (1, 1)


def test_a_failed_arm_is_reported_with_its_log_and_loses_no_other(lab):
    options = [*SMALL, "--arms", "edit-distance,length", "--set", "+arms.length.train.crash=true"]
    error = lab(*options, status=1)
    assert "2 of the steps failed" in error
    assert "train.log" in error
    assert set(lab.report["sizes"][0]["seeds"]) == {"baseline/beam5", "edit-distance/beam5"}
    assert "&lt;b&gt;gradients&lt;/b&gt; are Nan/Inf" in (lab.out / "report.html").read_text()
    lab(*options, *DECODE, status=1)
    assert [call["--difficulty"] for call in lab.calls()] == ["length", "length"]


def test_a_rate_that_diverges_merely_loses_but_a_failed_baseline_holds_up_the_curricula(lab):
    lab(*SMALL, "--set", "tune.lr=[0.004, 9]", *DECODE)
    assert {call["--lr"] for call in lab.calls("train")[2:]} == {"0.004"}
    assert "Nan/Inf" in lab(*SMALL, "--set", "tune.lr=[9]", status=1)
    assert {call["--difficulty"] for call in lab.calls()} == {"none"}


def test_a_rate_that_diverged_is_not_trained_again_nor_handed_to_a_cluster(lab):
    options = [*SMALL, "--set", "tune.lr=[0.004, 9]"]
    lab(*options, *DECODE)
    assert {line[0] for line in lab(*options, "--dry-run").splitlines()} == {"#"}
    assert "incomplete" not in lab(*options)
    assert lab.calls() == []
    assert "9: diverged" in (lab.out / "report.md").read_text()
    assert "give lower rates" in lab(*SMALL, "--set", "tune.lr=[8, 9]", status=1)


def test_a_trial_that_fails_by_accident_is_a_failure_and_is_tried_again(lab, monkeypatch):
    options = [*SMALL, "--set", "tune.lr=[0.002, 0.004]"]
    monkeypatch.setenv("STAND_IN_NO_MEMORY", "0.002")
    assert "out of memory" in lab(*options, status=1)
    assert "learning rate is incomplete" in " ".join(lab.report["sizes"][0]["verdict"])
    monkeypatch.delenv("STAND_IN_NO_MEMORY")
    lab(*options, *DECODE)
    assert {call["--lr"] for call in lab.calls("train")} == {"0.002"}


def test_a_misspelt_key_that_every_run_has_stops_the_study_at_the_first(lab):
    text = Path(PLAIN).read_text().replace("dropout =", "dropuot =")
    Path("mine.toml").write_text(text)
    assert "unrecognized arguments: --dropuot" in lab("--jobs", 1, recipe="mine.toml", status=1)
    assert len(lab.calls()) == 1


@pytest.mark.parametrize("table", ["arms.edit-distance.train", "generate"])
def test_a_misspelt_key_elsewhere_is_named_and_stops_no_other_training(lab, table):
    error = lab(*SMALL, "--jobs", 1, "--set", f"+{table}.dropuot=1", *DECODE, status=1)
    assert "unrecognized arguments: --dropuot" in error
    assert len(lab.calls("train")) == 4


def test_another_decoding_without_checkpoints_deletes_no_finished_output(lab):
    lab(*SMALL, *DECODE)
    for checkpoint in lab.out.rglob("*.pt"):
        checkpoint.unlink()
    assert "put it back" in lab(*SMALL, "--generate-flags=--lenpen 2", status=1)
    assert lab.calls() == []
    lab(*SMALL, *DECODE)
    assert lab.calls() == []


@pytest.mark.parametrize(("corpus", "out"), [("out/corpus", "out"), ("corpus", "corpus/out")])
def test_a_corpus_folder_is_fingerprinted_inside_out_and_around_it(lab, corpus, out):
    def plan():
        return lab("--dry-run", "--until", "prepare", recipe="gyafc", input=corpus, out=out)

    for folder in (corpus, out):
        Path(folder).mkdir(parents=True, exist_ok=True)
    Path(corpus, "train").write_text("one")
    before = plan()
    Path(out, "report.md").write_text("ours")
    assert plan() == before
    Path(corpus, "train").write_text("two")
    assert plan() != before
    assert "the corpus itself" in lab("--dry-run", input=corpus, out=corpus, status=1)


@pytest.mark.parametrize(
    ("flags", "total"),
    [
        ({"max-update": 1000}, 1600),
        ({"max-epoch": 4, "patience": 5}, 1600),
        ({"max-epoch": "4", "max-update": 3000}, 1600),
        ({"max-epoch": 9, "max-update": 1000}, 1600),
        ({"patience": 5}, None),
    ],
)
def test_the_bar_counts_the_updates_of_this_call_and_those_that_are_left(tmp_path, flags, total):
    """Of two runs of 1,000 updates, one is resumed at 400 and gets to 500."""
    steps = [TrainingRun(name=n, folder=tmp_path / n, flags=flags, prepared=tmp_path) for n in "ab"]
    started = {"event": "started", "update": 400, "epoch_updates": 250, "precision": "off"}
    append_event(steps[0].folder, started)
    meter = progress.Progress()
    meter.expect(steps)
    meter.started(steps[0])
    append_event(steps[0].folder, {"event": "progress", "update": 500})
    meter.ended(steps[0])
    assert (meter._bar.n, meter._bar.total) == (100, total)
    meter.close()


def _wait_for(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("it never happened")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a child ends in its own time")
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_study_leaves_no_child_and_goes_on_where_it_stopped(lab, kill, monkeypatch):
    Path("hold").touch()
    options = [*SMALL, "--jobs", "1", "--set", "+arms.edit-distance.train.hold=hold", *DECODE]
    command = [sys.executable, harness.__file__, "experiment", PLAIN, "prepared", "out"]
    with subprocess.Popen([*command, *options], start_new_session=True) as runner:
        try:
            _wait_for(lambda: list(lab.out.glob("runs/edit-distance-seed1-*/pid")))
            with monkeypatch.context() as impatient:
                impatient.setattr(processes, "LOCK_WAIT_SECONDS", 0)
                assert "another experiment is running" in lab(*options, status=1)
        finally:
            kill(runner.pid, signal.SIGKILL)
    with processes.locked_work(lab.out, "test"):  # which the held child would never let go of
        Path("hold").unlink()
    lab(*options)
    assert [(call["--difficulty"], call["--seed"]) for call in lab.calls("train")] == [
        ("edit-distance", "1"),
        ("none", "2"),
        ("edit-distance", "2"),
    ]


def run_by_hand(script):
    tools = [
        f"fairseq-{tool}() {{ '{sys.executable}' -S '{STAND_IN}' {tool} \"$@\"; }}"
        for tool in ("train", "generate")
    ]
    subprocess.run(["bash", "-ec", "\n".join([*tools, script])], check=True)


def test_a_dry_run_can_be_run_by_hand_and_shows_t_once_it_is_known(lab):
    options = [*SMALL, "--max-update", 500]
    script = lab(*options, "--dry-run")
    assert not lab.out.exists()
    assert {line[0] for line in script.splitlines() if "--competence-steps T " in line} == {"#"}
    assert "--competence-steps 77 " in lab(*options, "--dry-run", "--competence-steps", 77)
    run_by_hand(script)
    script = lab(*options, "--dry-run")
    assert script.count("--competence-steps 300 ") == 2
    assert script.count("fairseq-generate") == 2  # the baseline's are done
    run_by_hand(script)
    assert {line[0] for line in lab(*options, "--dry-run").splitlines()} == {"#"}
    lab(*options)
    assert lab.calls() == []
    assert "not recorded: run by hand" in (lab.out / "report.md").read_text()


def test_report_only_counts_the_steps_that_were_run_by_hand_and_starts_no_others(lab):
    options = [*SMALL, "--max-update", 500]
    run_by_hand(lab(*options, "--dry-run"))  # the baseline, since T is not yet known
    assert "2 of 4 runs" in lab(*options, "--report-only")
    assert lab.calls() == []
    run_by_hand(lab(*options, "--dry-run"))
    lab(*options, "--report-only")
    assert lab.calls() == []
    assert set(lab.report["sizes"][0]["seeds"]) == {"baseline/beam5", "edit-distance/beam5"}


def test_a_dry_runs_script_does_not_decode_a_run_that_was_cut_short(lab):
    lines = lab(*SMALL, "--dry-run").splitlines()
    run_by_hand("\n".join(line for line in lines if "fairseq-train" in line))
    cut, whole = sorted(lab.out.glob("runs/baseline-*"))
    log = cut / "events.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    run_by_hand("\n".join(line for line in lines if "fairseq-generate" in line))
    assert [path.parents[1] for path in lab.out.rglob("generate-test.txt")] == [whole]


@pytest.mark.parametrize("options", [[], ["--report-only"]])
def test_a_failed_step_counts_once_it_has_succeeded_by_hand(lab, monkeypatch, options):
    given = [*SMALL, "--competence-steps", 7]
    with monkeypatch.context() as crowded:
        crowded.setenv("STAND_IN_NO_MEMORY", "0.002")
        assert "4 of the steps failed" in lab(*given, status=1)
    run_by_hand(lab(*given, "--dry-run"))
    assert {line[0] for line in lab(*given, "--dry-run").splitlines()} == {"#"}
    assert "failed" not in lab(*given, *options)
    assert lab.calls() == []
    assert "out of memory" not in (lab.out / "report.json").read_text()


def test_a_decoding_that_lacks_sentences_does_not_count_and_runs_again(lab):
    given = [*SMALL, "--competence-steps", 7]
    run_by_hand(lab(*given, "--dry-run"))
    results = next(lab.out.rglob("generate-test.txt"))
    results.write_text(results.read_text().split("\n", 1)[1])
    assert "1 of 4 runs" in lab(*given, "--report-only")
    lab(*given, *DECODE)
    assert (len(lab.calls("train")), len(lab.calls("generate"))) == (0, 1)


def test_several_ranks_go_through_torchrun(lab):
    assert " torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2 -m " in lab(
        *SMALL, "--ranks", 2, "--dry-run"
    )


def test_ranks_without_gpus_talk_over_gloo_and_a_failure_names_its_cause(lab, monkeypatch):
    asked = []
    fail = "print('ValueError: the cause\\nChildFailedError: \\n====='); raise SystemExit(1)"

    def fail_as_torchrun_does(command):
        asked.append(str(command))
        return [sys.executable, "-S", "-c", fail]

    monkeypatch.setattr(machine, "_gpus", dict)
    monkeypatch.setattr(FairseqCommand, "argv", property(fail_as_torchrun_does))
    assert "0.002: ValueError: the cause" in lab(*SMALL, "--ranks", 2, status=1)
    assert " --cpu --distributed-backend gloo " in asked[0]


def test_a_newer_folder_and_a_foreign_report_are_left_alone(lab):
    lab.out.mkdir()
    (lab.out / "report.md").write_text("mine")
    assert "holds report.md" in lab(*SMALL, status=1)
    marker = {"format": "fairseq-curriculum experiment", "version": 2}
    (lab.out / "experiment.json").write_text(json.dumps(marker))
    assert "upgrade" in lab(*SMALL, status=1)
    assert (lab.out / "report.md").read_text() == "mine"
