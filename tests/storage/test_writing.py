"""Writers are kept apart, and a write that fails names its place and its cause."""

import errno
import fcntl
import resource
import sys
from contextlib import contextmanager

import pytest
import torch
from fairseq import checkpoint_utils

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.folders import Destination
from fairseq_curriculum.storage.lock import LOCK_FILE, locked
from fairseq_curriculum.storage.staging import staged, write_text
from support import run
from training.in_process import in_process
from training.runs import binarise, random_pairs

FOLDER = Destination(writer="test", marker="done", foreign=lambda _: [])


def names(folder):
    return [path.name for path in folder.iterdir()]


@pytest.fixture
def no_locks(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)


@contextmanager
def small_files():
    """Python ignores the signal, so a longer write fails with EFBIG."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_two_writers_are_kept_apart_where_locks_are_refused(tmp_path, no_locks):
    with FOLDER.replacing(tmp_path) as scratch:
        (scratch / "done").touch()
        with pytest.raises(UserError, match="another test is running"), FOLDER.replacing(tmp_path):
            pass
    assert names(tmp_path) == ["done"]
    with pytest.raises(KeyError), FOLDER.replacing(tmp_path / "new"):
        raise KeyError
    assert names(tmp_path) == ["done"]


def test_the_lock_file_of_a_killed_writer_is_taken_over(tmp_path, no_locks):
    take = f"lock = filelock.SoftFileLock({LOCK_FILE!r}); lock.acquire()"
    run("python", "-c", f"import filelock, os; {take}; os._exit(0)", cwd=tmp_path)
    assert names(tmp_path) == [LOCK_FILE]
    with locked(tmp_path, "test"):
        pass


def fill_folder(path):
    with FOLDER.replacing(path) as scratch:
        (scratch / "done").write_text("x" * 9000)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_text(path, "x" * 9000),
        lambda path: checkpoint_utils.torch_persistent_save(torch.zeros(90_000), str(path)),
        fill_folder,
    ],
)
def test_a_write_that_fails_is_named_and_leaves_nothing(tmp_path, write):
    with pytest.raises(UserError) as failure, small_files():
        write(tmp_path / "out")
    assert str(failure.value).startswith(f"cannot write {tmp_path / 'out'}: File too large; ")
    assert not names(tmp_path)


def test_a_file_that_is_read_meanwhile_is_not_taken_for_the_one_written(tmp_path):
    with pytest.raises(FileNotFoundError), staged(tmp_path / "out"):
        (tmp_path / "absent").read_text()


def test_fairseq_preprocess_names_its_folder(tmp_path):
    binarise(tmp_path, random_pairs(200))
    flags = "-s src -t tgt --trainpref train --destdir second"
    with pytest.raises(SystemExit, match=r"cannot write .*second: File too large"), small_files():
        in_process("preprocess", *flags.split(), cwd=tmp_path)


def test_a_full_standard_output_is_named(tmp_path, monkeypatch, capsys):
    (tmp_path / "a").write_text("a b c d\n")
    files = [
        str(tmp_path / "a"),
        "--source",
        str(tmp_path / "a"),
        "--reference",
        str(tmp_path / "a"),
    ]
    with (tmp_path / "out").open("w") as out, small_files():
        out.seek(5000)
        monkeypatch.setattr(sys, "stdout", out)
        assert main(["score", *files]) == 1
    assert "cannot write standard output" in capsys.readouterr().err
