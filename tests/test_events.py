"""What the task reports, against what fairseq itself logs."""

import json

import pytest

from decoding.trained import prepare_pairs, transformer
from fairseq_curriculum.formats.events import Curve, History, Point, append_event, read_events
from training.in_process import in_process


def logged(log, tag):
    lines = (line.partition(f"| {tag} | ")[2] for line in log.splitlines())
    return [json.loads(line) for line in lines if line.startswith("{")]


def test_a_resumed_run_reports_fairseqs_scores_its_tokens_and_its_end(tmp_path):
    data, run = prepare_pairs(tmp_path, 100) / "bin", tmp_path / "run"

    def train(updates, *more):
        return in_process(
            "train", data, "--task", "curriculum_translation", "--competence-steps", 9, "--cpu",
            "--arch", "transformer_small", *transformer(8).split(), "--optimizer", "adam",
            "--lr", 0.01, "--batch-size", 8, "--update-freq", 2, "--num-workers", 0,
            "--save-dir", run, "--log-format", "json", "--log-interval", 1,
            "--valid-subset", "valid,test",
            "--validate-interval-updates", 2, "--max-update", updates, *more,
        ).stdout  # fmt: skip

    log = train(2) + train(4)
    tokens = [float(record["wpb"]) for record in logged(log, "train_inner")]
    first, second = (float(record["valid_loss"]) for record in logged(log, "valid"))
    history = History.of(read_events(run))
    points = [Point(2, sum(tokens[:2]), first), Point(4, sum(tokens), second)]
    assert history.curve == Curve("loss", points)
    assert (history.ending, history.epoch_updates) == ("ended", 4)  # 62 pairs, 16 an update
    assert "--max-update 4 comes before --competence-steps 9" in history.warnings[-1]

    with pytest.raises((FloatingPointError, StopIteration, RuntimeError)):
        train(9, "--reset-optimizer", "--lr", 1e30)
    assert History.of(read_events(run)).ending == "diverged"


def test_what_a_killed_run_did_after_its_checkpoint_does_not_count(tmp_path):
    def started(update):
        facts = {"update": update, "epoch_updates": 50, "precision": "off"}
        append_event(tmp_path, {"event": "started", **facts})

    started(0)
    for update, loss in {10: 5.0, 20: 1.0}.items():
        append_event(tmp_path, {"event": "validated", "update": update, "tokens": 7, "loss": loss})
    with (tmp_path / "events.jsonl").open("a") as stream:
        stream.write('{"event": "prog')
    started(10)
    history = History.of(read_events(tmp_path))
    assert (history.curve.points, history.update, history.ending) == ([Point(10, 7, 5)], 10, "")
