import json
import shutil
from math import log

import numpy as np
import pytest

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.curriculum import difficulty
from fairseq_curriculum.formats.binarised import BinarisedPairs
from support import run
from training.runs import binarise, distance, random_pairs

PAIRS = [
    ("<2formal> kit@@ ten is here", "sit@@ ting is here"),
    ("is here", "here is \x1b[2J here"),
    ("", "is"),
]
# By hand. The sources hold six tokens: kit@@ and ten once, is and here twice.
EXPECTED = {
    "length": [4, 2, 0],
    "rarity": [2 * log(6) + 2 * log(3), 2 * log(3), 0],
    "edit-distance": [2, 2, 1],
    "edit-distance-normalised": [2 / 4, 2 / 4, 1],
    "edit-distance-word": [1, 2, 1],
    "edit-distance-word-normalised": [1 / 3, 2 / 4, 1],
    "edit-distance-char": [3, 10, 2],
    "edit-distance-char-normalised": [3 / 15, 10 / 17, 1],
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """With two dictionaries, which give `is` and `here` other ids on each side."""
    return binarise(tmp_path_factory.mktemp("data"), [(s.split(), t.split()) for s, t in PAIRS])


@pytest.fixture
def data(original, tmp_path):
    return shutil.copytree(original, tmp_path / "bin")


def sidecar(data, name, suffix="npy"):
    return data / f"train.src-tgt.difficulty.{name}.{suffix}"


def fails(capsys, *arguments):
    assert main(list(map(str, arguments))) == 1
    return capsys.readouterr().err


def test_preprocess_writes_the_three_sidecars(data):
    for name in ("edit-distance", "length", "rarity"):
        assert np.load(sidecar(data, name), mmap_mode="r") == pytest.approx(EXPECTED[name])
        description = json.loads(sidecar(data, name, "json").read_text())
        assert (description["version"], description["metric"], description["pairs"]) == (1, name, 3)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_metric_equals_a_hand_calculation(data, name):
    assert main(["annotate", str(data), "--metric", name]) == 0
    assert np.load(sidecar(data, name)) == pytest.approx(EXPECTED[name])


@pytest.mark.parametrize("kind", ["mmap", "lazy"])
def test_values_stay_in_order_across_chunks_and_index_formats(tmp_path, monkeypatch, kind):
    pairs = random_pairs(50)
    data = binarise(tmp_path, pairs, "--dataset-impl", kind, task="translation")
    monkeypatch.setattr(difficulty, "_CHUNK_PAIRS", 7)
    values = difficulty.Difficulties(BinarisedPairs.find(data)).compute("edit-distance")
    assert values.tolist() == list(map(distance, pairs))


def test_sentencepiece_pieces_are_joined_too():
    assert difficulty.join_pieces(["▁kit", "ten", "▁is"]) == ["kitten", "is"]


@pytest.mark.parametrize(
    "text", ["1.5\n-2\n3e2\n", "\ufeff1.5\r\n-2\r\n300", " 1.5 \r−2\r300\t\r", "\n1.5\n-2\n300\n\n"]
)
def test_own_scores_are_read_however_the_file_was_saved(data, text):
    (data / "own.txt").write_bytes(text.encode())
    assert main(["annotate", str(data), "--from-file", f"{data}/own.txt", "--name", "own"]) == 0
    assert np.load(sidecar(data, "own")).tolist() == [1.5, -2, 300]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"1\n2\n", "2 scores but the data has 3 pairs"),
        (b"1\nnan\n3\n", "line 2: 'nan'"),
        (b"1\n2\n3,5\n", "line 3: '3,5'"),
        (b"1\n\n2\n3\n", "line 2 is blank"),
        ("1\n2\n3\n".encode("utf-16"), "save it as UTF-8"),
        (np.array([1, np.nan, 3]), "line 2"),
        (np.zeros((3, 2)), "shape (3, 2)"),
        (np.array([1, None, 3]), "no array of numbers"),
    ],
)
def test_bad_scores_are_refused_and_leave_no_sidecar(data, capsys, content, words):
    path = data / ("own.txt" if isinstance(content, bytes) else "own.npy")
    path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
    assert words in fails(capsys, "annotate", data, "--from-file", path, "--name", "own")
    assert not list(data.glob("*difficulty.own*"))


@pytest.mark.parametrize("name", ["length", "random", "../up"])
def test_own_scores_cannot_take_a_built_in_or_unsafe_name(data, capsys, name):
    message = fails(capsys, "annotate", data, "--from-file", "f", "--name", name)
    assert name in message and ("built-in" in message or "letters, digits" in message)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("annotate --name own", "--from-file and --name go together"),
        ("annotate --from-file scores.txt", "--from-file and --name go together"),
        ("annotate --checkpoint best.pt", "--metric loss and --checkpoint go together"),
        ("inspect --competence-init 5", "--competence-init is 5; give a number from 0 to 1"),
        ("inspect --competence-power 0", "--competence-power must be above 0"),
    ],
)
def test_options_that_cannot_work_are_refused(data, capsys, command, words):
    assert words in fails(capsys, *command.split(), data)


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("train.src-tgt.difficulty.length.json", '{"version": 2}', "upgrade"),
        ("train.src-tgt.difficulty.length.json", "", "damaged"),
        ("train.src-tgt.difficulty.length.npy", "", "damaged"),
        ("dict.tgt.txt", "other 1\n", "stale"),
        ("train.src-tgt.tgt.bin", "", "run fairseq-preprocess again"),
    ],
)
def test_a_sidecar_that_cannot_be_trusted_is_refused(data, capsys, file, content, words):
    (data / file).write_text(content)
    assert words in fails(capsys, "inspect", data, "--metric", "length")


def test_inspect_shows_ties_extremes_and_the_pool_without_torch(data):
    code = (
        "import sys; from fairseq_curriculum.cli.main import main; "
        "assert main(sys.argv[1:]) == 0; assert 'torch' not in sys.modules"
    )
    flags = ["--metric", "edit-distance", "--competence-steps", 50, "--examples", 1]
    shown = run("python", "-c", code, "inspect", data, *flags, "--plot", data / "p.png").stdout
    assert "2 distinct values; 66.7% of pairs share theirs" in shown
    assert "easiest:\n  1 (line 3)" in shown
    assert "hardest:\n  2 (line 2)\n    is here\n    here is \\x1b[2J here" in shown
    assert ["32", "0.800", "2", "2"] in [line.split() for line in shown.splitlines()]
    assert (data / "p.png").read_bytes().startswith(b"\x89PNG")


def test_a_dictionary_of_other_data_is_named(data, capsys):
    (data / "dict.src.txt").write_text("is 1\n")
    assert "beyond its dictionary's 5 types" in fails(capsys, "annotate", data)


def test_one_language_is_enough_to_choose_the_reverse_direction(data):
    assert main(["annotate", str(data), "-s", "tgt", "--metric", "length"]) == 0
    assert np.load(data / "train.tgt-src.difficulty.length.npy").tolist() == [4, 4, 1]
