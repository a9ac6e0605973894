"""`train` through the real commands, with tiny models and a few updates."""

import json
import os
import select
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu

import fairseq_curriculum
from corpora.helpers import contents, lines
from decoding import trained
from decoding.trained import command
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages import processes
from pretrained import tiny

PAIRS = synthetic_pairs(90, seed=5)
TINY = "--cpu --encoder-embed-dim 16 --max-tokens 200"


def write(name, pairs):
    Path(name).write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    return name


def value(arguments, flag):
    return arguments[arguments.index(flag) + 1]


def settings(folder):
    return json.loads(Path(folder, "model.json").read_text())


def test_one_command_leads_to_a_model_whose_printed_scores_are_its_own(trainings, caplog):
    """With two styles, two references, and targets that only drop a word."""
    rows = [
        (f"<2{'ab'[i % 2]}> um {source}", source, target)
        for i, (source, target) in enumerate(PAIRS)
    ]
    Path("pairs.tsv").write_text("said\tmeant\talso\n" + "".join("\t".join(r) + "\n" for r in rows))
    reading = ["--source-column", "said", "--target-column", "meant", "--target-column", "also"]
    arguments = [
        "train",
        "pairs.tsv",
        "model",
        *reading,
        "--max-update",
        4,
        f"--train-flags={TINY}",
    ]
    status, printed = command(*arguments)
    assert status == 0
    assert settings("model")["mode"] == "rewrite"
    assert settings("model")["training"]["arch"] == "rewriter"
    assert printed.count("\noutput: ") == 5
    assert "the folder answers by it" in " ".join(printed.split())  # four updates teach nothing
    assert '<td dir="auto">lookup</td>' in Path("model.work/report.html").read_text()
    assert printed.endswith("try: fairseq-curriculum paraphrase model --style a\n")
    assert "update 4: dev loss" in caplog.text

    shown = [shlex.split(m.splitlines()[1][2:]) for m in caplog.messages if m.startswith("\n$ ")]
    prepare, train, export, paraphrase, score = shown
    assert (prepare[1], export[1]) == ("prepare", "export")
    assert train == ["fairseq-train", *trainings[0].words]
    *words, _, output = paraphrase[1:]
    assert command(*words) == (0, Path(output).read_text())
    assert command(*score[1:])[0] == 0

    text = Path(prepare[4], "text")
    references = [[line or None for line in lines(path)] for path in text.glob("test.ref*")]
    files = {"model": Path(output), "lookup": Path(output).with_suffix(".lookup")}
    files["copy"] = text / "test.src"
    assert lines(files["lookup"]) == [line.removeprefix("um ") for line in lines(files["copy"])]
    for row, file in files.items():
        (cells,) = (line.split() for line in printed.splitlines() if line.startswith(f"{row}  "))
        assert cells[1] == f"{sacrebleu.corpus_bleu(lines(file), references).score:.2f}"

    # Again, nothing is trained or written. Another mode needs an export, but no training.
    before = Path("model/model.json").stat().st_ino
    assert command(*arguments) == (0, printed[printed.index("Scores out of") :])
    assert Path("model/model.json").stat().st_ino == before
    assert "because you asked" in " ".join(command(*arguments, "--mode", "paraphrase")[1].split())
    assert (settings("model")["mode"], len(trainings)) == ("paraphrase", 1)
    assert not Path("model.work/replaced").exists()


