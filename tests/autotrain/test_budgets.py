"""`train` under a time limit, and with a larger budget than before."""

from datetime import timedelta
from pathlib import Path

import pytest

import fairseq_curriculum
from corpora.helpers import contents
from fairseq_curriculum.autotrain.clock import Clock
from fairseq_curriculum.autotrain.options import AutotrainOptions
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.events import read_events

PAIRS = synthetic_pairs(200, seed=5)
TINY = "--cpu --encoder-embed-dim 8 --max-tokens 100"


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("90s", 90), ("10m", 600), ("1.5h", 5400), ("1h30m", 5400), (timedelta(minutes=2), 120)],
)
def test_a_time_has_a_unit(typed, seconds):
    assert AutotrainOptions.of({"time_limit": typed}).time_limit == seconds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"time_limit": bad}, "with its unit") for bad in (600, "", "0m", "1.2.3s", "-5m")),
        ({"time_limit": "5s"}, "give 30s or more"),
        ({"time_limit": "1h", "train_flags": "--difficulty length"}, "--competence-steps"),
    ],
)
def test_a_time_that_cannot_serve_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        AutotrainOptions.of(options)


def starts():
    """Of each run: the update from which it last started, and the last that it validated."""
    runs = [list(read_events(run)) for run in Path("model.work/runs").iterdir()]
    return sorted(
        tuple(
            [e["update"] for e in events if e["event"] == kind][-1]
            for kind in ("started", "validated")
        )
        for events in runs
    )


def test_a_larger_budget_goes_on_and_a_smaller_one_or_another_rate_starts_afresh(trainings):
    def train(updates, flags=""):
        options = {"valid_size": 3, "test_size": 2, "train_flags": f"{TINY} {flags}"}
        return fairseq_curriculum.train(PAIRS, "model", max_update=updates, **options)

    train(2)
    (first,) = Path("model.work/runs").iterdir()
    before = contents(first)
    assert [point.update for point in train(3).curve.points] == [1, 2, 3]
    train(1)
    train(4, "--lr 0.001")
    assert starts() == [(0, 1), (0, 2), (0, 4), (2, 3)]
    assert contents(first) == before


def test_out_of_time_it_scores_a_sample_and_the_same_command_then_scores_all(
    trainings, monkeypatch
):
    def train(left):
        monkeypatch.setattr(Clock, "left", left)
        options = {"valid_size": 3, "test_size": 90, "train_flags": TINY, "mode": "rewrite"}
        return fairseq_curriculum.train(PAIRS, "model", time_limit="1h", max_update=2, **options)

    late = train(0)
    words = trainings[0].words
    assert words[words.index("--time-limit") + 1] == "360.0"  # training always gets a tenth
    assert words[words.index("--keep-interval-updates") + 1] == "1"
    assert late.report.sentences == 50 < late.held_out
    assert f"a random part of all {late.held_out}" in " ".join(str(late).split())
    assert not list(Path("model.work").glob("runs/*/test.out"))

    whole = train(3000)
    assert (whole.report.sentences, len(trainings)) == (late.held_out, 1)
    scored = [
        set(zip(scores.sources, scores.outputs[0], strict=True))
        for scores in (late.report.sentence_scores, whole.report.sentence_scores)
    ]
    assert scored[0] < scored[1]
