"""What `train` decides, says and refuses, without training anything."""

import logging
from pathlib import Path
from types import SimpleNamespace

import pytest

import fairseq_curriculum
from corpora.helpers import NO_HOLD_OUT, contents, prepare_text
from fairseq_curriculum.autotrain import TrainedModel, display
from fairseq_curriculum.autotrain.budget import FROM_SCRATCH, PRETRAINED, Size, budget
from fairseq_curriculum.autotrain.request import Request, default_work_dir
from fairseq_curriculum.autotrain.start import pretrained_rate
from fairseq_curriculum.autotrain.survey import prepare_flags
from fairseq_curriculum.cli import train as train_command
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.decoding.export.mode import choose_mode
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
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
    ("appetite", "train", "updates", "batch"),
    [
        (FROM_SCRATCH, size(50, 16), 400, 1024),  # the fewest
        (FROM_SCRATCH, size(8_000, 16), 2000, 1024),  # 16 x 128,000 / 1,024
        (FROM_SCRATCH, size(20_000, 30), 5000, 1024),  # the most
        (FROM_SCRATCH, size(500_000, 30), 25_000, 1024),  # 25 times the pairs, 5 times the most
        (FROM_SCRATCH, size(20_000, 128), 2500, 2048),  # 16 pairs a batch; as many tokens in all
        (PRETRAINED, size(1_600, 16), 100, 768),  # 3 x 25,600 / 768
        (PRETRAINED, size(20_000, 16, longest=960), 320, 960),  # 400 x 768 / 960
    ],
)
def test_the_budget_follows_the_data(appetite, train, updates, batch):
    flags = budget(appetite, train, size(10, 16), {})
    assert (flags["max-update"], flags["max-tokens"]) == (updates, batch)
    assert flags["validate-interval-updates"] == updates // 10


def test_the_schedule_follows_a_given_budget_and_a_large_dev_set_is_read_less_often():
    flags = budget(FROM_SCRATCH, size(8_000, 16), size(5_000, 16), {"max-update": "100"})
    assert (flags["warmup-updates"], flags["validate-interval-updates"]) == (20, 25)


def test_t5_gets_a_higher_rate_than_bart_and_a_wide_model_a_lower_one():
    models = [("t5", 512), ("mt5", 768), ("bart", 768), ("bart", 1024)]
    rates = [pretrained_rate({"model_type": kind, "d_model": width}) for kind, width in models]
    assert rates == [0.001, 0.0003, 0.0001, 0.00003]


TEN = "one two three four five six seven eight nine"


@pytest.mark.parametrize(
    ("pair", "count", "mode", "shares"),
    [
        (("Is it so?", "is it so"), 4, "paraphrase", ("4%", "4%")),
        (("Is it so?", "is it so"), 5, "rewrite", ("5%", "5%")),
        (("Who no what is it?", "What is it?"), 14, "paraphrase", ("14%", "0%")),
        (("Who no what is it?", "What is it?"), 15, "rewrite", ("15%", "0%")),
        ((f"{TEN} tne", f"{TEN} ten"), 15, "rewrite", ("15%", "0%")),
        ((f"{TEN} tne", f"zero {TEN} ten"), 60, "paraphrase", ("0%", "0%")),
    ],
)
def test_the_mode_follows_the_share_of_near_copies(tmp_path, pair, count, mode, shares):
    path = write(tmp_path / "pairs.tsv", numbered(100 - count) + [pair] * count)
    options = (*NO_HOLD_OUT, "--tokenizer", "space", "--words")
    choice = choose_mode(prepare_text("pairs", path, tmp_path / "data", *options))
    assert choice.mode == mode
    assert tuple(word for word in choice.reason.split() if "%" in word) == shares


def flags_for(folder, pairs, **options):
    request = Request(
        input=write(folder / "pairs.tsv", pairs), model_dir=folder / "m", work_dir=folder / "w",
        pretrained_model=None, from_model=None, mode=None, train_flags={}, options=options,
    )  # fmt: skip
    return prepare_flags(request)