def test_a_stopped_run_goes_on_and_the_model_that_it_replaces_is_kept(trainings, monkeypatch):
    def train(folder, updates):
        return fairseq_curriculum.train(
            "pairs.tsv", folder, work_dir=f"work-{folder}", max_update=updates, train_flags=TINY,
            valid_size=0, test_size=0,
        )  # fmt: skip

    def stop_halfway(step, *others):
        step.flags["max-update"] = 4
        real(step, *others)
        events = step.folder / "events.jsonl"
        events.write_text(events.read_text().replace('{"event": "ended"}', ""))
        raise KeyboardInterrupt

    write("pairs.tsv", PAIRS)
    whole = train("whole", 8)
    assert (whole.report, whole.beats_copy, whole.updates) == (None, None, 8)
    assert "was not scored" in str(whole)

    shutil.copytree("whole", "model")
    Path("model/model.json").write_text(json.dumps(settings("model") | {"written_by": "a user"}))
    earlier, real = contents(Path("model")), processes.start
    shutil.copytree("work-whole/data", "work-model/data")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(processes, "start", stop_halfway)
        train("model", 8)
    assert contents(Path("model")) == earlier

    train("model", 8)
    (log,) = Path("work-model").glob("runs/*/train.log")
    assert "@ 4 updates)" in log.read_text().partition("Loaded checkpoint")[2].splitlines()[0]
    assert contents(Path("model")) == contents(Path("whole"))
    assert contents(Path("work-model/replaced/1")) == earlier


@pytest.mark.parametrize(
    "arch",
    [
        f"transformer_small {trained.transformer(8)} --share-all-embeddings",
        "transeq_small --encoder-embed-dim 8 --encoder-attention-heads 2",
        "rewriter --encoder-embed-dim 8 --encoder-attention-heads 2",
    ],
    ids=["transformer", "transeq", "rewriter"],
)
def test_from_goes_on_from_a_folders_weights_whatever_its_shape(trainings, tmp_path, arch):
    prepared = trained.prepare_pairs(tmp_path, 100)
    checkpoint = trained.train(prepared, tmp_path / "first", f"--arch {arch}").checkpoint
    words = "export", checkpoint, prepared, "old", "--no-ctranslate2", "--mode", "paraphrase"
    status, printed = command(*words)
    assert status == 0
    assert "mode paraphrase, because you asked" in printed
    assert "export with --mode rewrite" in printed

    with pytest.raises(UserError, match="old may have learnt the pairs that would be held out"):
        fairseq_curriculum.train(write("more.tsv", PAIRS), "new", from_model="old", valid_size=2)
    dev = write("dev.tsv", [("a new one", "one more"), ("and another", "a second one")])
    new = fairseq_curriculum.train(
        "more.tsv", "new", from_model="old", max_update=1, test_size=0, valid=dev,
        train_flags="--cpu --lr 0",
    )  # fmt: skip
    assert settings("new")["architecture"] == settings("old")["architecture"]
    # At a rate of 0 the weights stay those that were loaded.
    assert contents(Path("new"))["model.safetensors"] == contents(Path("old"))["model.safetensors"]
    assert new.splits == ["valid"]
    assert "2 dev sentences" in str(new)
    assert "Whether old had learnt any of these pairs" in " ".join(str(new).split())

    other = trained.prepare("pairs", "more.tsv", "other", "--bpe-size", 60)
    with pytest.raises(UserError, match="other dictionaries than old"):
        fairseq_curriculum.train(other, "newer", from_model="old")
    assert not list(Path().glob("newer*"))


def test_a_few_corrections_keep_the_mode_the_old_pairs_and_the_test_set(trainings):
    def train(file, name, **options):
        return fairseq_curriculum.train(file, name, max_update=1, train_flags="--cpu", **options)

    def text(name, file):
        return lines(next(Path(f"{name}.work").glob(f"data/*/prepared/text/{file}")))

    # The column's sidecar is part of what the old run read, and by which its pairs are found.
    rewrites = [{"source": f"um {t}", "target": t, "hard": len(t)} for _, t in PAIRS]
    options = {"max_update": 1, "train_flags": TINY, "seed": 3, "difficulty_column": "hard"}
    fairseq_curriculum.train(rewrites, "old", **options)
    corrections = [("wholly other words", "no word is kept")]  # as Python holds them
    assert train(corrections, "new", from_model="old").mode == "rewrite"
    assert set(text("new", "train.src")) == {*text("old", "train.src"), "wholly other words"}
    assert text("new", "test.src") == text("old", "test.src")
    file = write("pairs.tsv", [(row["source"], row["target"]) for row in rewrites])
    assert command("prepare", "pairs", file, "data")[0] == 0
    assert lines(Path("data/text/test.src")) == text("old", "test.src")  # whatever train's seed

    learnt = list(zip(text("old", "train.src"), text("old", "train.tgt"), strict=True))
    with pytest.raises(UserError, match=r"7 pairs of --valid or --test are training pairs of old"):
        train(corrections, "newer", from_model="old", test=write("learnt.tsv", learnt[:7]))
    assert [settings(name)["training"].get("stable_split") for name in ("old", "new")] == [
        True,
        None,
    ]

    shutil.rmtree("old.work")
    with pytest.raises(UserError, match="would forget them on these 30 alone"):
        train(write("some.tsv", PAIRS[:30]), "newer", from_model="old")
    with pytest.raises(UserError, match="work folder of old is not beside it"):
        train(corrections, "newer", from_model="old")


