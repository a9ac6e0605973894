"""Pacings, and difficulties and pacings of the user's own."""

import json
import math
import pickle
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import fairseq_curriculum
from decoding.trained import command
from fairseq_curriculum import register_difficulty, register_pacing
from fairseq_curriculum.curriculum import difficulty, pacing, user_code
from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs
from steps import steps_in_process
from support import built_once
from training.runs import RECORDER, assert_same_weights, binarise, random_pairs, train, two_ranks

IDEAS = """
from fairseq_curriculum import register_difficulty, register_pacing

@register_difficulty("news")
def news(source, target):
    return {sign}target.count("b")

@register_pacing("late")
def late(progress):
    return 0.1 + 0.9 * progress**2
"""
PAIRS = random_pairs(100)
NEWS = [sum(word[0] == "b" for word in target) for _, target in PAIRS]
TINY = "--cpu --encoder-embed-dim 8"


@pytest.fixture(autouse=True)
def unregistered_afterwards():
    with (
        mock.patch.dict(difficulty.REGISTERED),
        mock.patch.dict(pacing.PACINGS),
        mock.patch.dict(user_code._loaded),
    ):
        yield


@pytest.fixture
def data(tmp_path):
    built = built_once("own-functions", lambda f: binarise(f, PAIRS, "--joined-dictionary"))
    return shutil.copytree(built, tmp_path / "bin")


def ideas(folder, sign=""):
    (path := folder / "ideas.py").write_text(IDEAS.format(sign=sign))
    return path


def test_the_built_in_pacings_by_hand():
    def at(updates, **settings):
        return [Competence(steps=100, **settings)(t) for t in updates]

    assert at([0, 50, 100, 200], pacing="geometric") == pytest.approx([0.01, 0.1, 1, 1])
    assert at([0, 24, 25, 50, 99, 100], pacing="steps") == [0.2, 0.2, 0.4, 0.6, 0.8, 1]
    assert at([0, 25, 100, 999], init=0, most=0.7) == [0, 0.5, 0.7, 0.7]
    capped = Competence(steps=100, init=0, most=0.5)
    assert capped.is_growing(24) and not capped.is_growing(25)


def test_a_pacing_goes_to_a_loader_worker_as_its_values():
    register_pacing("half")(lambda progress, init: init + progress / 2)
    competence = Competence(steps=10, init=0.2, pacing="half")
    del pacing.PACINGS["half"]
    copy = pickle.loads(pickle.dumps(competence))
    assert [copy(0), copy(5), copy(10), copy(11)] == pytest.approx([0.2, 0.45, 0.7, 0.7])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p: p, "gives 0 at progress 0; a competence must be above 0"),
        (lambda p: 0.5 + p, "gives 1.1 at progress 0.6; a competence must be above 0 and at most"),
        (lambda p: 1 - p / 2, "gives 0.95 at progress 0.1; .* must not fall"),
        (lambda p: math.nan, "gives nan for 0.0"),
        (lambda p: None, "gives None"),
        (lambda p: 1 / p, "failed on 0.0: ZeroDivisionError"),
    ],
)
def test_a_bad_pacing_is_refused_by_name(function, message):
    register_pacing("mine")(function)
    with pytest.raises(UserError, match=f"the pacing mine {message}"):
        Competence(steps=10, pacing="mine")


def test_names_that_are_taken_or_unknown_are_refused():
    for register, name in [(register_pacing, "root"), (register_difficulty, "edit-distance")]:
        with pytest.raises(UserError, match=f"{name} is a built-in"):
            register(name)
    with pytest.raises(UserError, match="no pacing 'lat'; choose from root, geometric, steps"):
        Competence(steps=10, pacing="lat")


def test_preprocess_annotate_and_inspect_follow_the_file_as_it_changes(tmp_path, capsys):
    data = binarise(tmp_path, PAIRS, "--user-dir", file := ideas(tmp_path))
    sidecar = data / "train.src-tgt.difficulty.news.npy"
    assert np.load(sidecar).tolist() == NEWS

    ideas(tmp_path, sign="-")
    shown = command("inspect", data, "--user-dir", file, "--metric", "news", "--pacing", "late")[1]
    assert f"min {-max(NEWS)}," in shown and "0.100" in shown
    assert command("annotate", data, "--user-dir", file)[0] == 0
    assert np.load(sidecar).tolist() == [-count for count in NEWS]

    ideas(tmp_path, sign="float('nan') * ")
    assert command("annotate", data, "--user-dir", file)[0] == 1
    assert "the difficulty news gives nan for 'a" in capsys.readouterr().err


@pytest.mark.parametrize("ranks", [1, 2])
def test_training_keeps_within_their_pool_and_resumes_exactly(data, tmp_path, ranks):
    package = shutil.copytree(RECORDER, tmp_path / "with_ideas")
    recorder = f"import sys\nsys.path.append({str(RECORDER.parent)!r})\nimport recorder\n"
    (package / "__init__.py").write_text(recorder + IDEAS.format(sign=""))
    if ranks == 1:  # fairseq imports a package of one name only once in a process
        user_code.load_user_dir(ideas(tmp_path))
    flags = (
        "--difficulty news --pacing late --competence-steps 6 --competence-max 0.6 --batch-size 16 "
        "--disable-validation"
    )
    own = "--num-workers 1" if ranks == 1 else f"--user-dir {package}"
    launch = two_ranks if ranks == 2 else None
    whole = train(data, tmp_path / "whole", f"{flags} {own} --max-update 20", launch=launch)
    batches = [batch for rank in range(ranks) for batch in whole.batches(rank)]
    for batch in batches:
        pool = int(100 * min(0.6, 0.1 + 0.9 * (batch["update"] / 6) ** 2))
        assert max(NEWS[i] for i in batch["ids"]) <= sorted(NEWS)[pool - 1]
    assert 50 < len({i for batch in batches for i in batch["ids"]}) <= 60
    if ranks == 1:
        train(data, tmp_path / "parts", f"{flags} --max-update 9")
        assert_same_weights(whole, train(data, tmp_path / "parts", f"{flags} --max-update 20"))


