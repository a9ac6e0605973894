"""What `train` decides, says and refuses, without training anything."""

from pathlib import Path

import pytest

import fairseq_curriculum
from corpora.helpers import contents, prepare_text
from fairseq_curriculum.autotrain import TrainedModel
from fairseq_curriculum.autotrain.options import AutotrainOptions
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.stages.budget import FROM_SCRATCH, PRETRAINED, REWRITER, Size, budget
from fairseq_curriculum.stages.train_defaults import _noise, pretrained_rate
from support import run


def write(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    return path


def numbered(count, words=3):
    return [
        (f"say {'it ' * (words - 2)}{i}", f"tell {'me ' * (words - 2)}{i}") for i in range(count)
    ]


def size(pairs, length, longest=None):
    return Size(pairs=pairs, tokens=pairs * length, longest=longest or length)


@pytest.mark.parametrize(
    ("rule", "train", "updates", "batch"),
    [
        (FROM_SCRATCH, size(50, 16), 400, 1024),  # the fewest
        (FROM_SCRATCH, size(8_000, 16), 2000, 1024),  # 16 x 128,000 / 1,024
        (FROM_SCRATCH, size(20_000, 30), 5000, 1024),  # the most
        (FROM_SCRATCH, size(500_000, 30), 25_000, 1024),  # 25 times the pairs, 5 times the most
        (FROM_SCRATCH, size(20_000, 128), 2500, 2048),  # 16 pairs a batch; as many tokens in all
        (PRETRAINED, size(1_600, 16), 100, 768),  # 3 x 25,600 / 768
        (PRETRAINED, size(20_000, 32, longest=960), 1600, 960),  # 2,000 x 768 / 960
        (REWRITER, size(8_192, 16), 3200, 1024),  # 25 x 131,072 / 1,024
        (REWRITER, size(20_000, 30), 12_000, 1024),
    ],
)
def test_the_budget_follows_the_data(rule, train, updates, batch):
    flags = budget(rule, train, size(10, 16), {})
    assert (flags["max-update"], flags["max-tokens"]) == (updates, batch)
    assert flags["validate-interval-updates"] == updates // 10


def test_the_schedule_follows_a_given_budget_and_a_large_dev_set_is_read_less_often():
    flags = budget(FROM_SCRATCH, size(8_000, 16), size(5_000, 16), {"max-update": "100"})
    assert (flags["warmup-updates"], flags["validate-interval-updates"]) == (20, 25)


def test_the_rewriter_gets_more_noise_the_fewer_its_tokens():
    rates = [list(_noise(tokens).values()) for tokens in (1, 50_000, 400_000, 800_000, 10**9)]
    few, many = [0.3, 0.1, 0.35], [0.05, 0, 0.05]
    assert rates[:2] == [few] * 2 and rates[3:] == [many] * 2
    assert rates[2] == pytest.approx([0.1125, 0.025, 0.125], abs=0.0051)  # one halving of four


def test_t5_gets_a_higher_rate_than_bart_and_a_wide_model_a_lower_one():
    models = [("t5", 512), ("mt5", 768), ("bart", 768), ("bart", 1024)]
    rates = [pretrained_rate({"model_type": kind, "d_model": width}) for kind, width in models]
    assert rates == [0.001, 0.0003, 0.0001, 0.00003]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.tsv model", "absent.tsv is missing"),
        ("notes model", "a folder that prepare did not write"),
        ("pairs.tsv notes", "notes holds todo.txt"),
        ("pairs.tsv pairs.tsv", "pairs.tsv is a file"),
        ("pairs.tsv pairs.tsv/model", "pairs.tsv is a file"),
        ("pairs.tsv model --train-flags=--arch=lstm", "cannot hold --arch lstm"),
        ("pairs.tsv a:b", "give a --work-dir without one"),
        ("pairs.tsv model --work-dir model/work", "must lie outside model"),
        ("pairs.tsv model --from notes", "notes holds no model.json"),
        ("pairs.tsv notes --from notes", "name another folder for the new model"),
        ("pairs.tsv model --max-update 0", "--max-update is 0"),
        ("pairs.tsv model --seed x", "--seed is 'x'"),
        ("pairs.tsv model --train-flags=--save-dir=x", "give train --work-dir"),
        ("pairs.tsv model --valid-size many", "--valid-size is 'many'; give a count"),
        ("pairs.tsv model --test-size 50", "too few"),
        ("pairs.tsv model --source-column rough", "rough"),
        ("pairs.tsv model --valid absent.tsv", "absent.tsv"),
        ("pairs.tsv model --pretrained-model t5 --bpe-size 100", "leave out --bpe-size"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "pairs.tsv", numbered(20))
    Path("notes").mkdir()
    Path("notes/todo.txt").write_text("mine")
    before = contents(tmp_path)
    assert main(["train", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert (contents(tmp_path), len(list(tmp_path.iterdir()))) == (before, 2)


def test_python_refuses_an_unknown_option_and_reading_options_for_a_prepared_folder(tmp_path):
    path = write(tmp_path / "pairs.tsv", numbered(20))
    with pytest.raises(UserError, match="did you mean source_column"):
        fairseq_curriculum.train(path, tmp_path / "model", source_colum="a")
    prepared = prepare_text("pairs", path, tmp_path / "data", "--tokenizer", "space").path
    with pytest.raises(UserError, match="already prepared; leave out --test-size"):
        fairseq_curriculum.train(prepared, tmp_path / "model", test_size=3)


def test_the_work_folder_lies_beside_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert AutotrainOptions().checked_work_dir(Path("v1.2/")) == Path("v1.2.work")
    assert AutotrainOptions().checked_work_dir(Path()) == Path(f"{tmp_path.resolve()}.work")


@pytest.mark.parametrize(
    ("mended", "beats", "verdict"),
    [
        (40, True, "The model beats copying"),
        (1, False, "The model does not measurably beat copying"),
        (0, False, "The model does not beat copying"),
    ],
)
def test_the_verdict_says_plainly_whether_copying_is_beaten(mended, beats, verdict):
    """A resample of 40 sentences lacks a given one 36% of the time, so one proves nothing."""
    references = [f"this is the sentence number {i}" for i in range(40)]
    sources = [f"um {line}" for line in references]
    outputs = references[:mended] + sources[mended:]
    report = score(
        {"model": outputs}, source=sources, references=[references], metrics=["bleu", "ibleu"]
    )
    trained = TrainedModel(
        path=Path("m"), work_dir=Path("w"), arch="rewriter", updates=1, mode="rewrite",
        mode_reason="", style=None, splits=["test"], report=report,
    )  # fmt: skip
    assert trained.beats_copy is beats
    assert verdict in str(trained)
    assert ("--pretrained-model" in str(trained)) is not beats


def test_the_commands_help_loads_neither_torch_nor_pydantic():
    script = (
        "import sys, importlib; from fairseq_curriculum.cli.main import SUBCOMMANDS; "
        "[importlib.import_module(f'fairseq_curriculum.cli.{name}') for name in SUBCOMMANDS]; "
        "print({'torch', 'pydantic'} & set(sys.modules))"
    )
    assert run("python", "-c", script).stdout == "set()\n"
