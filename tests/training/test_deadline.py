"""`fairseq-train --time-limit`, on a clock that the test sets."""

import json
from itertools import pairwise

import pytest
from fairseq.trainer import Trainer

from decoding import trained
from fairseq_curriculum.formats.events import History, read_events
from support import built_once
from training.in_process import in_process


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Gives the rate of each update that it made. `clock` gives the seconds from the updates."""
    prepared = built_once("deadline", lambda folder: trained.prepare_pairs(folder, 100))

    def run(clock, *flags):
        monkeypatch.setattr(
            Trainer, "_local_cumulative_training_time", lambda self: clock(self.get_num_updates())
        )
        log = in_process(
            "train", prepared / "bin", "--task", "curriculum_translation", "--difficulty", "none",
            "--arch", "rewriter", "--encoder-embed-dim", 8, "--batch-size", 2, "--cpu",
            "--optimizer", "adam", "--lr", 0.01, "--lr-scheduler", "polynomial_decay",
            "--total-num-update", 10**6, "--warmup-updates", 200, "--num-workers", 0,
            "--save-interval", 1000, "--validate-interval", 1000, "--keep-interval-updates", 1,
            "--log-format", "json", "--log-interval", 1, "--save-dir", tmp_path, *flags,
        ).stdout  # fmt: skip
        lines = (line for line in log.splitlines() if line.startswith("| train_inner"))
        return [float(json.loads(line[line.index("{") :])["lr"]) for line in lines]

    return run


def test_the_schedule_fits_the_time_and_a_longer_time_takes_it_up_again(train, tmp_path):
    rates = train(lambda updates: 2.0 * updates, "--time-limit", 40)
    assert len(rates) in (19, 20, 21)
    assert max(rates) == pytest.approx(0.01) and rates.index(max(rates)) < 5 and rates[-1] == 0
    validated = list(History.of(read_events(tmp_path)).validations)
    assert len(validated) >= 2 and validated[-1] == len(rates)

    more = train(lambda updates: 2.0 * updates, "--time-limit", 80)
    assert len(rates) + len(more) in (39, 40, 41)
    assert max(more) == pytest.approx(0.01 * (40 - 22) / (40 - 8), abs=0.001) and more[-1] == 0


def test_a_machine_that_slows_down_still_ends_in_time_with_the_rate_down(train):
    def clock(updates):
        return updates + 3 * max(0, updates - 12)

    rates = train(clock, "--time-limit", 60, "--disable-validation")
    assert 54 <= clock(len(rates)) <= 66 and rates[-1] == 0
    assert all(later < rate for rate, later in pairwise(rates[13:]))


def test_max_update_may_come_first(train):
    assert len(train(lambda updates: updates, "--time-limit", 1000, "--max-update", 5)) == 5
