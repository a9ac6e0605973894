from functools import partial
from itertools import pairwise

import pytest

from support import fairseq
from training.runs import assert_same_weights, train

# Five updates an epoch. The rate halves after every second epoch from update 15 on.
PLATEAU = (
    "--batch-size 40 --competence-steps 12 --best-checkpoint-metric worsening --patience 6 "
    "--lr-scheduler reduce_lr_on_plateau --lr-patience 1 --lr-shrink 0.5"
)


def test_a_run_stopped_anywhere_ends_like_one_that_is_not(data, tmp_path):
    whole = train(data, tmp_path / "whole", PLATEAU, launch=partial(fairseq, "train"))
    assert whole.updates == 40
    # In the ramp, past T in a ramp epoch, at an epoch's end before a decay, in a plain epoch.
    for start, stop in pairwise([0, 3, 13, 20, 25, 27]):
        train(data, tmp_path / "parts", f"{PLATEAU} --max-update {stop}", RESUMED_AT=start)
    parts = train(data, tmp_path / "parts", PLATEAU, RESUMED_AT=27)
    assert parts.updates == 40
    assert_same_weights(whole, parts)
    assert train(data, tmp_path / "parts", PLATEAU, RESUMED_AT=40).updates == 40


def test_a_resumed_epoch_skips_only_its_remainder(data, tmp_path):
    flags = "--batch-size 16 --competence-steps 3 --skip-remainder-batch --max-epoch 2"
    whole = train(data, tmp_path / "whole", flags)
    train(data, tmp_path / "parts", f"{flags} --max-update 19")
    assert_same_weights(whole, train(data, tmp_path / "parts", flags))


@pytest.mark.parametrize(("change", "left"), [("--batch-size 40", 1), ("--batch-size 4", 10)])
def test_another_batch_size_keeps_the_competence_and_the_fraction(data, tmp_path, change, left):
    flags = "--difficulty line --competence-steps 80 --competence-init 0 --log-interval 1"
    train(data, tmp_path, f"{flags} --batch-size 8 --max-update 20")  # four fifths of the epoch
    run = train(data, tmp_path, f"{flags} {change} --max-epoch 1")
    assert len(run.batches()) == left
    assert max(run.batches()[0]["ids"]) < 100
    assert float(run.logged("train_inner")[0]["competence"]) == 0.5


@pytest.mark.parametrize("how", ["--reset-optimizer --restore-file", "--finetune-from-model"])
def test_a_new_optimiser_restarts_the_ramp(data, tmp_path, how):
    flags = "--difficulty line --competence-steps 5 --batch-size 8"
    first = train(data, tmp_path / "first", f"{flags} --max-update 30")
    flags += f" --max-update 1 {how} {first.folder}/checkpoint_last.pt"
    assert sorted(train(data, tmp_path / "second", flags).batches()[0]["ids"]) == [0, 1]


def test_a_checkpoint_of_the_stock_task_resumes_in_the_same_place(data, tmp_path):
    stock = train(data, tmp_path / "stock", "--task translation --batch-size 8 --max-update 9")
    train(data, tmp_path / "ours", "--task translation --batch-size 8 --max-update 4")
    ours = train(data, tmp_path / "ours", "--difficulty none --batch-size 8 --max-update 9")
    assert_same_weights(stock, ours)


def test_a_killed_run_goes_on_from_a_checkpoint_within_an_epoch(data, tmp_path):
    flags = f"{PLATEAU} --save-interval-updates 7 --patience 9"
    whole = train(data, tmp_path / "whole", flags)
    flags += f" --restore-file {whole.folder}/checkpoint_5_21.pt"
    resumed = train(data, tmp_path / "resumed", flags, RESUMED_AT=21)
    assert resumed.batches() == whole.batches()[21:]
    assert_same_weights(whole, resumed)