@pytest.mark.parametrize(("pairs", "held"), [(9, None), (50, 5), (1500, 100), (2500, None)])
def test_more_of_a_small_file_is_held_out(tmp_path, pairs, held):
    flags = flags_for(tmp_path, numbered(pairs))
    assert (flags.get("valid-size"), flags.get("test-size")) == (held, held)


def test_no_more_is_held_out_than_the_pairs_allow_or_the_user_asks(tmp_path):
    chain = [(f"link {i}", f"link {i + 1}") for i in range(180)]
    assert "test-size" not in flags_for(tmp_path, chain + numbered(20))
    dev = write(tmp_path / "dev.tsv", numbered(3))
    flags = flags_for(tmp_path, numbered(50), valid=dev, test_size=2)
    assert (flags.get("valid-size"), flags["test-size"]) == (None, "2")


def test_the_vocabulary_stops_growing_at_4000_pieces(tmp_path):
    assert "bpe-size" not in flags_for(tmp_path, numbered(1000, words=50))
    assert flags_for(tmp_path, numbered(2500, words=50))["bpe-size"] == 4000
    assert not {"bpe-size", "tokenizer"} & set(flags_for(tmp_path, numbered(2500, 50), words=True))


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("今天天气很好", "zh"),
        ("今日は天気がいい", "ja"),
        ("วันนี้อากาศดี", "th"),
        ("Schön heute", None),
    ],
)
def test_a_script_without_spaces_names_its_language(tmp_path, text, language):
    pairs = [(f"{text}{i}", f"{i}{text}") for i in range(9)]
    assert flags_for(tmp_path, pairs, header=False).get("language") == language
    assert flags_for(tmp_path, pairs, header=False, language="yue")["language"] == "yue"


def test_options_for_reading_reach_prepare_as_they_were_typed(tmp_path, monkeypatch):
    asked = {}
    monkeypatch.setattr(train_command, "train", lambda **options: asked.update(options))
    typed = "--no-header --delimiter tab --drop identical,repeated --test-size 1 --lowercase"
    assert main(["train", "pairs.tsv", "model", *typed.split()]) == 0
    own = ("input", "model_dir", "train_flags")
    options = {name: v for name, v in asked.items() if v is not None and name not in own}
    assert flags_for(tmp_path, numbered(9), **options) == {
        "no-header": True, "delimiter": "tab", "drop": ["identical,repeated"], "test-size": "1",
        "lowercase": True, "tokenizer": "sentencepiece",
    }  # fmt: skip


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
        ("pairs.tsv model --seed x", "--seed is x"),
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
    assert default_work_dir(Path("models/v1.2/")) == Path("models/v1.2.work")
    assert default_work_dir(Path()) == Path(f"{tmp_path.resolve()}.work")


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
        path=Path("m"), work_dir=Path("w"), arch="transeq_small", updates=1, mode="rewrite",
        mode_reason="", style=None, splits=["test"], report=report, samples=[],
    )  # fmt: skip
    assert trained.beats_copy is beats
    assert verdict in str(trained)
    assert ("--pretrained-model" in str(trained)) is not beats


def test_the_time_left_follows_the_pace_since_the_first_update_seen(monkeypatch, caplog):
    """Resumed at 400: 100 updates took 50 seconds, so the other 500 take 250."""
    monkeypatch.setattr(display, "time", SimpleNamespace(monotonic=iter([0, 10, 60]).__next__))
    caplog.set_level(logging.INFO, "fairseq_curriculum")
    bar = display.Bar("training", 1000, "updates")
    bar.show(400)
    bar.show(500)
    (line,) = caplog.messages
    assert line.startswith("training:  50%|#")
    assert line.endswith("| 500/1,000 updates, 0:04:10 left")


def test_importing_train_loads_no_torch():
    run(
        "python",
        "-c",
        "import sys, fairseq_curriculum.cli.train; assert 'torch' not in sys.modules",
    )
