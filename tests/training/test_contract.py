"""The sampler's contract (docs/curriculum.md), on the ids that reach the model."""

import math
import shutil
from collections import Counter

import numpy as np
import pytest
from torch.utils.data import DataLoader

from fairseq_curriculum.training import ramp
from fairseq_curriculum.training.ramp import RampEpoch
from support import torchrun
from training.runs import assert_same_weights, binarise, distance, random_pairs, train, two_ranks

BY_LINE = "--difficulty line --batch-size 8"


def pool(update, steps, init=0.01, pairs=200):
    competence = min(1, math.sqrt(update * (1 - init**2) / steps + init**2))
    return max(1, math.floor(competence * pairs + 1e-9))


def assert_within_pool(batches, steps):
    assert batches
    for batch in batches:
        assert max(batch["ids"]) < pool(batch["update"], steps)


@pytest.mark.parametrize("flags", ["", "--update-freq 3,2 --num-workers 1"])
def test_every_pair_is_within_the_competence_of_its_update(data, tmp_path, flags):
    run = train(data, tmp_path, f"{BY_LINE} --competence-steps 60 --max-update 30 {flags}")
    assert_within_pool(run.batches(), 60)
    assert sorted(run.batches()[0]["ids"]) == [0, 1]
    assert {len(batch["ids"]) for batch in run.batches() if batch["update"]} == {8}


def test_a_share_of_the_budget_stands_for_its_number_of_updates(data, tmp_path):
    run = train(data, tmp_path, f"{BY_LINE} --competence-share 0.6 --max-update 5 --log-interval 1")
    sizes = [int(line["pool_size"]) for line in run.logged("train_inner")]
    assert sizes == [pool(update, steps=3) for update in range(5)]


def test_the_pool_follows_each_update_even_when_some_are_skipped(data, tmp_path):
    # A batch may hold the whole corpus, so each one is exactly the pool.
    flags = "--difficulty line --batch-size 200 --competence-steps 12 --max-update 12"
    run = train(data, tmp_path, f"{flags} --log-interval 1 --disable-validation", OUT_OF_MEMORY=[3])
    assert [sorted(b["ids"]) for b in run.batches()] == [
        list(range(pool(t, 12))) for t in range(12)
    ]
    logged = run.logged("train_inner")
    assert [int(line["pool_size"]) for line in logged] == [pool(t, 12) for t in range(12)]
    assert float(logged[3]["competence"]) == pytest.approx(0.5001, abs=1e-4)


def test_prefetched_batches_are_dropped_after_a_skipped_update(data, tmp_path):
    flags = f"{BY_LINE} --competence-steps 20 --max-update 8 --num-workers 1"
    run = train(data, tmp_path, flags, OUT_OF_MEMORY=[1, 2, 3, 4, 5, 8])
    assert_within_pool(run.batches(), 20)
    assert [batch["update"] for batch in run.batches()] == list(range(8))
    assert max(run.batches()[-1]["ids"]) >= pool(2, 20)


@pytest.mark.parametrize(
    ("flags", "pick"),
    [("", min), ("--difficulty-order hard-first", max)],
)
def test_cdf_ties_admit_the_whole_first_group(data, pairs, tmp_path, flags, pick):
    flags += " --difficulty-ties cdf --competence-init 0 --competence-steps 9 --batch-size 200"
    run = train(data, tmp_path, f"{flags} --max-update 1")
    extreme = pick(map(distance, pairs))
    group = [i for i, pair in enumerate(pairs) if distance(pair) == extreme]
    assert sorted(run.batches()[0]["ids"]) == group


def test_the_random_control_needs_no_sidecar_and_follows_the_seed(pairs, tmp_path):
    data = binarise(tmp_path, pairs, task="translation")
    flags = "--difficulty random --competence-init 0.1 --competence-steps 9 --batch-size 200"
    first, second = (
        set(
            train(data, tmp_path / seed, f"{flags} --max-update 1 --seed {seed}").batches()[0][
                "ids"
            ]
        )
        for seed in "12"
    )
    assert len(first) == len(second) == 20
    assert len(first & second) < 10


def test_each_eligible_pair_is_equally_likely_whatever_its_length(data, pairs, tmp_path):
    flags = "--difficulty line --competence-init 0.5 --competence-steps 1000000 --max-tokens 200"
    run = train(data, tmp_path, f"{flags} --max-update 150 --disable-validation --no-save")
    draws = Counter(i for batch in run.batches() for i in batch["ids"])
    assert set(draws) == set(range(100))
    by_length = sorted(draws, key=lambda i: max(map(len, pairs[i])))
    short, long = (sum(draws[i] for i in half) for half in (by_length[:50], by_length[50:]))
    # Drawing batches evenly from the length groups would give about 2.
    assert short / long == pytest.approx(1, abs=0.3)


def test_batches_keep_to_the_limits_and_resemble_the_baselines(tmp_path):
    data = binarise(tmp_path, random_pairs(3000))
    flags = "--max-tokens 400 --batch-size 64 --max-epoch 1 --competence-steps 10000000"
    plain = train(data, tmp_path / "plain", f"{flags} --difficulty none").batches()
    ramp = train(data, tmp_path / "ramp", f"{flags} --competence-init 0.3").batches()
    assert all(max(b["padded"]) <= 400 and len(b["ids"]) <= 64 for b in ramp)

    def padding(batches):
        return 1 - sum(b["real"] for b in batches) / sum(sum(b["padded"]) for b in batches)

    assert padding(ramp) == pytest.approx(padding(plain), abs=0.03)
    tokens = [np.mean([b["tokens"] for b in batches]) for batches in (ramp, plain)]
    assert tokens[0] == pytest.approx(tokens[1], rel=0.05)