@pytest.mark.slow
def test_sigterm_ends_fairseq_preprocess_too(tmp_path):
    """Its stand-in and that one's child hold a pipe open for as long as either lives."""
    os.mkfifo(pipe := tmp_path / "pipe")
    script = (
        "import sys; from fairseq_curriculum.commands import FairseqCommand; "
        f"FairseqCommand.argv = ['sh', '-c', 'sleep 1; exec 3>{pipe}; sleep 90 & wait']; "
        "from fairseq_curriculum.cli.main import main; sys.exit(main())"
    )
    arguments = ["train", write(tmp_path / "pairs.tsv", PAIRS), tmp_path / "model"]
    with (
        subprocess.Popen([sys.executable, "-c", script, *arguments]) as process,
        pipe.open() as held,
    ):
        process.terminate()
        assert select.select([held], [], [], 60)[0] and held.read() == ""
    assert process.returncode == 143
    assert not list(tmp_path.glob("model.work/data/*/prepared"))


def test_a_pretrained_model_is_tuned_on_the_pairs_that_it_has_positions_for(trainings, caplog):
    base = tiny.save_model("bart", Path("base").resolve())
    long = ("The cat saw a dog" + " again" * 70, "A dog.")
    write("held.tsv", [*tiny.PAIRS[:2], long])
    result = fairseq_curriculum.train(
        write("pairs.tsv", tiny.PAIRS), "model", pretrained_model=base, max_update=2,
        valid="held.tsv", test="held.tsv", train_flags="--cpu",
    )  # fmt: skip
    # Of the model's 64 positions, <s> takes one.
    assert "1 in test.src exceed the 63 tokens" in caplog.text
    assert "1 of 3 pairs in valid are longer than the model's 63 tokens" in caplog.text
    assert (result.arch, result.report.sentences) == ("pretrained", 3)
    assert value(trainings[0].words, "--lr") == "0.0001"

    (prepared,) = Path("model.work").glob("data/*/prepared")
    other = tiny.save_model("bart", Path("other"), seed=1)
    for words in (["train"], ["experiment", "compare"]):
        assert command(*words, prepared, "out", "--pretrained-model", other)[0] == 1
    assert not list(Path().glob("out*"))
    assert len(trainings) == 1
    moved = shutil.copytree(base, "moved")
    arguments = ["compare", prepared, "out", "--pretrained-model", moved, "--dry-run"]
    assert command("experiment", *arguments)[0] == 0


def test_flags_replace_the_defaults_and_what_belongs_to_them(trainings, tmp_path):
    prepared = trained.prepare("pairs", write("pairs.tsv", PAIRS), "data", "--test-size", 1)

    def train(flags):
        fairseq_curriculum.train(prepared, "model", max_update=4, train_flags=f"{TINY} {flags}")

    with pytest.raises(UserError, match=r"unrecognized arguments: --dropuot 0\.1; correct --train"):
        train("--dropuot 0.1")
    assert not Path("model").exists()
    train("--lr-scheduler inverse_sqrt --criterion cross_entropy --difficulty length --seed 7")
    used = settings("model")["training"]
    assert (used["lr_scheduler"], used["criterion"]) == ("inverse_sqrt", "cross_entropy")
    assert (used["difficulty"], used["competence_steps"], used["seed"]) == ("length", 2, 7)
