import shlex
import shutil
from functools import partial

import pytest
from fairseq import metrics, options, tasks

from fairseq_curriculum.cli.main import main
from support import REPOSITORY, fairseq, run
from training.in_process import in_process
from training.runs import binarise, distance, train

ONE_UPDATE = "--batch-size 200 --max-update 1"


def refusal(run):
    assert run.result.returncode == 1
    assert "Traceback" not in run.result.stderr
    return run.result.stderr.splitlines()[-1]


@pytest.mark.slow
def test_preprocess_writes_what_the_stock_task_writes(pairs, tmp_path):
    valid = [(["a1", "unseen"], ["<unk>", "b1"]), ([], [])]
    ours = binarise(tmp_path / "ours", pairs, "--workers", 2, valid=valid)
    stock = binarise(tmp_path / "stock", pairs, valid=valid, task="translation")
    files = [file for file in stock.iterdir() if file.suffix != ".log"]
    assert len(files) == 10
    assert all(file.read_bytes() == (ours / file.name).read_bytes() for file in files)


def test_scores_stay_with_their_pairs_when_long_ones_are_filtered(data, pairs, tmp_path):
    flags = "--difficulty-ties cdf --competence-init 0.5 --competence-steps 9"
    flags += " --max-source-positions 8"
    run = train(data, tmp_path, f"{flags} {ONE_UPDATE} --disable-validation")
    short = {i: distance(pair) for i, pair in enumerate(pairs) if len(pair[0]) < 8}
    pool = [i for i, d in short.items() if sum(x <= d for x in short.values()) <= len(short) / 2]
    assert sorted(run.batches()[0]["ids"]) == pool
    assert "never seen" in run.result.stdout


def test_a_stale_sidecar_is_refused_with_the_command_that_mends_it(data, pairs, tmp_path):
    folder = binarise(tmp_path / "new data", pairs[::-1], "--joined-dictionary", task="translation")
    for sidecar in data.glob("*.difficulty.*"):
        shutil.copy(sidecar, folder)
    flags = f"--competence-steps 9 {ONE_UPDATE}"
    real = partial(fairseq, "train")
    message = refusal(train(folder, tmp_path / "run", flags, check=False, launch=real))
    assert "stale" in message
    assert main(shlex.split(message.partition("run: fairseq-curriculum ")[2])) == 0
    ids = train(folder, tmp_path / "run", flags).batches()[0]["ids"]
    assert [distance(pairs[::-1][i]) for i in ids] == [0, 0]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--curriculum 3", "needs --competence-steps"),
        ("--competence-steps 9 --competence-init 5", "between 0 and 1"),
        ("--competence-steps 9 --difficulty lenght", "edit-distance, length, line, rarity"),
        ("--competence-steps 9 -s tgt -t src", "-s tgt -t src --metric edit-distance"),
    ],
)
def test_a_mistake_gets_one_message(data, tmp_path, flags, words):
    assert words in refusal(train(data, tmp_path, f"{flags} {ONE_UPDATE}", check=False))


def test_fairseqs_own_curriculum_flag_draws_a_pointer_to_ours(data, tmp_path):
    run = train(data, tmp_path, f"--curriculum 3 --difficulty none {ONE_UPDATE}")
    assert "is set with --difficulty and --competence-steps" in run.result.stdout


def test_each_shard_is_ranked_by_its_own_sidecar(data, pairs, tmp_path):
    dictionary = data / "dict.src.txt"
    other = binarise(tmp_path, pairs[::-1], "--joined-dictionary", "--srcdict", dictionary)
    flags = "--competence-steps 100000 --competence-init 0.03 --batch-size 200 --max-update 2"
    first, second = train(f"{data}:{other}", tmp_path / "run", flags).batches()
    assert {distance(pairs[i]) for i in first["ids"]} == {0}
    assert {distance(pairs[::-1][i]) for i in second["ids"]} == {0}


def test_competence_and_pool_size_reach_tensorboard(data, tmp_path):
    pytest.importorskip("tensorboardX")
    flags = f"--competence-steps 9 {ONE_UPDATE} --log-interval 1 --tensorboard-logdir {tmp_path}"
    train(data, tmp_path, flags, launch=partial(run, "fairseq-train"))
    events = b"".join(file.read_bytes() for file in (tmp_path / "train_inner").iterdir())
    assert b"competence" in events
    assert b"pool_size" in events


@pytest.mark.parametrize("task", ["translation", "curriculum_translation"])
def test_decoding_needs_neither_sidecars_nor_training_data(data, tmp_path, task):
    copy = shutil.copytree(data, tmp_path / "bin")
    train(copy, tmp_path, f"--competence-steps 9 {ONE_UPDATE} --criterion cross_entropy")
    for file in copy.glob("train.*"):
        file.unlink()
    log = in_process(
        "generate", copy, "--task", task, "--path", tmp_path / "checkpoint_last.pt",
        "--gen-subset", "valid", "--beam", 1, "--max-len-b", 3,
    ).stdout  # fmt: skip
    assert log.count("\nH-") == 16


def test_a_spawned_rank_finds_the_task_and_gives_one_message(data, tmp_path):
    """The path that fairseq takes on a machine with several GPUs, here with one CPU rank."""
    (tmp_path / "sitecustomize.py").write_text("import torch; torch.cuda.device_count = lambda: 1")
    flags = f"{ONE_UPDATE} --distributed-backend gloo --distributed-world-size 1"
    flags += f" --distributed-init-method file://{tmp_path}/meeting"
    launch = partial(run, "python", "-m", "fairseq_cli.train")
    path = f"{tmp_path}:{REPOSITORY}"
    spawned = train(data, tmp_path, flags, check=False, launch=launch, PYTHONPATH=path)
    assert "needs --competence-steps" in refusal(spawned)


def test_validation_has_a_bleu_even_where_the_outputs_hold_no_word(data):
    flags = f"{data} --task curriculum_translation --arch transformer_small --eval-bleu"
    args = options.parse_args_and_arch(options.get_training_parser(), flags.split())
    task = tasks.setup_task(args)
    criterion, found = task.build_criterion(args), []
    with metrics.aggregate(new_root=True) as meters:
        for words in (0, 4):
            log = {
                f"_bleu_{n}_{i}": max(words - i, 0) for n in ("counts", "totals") for i in range(4)
            }
            log |= {
                "_bleu_sys_len": words,
                "_bleu_ref_len": 4,
                "ntokens": 5,
                "sample_size": 5,
                "nsentences": 1,
            }
            task.reduce_metrics([log], criterion)
            found.append(meters.get_smoothed_values()["bleu"])
    assert found == [0, 100]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--competence-share 50 --max-update 9", "above 0 and at most 1"),
        ("--competence-share 0.5 --max-epoch 1", "a share of --max-update"),
        ("--competence-share 0.5 --competence-steps 3 --max-update 9", "give one of them"),
    ],
)
def test_a_share_that_gives_no_single_ramp_is_refused(data, tmp_path, flags, message):
    assert message in refusal(train(data, tmp_path, f"--batch-size 200 {flags}", check=False))