def test_ramp_epochs_are_as_long_as_plain_ones_and_later_ones_are_fairseqs(data, tmp_path):
    flags = "--max-tokens 400 --max-epoch 3"
    stock = train(data, tmp_path / "stock", f"{flags} --task translation")
    length = stock.updates // 3
    ours = train(data, tmp_path / "ours", f"{flags} --competence-steps {length + 2}")
    ends = [int(line["train_num_updates"]) for line in ours.logged("train")]
    assert ends == [length, 2 * length, 3 * length]
    assert ours.batches()[2 * length :] == stock.batches()[2 * length :]
    assert ours.batches()[2 * length - 1] != stock.batches()[2 * length - 1]


def test_patience_and_plateau_decay_wait_for_competence_one(data, tmp_path):
    flags = (
        "--batch-size 40 --competence-steps 32 --best-checkpoint-metric worsening --patience 5 "
        "--lr-scheduler reduce_lr_on_plateau --lr-shrink 0.5 --log-interval 5"
    )
    run = train(data, tmp_path, flags)
    # Validations come every 5 updates; those at 35, 40, 45, 50 and 55 count.
    assert run.updates == 55
    rates = [float(line["lr"]) for line in run.logged("train_inner")]
    assert rates == pytest.approx([0.003] * 8 + [0.0015, 0.00075, 0.000375])


def test_validation_on_the_training_set_sees_every_pair(data, tmp_path):
    flags = f"{BY_LINE} --batch-size-valid 64 --competence-steps 900 --max-update 9"
    run = train(data, tmp_path / "a", f"{flags} --valid-subset train --validate-interval-updates 3")
    seen = Counter(i for batch in run.batches(training=False) for i in batch["ids"])
    assert seen == dict.fromkeys(range(200), 3)
    assert_same_weights(run, train(data, tmp_path / "b", flags))


def test_difficulty_none_trains_the_weights_of_the_stock_task(data, tmp_path):
    flags = (
        "--max-tokens 300 --max-epoch 4 --update-freq 2 --lr-scheduler reduce_lr_on_plateau "
        "--best-checkpoint-metric worsening --patience 2"
    )
    stock = train(data, tmp_path / "stock", f"{flags} --task translation")
    assert_same_weights(stock, train(data, tmp_path / "ours", f"{flags} --difficulty none"))


def test_two_ranks_share_a_tiny_pool_report_bleu_and_resume_exactly(data, pairs, tmp_path):
    # References that hold every word, so that BLEU is above 0 whatever the model writes.
    every = sorted({word for pair in pairs for side in pair for word in side})
    valid = binarise(
        tmp_path, pairs, "--joined-dictionary", valid=[(s, every) for s, _ in pairs[:16]]
    )
    data = shutil.copytree(data, tmp_path / "data")
    for file in valid.glob("valid.*"):
        shutil.copy(file, data)
    flags = (
        f"{BY_LINE} --competence-steps 9 --update-freq 2 --eval-bleu --best-checkpoint-metric bleu "
        '--maximize-best-checkpoint-metric --eval-bleu-args {"beam":1,"min_len":40,"max_len_b":42}'
    )
    whole = train(data, tmp_path / "whole", f"{flags} --max-update 17", launch=torchrun)
    ranks = [whole.batches(rank) for rank in (0, 1)]
    assert [b["update"] for b in ranks[0]] == [b["update"] for b in ranks[1]]
    assert_within_pool(ranks[0] + ranks[1], 9)
    assert sum(a["ids"] != b["ids"] for a, b in zip(*ranks, strict=True)) > 25
    # 25 batches over 2 ranks, 2 to an update.
    assert [int(line["train_num_updates"]) for line in whole.logged("train")] == [7, 14, 17]

    train(data, tmp_path / "parts", f"{flags} --max-update 4", launch=two_ranks)
    # 8 of 13 batches a rank are done, so one rank goes on after 14 of 25.
    restore = f"--restore-file {tmp_path}/parts/checkpoint_last.pt --max-epoch 1"
    one = train(data, tmp_path / "one", f"{flags} {restore}", RESUMED_AT=4)
    assert len(one.batches()) == 11
    assert_within_pool(one.batches(), 9)
    assert max(one.batches()[0]["ids"]) >= pool(1, 9)

    parts = train(data, tmp_path / "parts", f"{flags} --max-update 17", launch=two_ranks)
    assert_same_weights(whole, parts)

    # One rank validates the same weights: a further update at rate 0 changes nothing.
    flags += " --max-update 1 --reset-optimizer --lr 0"
    alone = train(data, tmp_path / "parts", flags)
    bleu = [float(run.logged("valid")[-1]["valid_bleu"]) for run in (whole, alone)]
    assert bleu[0] == bleu[1] > 0


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_skipped_update_restarts_no_loader(monkeypatch, workers):
    class Echo(RampEpoch):
        def __getitem__(self, index):
            return list(index)

    loaders, update = [], 10
    monkeypatch.setattr(
        ramp, "DataLoader", lambda *a, **k: loaders.append(k) or DataLoader(*a, **k)
    )
    epoch = Echo(ramp=None, pairs=None, epoch=1, rank=0)
    batches = epoch.batches(
        range(4, 24), update_freq=2, updates_done=lambda: update, workers=workers
    )
    for position, batch in enumerate(batches, 4):
        assert batch == [position, update]
        update += position % 2 and position not in (7, 9)
    assert (len(loaders), update) == (1, 18)
