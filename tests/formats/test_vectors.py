import gzip
import tracemalloc
import zipfile

import numpy as np
import pytest

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.vectors import read_vectors
from support import real_data

ROWS = "1990 1 2 3\ncat 0.5 -1.5 2e-1\ndog 1.5 2.5 -0.2\n"
EXPECTED = {"1990": [1, 2, 3], "cat": [0.5, -1.5, 0.2]}


def saved(folder, content, name="vectors.txt"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(folder, members):
    with zipfile.ZipFile(folder / "glove.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return folder / "glove.zip"


def assert_expected(path, **options):
    read = read_vectors(path, {"1990", "cat", "absent"}, **options)
    assert (read.width, read.mean, set(read.vectors)) == (3, None, set(EXPECTED))
    for word, vector in read.vectors.items():
        np.testing.assert_array_equal(vector, np.float32(EXPECTED[word]), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "3 3\n" + ROWS.replace("\n", " \n"),
        "\ufeff3 3\r\n" + ROWS.replace("\n", "\r\n"),
        "\n" + ROWS.replace(" ", "\t") + "\n\n",
        ROWS.replace(" ", "  ").rstrip(),
        ROWS + "cat 9 9 9\n",
    ],
    ids=["glove", "word2vec", "windows", "tabs", "aligned", "repeated"],
)
def test_every_layout_gives_the_same_vectors(tmp_path, text):
    assert_expected(saved(tmp_path, text), width=3)


def test_gzip_and_zip_are_read_in_place(tmp_path):
    assert_expected(saved(tmp_path, gzip.compress(ROWS.encode()), "vectors.txt.gz"))
    assert_expected(zipped(tmp_path, {"only.txt": ROWS, "__MACOSX/._only.txt": "x"}))
    assert_expected(zipped(tmp_path, {"1d.txt": "cat 1.0\n", "3d.txt": ROWS}), member="3d.txt")


@pytest.mark.parametrize("member", [None, "9d.txt"])
def test_a_zip_without_a_clear_member_lists_its_members(tmp_path, member):
    with pytest.raises(UserError, match=r"holds 1d\.txt, 3d\.txt; name one"):
        read_vectors(zipped(tmp_path, {"1d.txt": "", "3d.txt": ROWS}), (), member=member)


def test_words_may_hold_spaces_and_unicode_separators(tmp_path):
    words = [". . .", "at\xa0home", "\xa0", "a\u2028b", "\x85", "route 66", "nan", "at"]
    path = saved(tmp_path, "".join(f"{word} {i}.0 0.5\n" for i, word in enumerate(words)))
    read = read_vectors(path, set(words))
    assert {word: vector[0] for word, vector in read.vectors.items()} == {
        word: i for i, word in enumerate(words)
    }


def test_the_mean_is_over_every_row_of_the_file(tmp_path):
    read = read_vectors(saved(tmp_path, "3 3\n" + ROWS), {"cat"}, with_mean=True)
    assert read.mean.tolist() == pytest.approx([1, 1, 1])
    assert list(read.vectors) == ["cat"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (ROWS, {"width": 300}, "line 1: the vectors are 3 wide but 300"),
        ("3 4\n" + ROWS, {}, "line 2: '1990' has 3 numbers"),
        (ROWS + "unwanted 0.1 0.2", {}, "line 4: 'unwanted' has 2 numbers"),
        (ROWS + "unwanted", {}, "line 4: 'unwanted' has 0 numbers"),
        (ROWS + "unwanted 0.1 0.2 0.3 0.4", {}, "line 4: 'unwanted' has 4 numbers"),
        (ROWS.replace("\ndog", "dog"), {}, "line 2: several rows run together"),
        (ROWS.replace("0.5", "0,5"), {}, "line 2: .*'0,5'"),
        (ROWS.replace("0.5", "nan"), {}, "line 2: a number is not finite"),
        (ROWS.replace("0.5", "1e99"), {}, "line 2: a number is not finite"),
        ("some other text\n", {}, "line 1: this is not a word followed by numbers"),
        ("", {}, "holds no word vectors"),
        (b"1 2\ncat \x00\x00\x80\xbf\x00\x00\x80\xbf", {}, "binary format"),
        (ROWS, {"member": "a.txt"}, r"is not a \.zip"),
    ],
)
def test_a_bad_file_gets_a_message(tmp_path, content, options, message):
    with pytest.raises(UserError, match=message):
        read_vectors(saved(tmp_path, content), {"cat"}, **options)


def test_a_missing_cut_or_endless_file_gets_a_message(tmp_path):
    whole = zipped(tmp_path, {"only.txt": ROWS}).read_bytes()
    for path, message in [
        (tmp_path / "absent.txt", "No such file"),
        (saved(tmp_path, whole[:-30], "cut.zip"), "cannot unzip"),
        (saved(tmp_path, gzip.compress(ROWS.encode())[:-9], "cut.gz"), "not a whole gzip"),
        (saved(tmp_path, "x" * 2_000_000), "line 1 is past the limit"),
    ]:
        with pytest.raises(UserError, match=message):
            read_vectors(path, {"cat"})


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = saved(tmp_path, "".join(f"w{i}{' 0.12345' * 300}\n" for i in range(4000)))
    tracemalloc.start()
    read = read_vectors(path, {"w3999"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(read.vectors) == ["w3999"]
    assert peak < path.stat().st_size / 10


def test_the_official_file_is_read_as_numpy_reads_it():
    path = real_data("glove/glove.840B.300d.head.txt")
    table = np.loadtxt(path, dtype=str, comments=None, encoding="utf-8")
    read = read_vectors(path, set(table[:, 0]))
    assert list(read.vectors) == list(table[:, 0])
    np.testing.assert_array_equal(list(read.vectors.values()), table[:, 1:].astype(np.float32))


def test_a_word_cut_inside_a_character_costs_only_that_word(tmp_path, caplog):
    path = saved(tmp_path, "2 3\n猫猫".encode()[:-1] + b" 1 2 3\ncat 4 5 6\n")
    assert read_vectors(path, {"cat", "猫"}).vectors.keys() == {"cat"}
    assert "1 of 2 words are not UTF-8 and were passed over, first on line 2" in caplog.text