def test_patience_counts_once_competence_has_reached_its_most(data, tmp_path):
    flags = (
        "--batch-size 25 --competence-steps 40 --competence-max 0.5 --patience 2 --max-update 60 "
        "--required-batch-size-multiple 1 --best-checkpoint-metric worsening"
    )
    # Competence is 0.5 from update 10, and a validation comes every 4.
    assert train(data, tmp_path / "run", flags).updates == 16


def test_train_takes_functions_of_the_running_script_and_a_changed_one_trains_again(
    tmp_path, monkeypatch
):
    started, seen, pairs = steps_in_process(monkeypatch), [], synthetic_pairs(30)
    register_pacing("late")(lambda progress: 0.5 + progress / 2)

    def trained(function):
        register_difficulty("mine")(function)
        flags = f"{TINY} --difficulty mine --pacing late"
        options = {"max_update": 2, "valid_size": 0, "test_size": 0, "train_flags": flags}
        fairseq_curriculum.train(pairs, tmp_path / "model", **options)
        return len(started)

    assert trained(lambda source, target: seen.append((source, target)) or len(source)) == 1
    assert set(seen) == set(pairs)
    words = started[0].words
    assert np.load(words[words.index("--pacing") + 1]).tolist() == [0.5, 1]
    assert trained(lambda source, target: len(source)) == 1
    assert trained(lambda source, target: -len(source)) == 2


def test_a_function_never_replaces_scores_that_the_user_stored(data, tmp_path):
    (scores := tmp_path / "scores.txt").write_text("1\n" * len(PAIRS))
    assert command("annotate", data, "--from-file", scores, "--name", "news")[0] == 0
    assert command("annotate", data, "--user-dir", ideas(tmp_path))[0] == 1
    assert set(np.load(data / "train.src-tgt.difficulty.news.npy")) == {1}


def test_the_order_of_a_sum_does_not_change_a_difficulty(data):
    register_difficulty("sum")(lambda source, target: 0.1 + 0.2)
    assert set(difficulty.Difficulties(BinarisedPairs.find(data)).compute("sum")) == {0.3}


def test_of_two_files_with_one_name_the_one_that_is_asked_for_counts(tmp_path):
    (other := tmp_path / "other.py").write_text(IDEAS.format(sign="-"))
    for file, expected in [(ideas(tmp_path), 1), (other, -1), (ideas(tmp_path), 1)]:
        user_code.load_user_dir(file)
        assert difficulty.REGISTERED["news"].function("a", "b") == expected


def test_train_refuses_a_pacing_without_a_curriculum(tmp_path):
    with pytest.raises(UserError, match="--pacing needs a curriculum"):
        fairseq_curriculum.train(synthetic_pairs(30), tmp_path / "m", train_flags="--pacing steps")


def test_a_study_trains_an_arm_again_when_its_function_changes(tmp_path, monkeypatch):
    started = steps_in_process(monkeypatch)
    monkeypatch.chdir(tmp_path)
    Path("pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in synthetic_pairs(40)))
    Path("recipe.toml").write_text(
        "version = 2\nlike-train = true\nseeds = [1]\n[curriculum]\nsteps = 2\n[arms.baseline]\n"
        '[arms.news]\ntrain = { user-dir = "ideas.py", difficulty = "news", pacing = "late" }\n'
    )

    def trained():
        flags = "--max-update", 2, "--until", "train", f"--train-flags={TINY}"
        assert command("experiment", "recipe.toml", "pairs.tsv", "study", *flags)[0] == 0
        return [c.words[c.words.index("--difficulty") + 1] for c in started if c.tool == "train"]

    ideas(tmp_path)
    assert trained() == trained() == ["none", "news"]
    ideas(tmp_path, sign="-")
    assert trained() == ["none", "news", "news"]


def test_a_columns_scores_follow_their_rows_through_cleaning_and_splitting(tmp_path, capsys):
    rows = [
        {"source": f" {s}", "target": t, "My score": len(s + t)} for s, t in synthetic_pairs(60)
    ]
    rows.insert(3, {"source": "", "target": "Left out.", "My score": 5})

    def prepared():
        (file := tmp_path / "pairs.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in rows))
        flags = "--difficulty-column", "My score", "--drop", "repeated"
        return command("prepare", "pairs", file, tmp_path / "data", *flags)[0]

    assert prepared() == 0
    sides = [(tmp_path / f"data/text/train.{s}").read_text().splitlines() for s in ("src", "tgt")]
    scores = np.load(tmp_path / "data/bin/train.src-tgt.difficulty.My-score.npy")
    assert len(scores) < 60 and scores.tolist() == [len(s + t) for s, t in zip(*sides, strict=True)]
    rows[7]["My score"] = "hard"
    assert prepared() == 1
    assert "line 8 has the difficulty 'hard'" in capsys.readouterr().err
