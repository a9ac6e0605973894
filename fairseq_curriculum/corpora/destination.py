"""Filling the output folder so that it never looks finished early and nothing foreign is lost."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairseq_curriculum.corpora.prepared import MANIFEST_FILE, MANIFEST_FORMAT
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.versioned import read_stored
from fairseq_curriculum.text.moses import CODES_FILE, PIPELINE_FILE

# Inside the output folder, which may be a mount point or the working directory.
SCRATCH = ".partial-prepare"
_ENTRIES = ("text", "bin", CODES_FILE, PIPELINE_FILE)
_SWAPPING = "swapping"
_SIDECARS = "bin/*.difficulty.*"


@contextmanager
def destination(out: Path) -> Iterator[Path]:
    """Yields a scratch folder, whose contents replace those of `out` on success."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file; OUT names the folder to write")
    created = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out):
        scratch = out / SCRATCH
        if (scratch / _SWAPPING).exists():
            _swap(scratch, out)
        _check_ours(out)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            _check_ours(out)
            for path in out.glob(_SIDECARS):  # a user's own scores may exist nowhere else
                if not (copy := scratch / "bin" / path.name).exists():
                    shutil.copy2(path, copy)
            (scratch / _SWAPPING).touch()
            _swap(scratch, out)
        finally:
            if not (scratch / _SWAPPING).exists():
                shutil.rmtree(scratch, ignore_errors=True)
            if created and not any(out.iterdir()):
                out.rmdir()


def _swap(scratch: Path, out: Path) -> None:
    """The manifest goes first and comes last. A later run can finish a swap that was killed."""
    if (scratch / MANIFEST_FILE).exists():
        (out / MANIFEST_FILE).unlink(missing_ok=True)
        if (scratch / PIPELINE_FILE).exists() and (scratch / "text").exists():
            (out / CODES_FILE).unlink(missing_ok=True)
        for name in (*_ENTRIES, MANIFEST_FILE):
            if (scratch / name).exists():
                if (out / name).is_dir():
                    (out / name).rename(scratch / f"old-{name}")
                (scratch / name).replace(out / name)
    (scratch / _SWAPPING).unlink()


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    descriptor = os.open(out, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise UserError(f"another prepare is writing {out}; wait for it") from error
        yield
    finally:
        os.close(descriptor)


def _check_ours(out: Path) -> None:
    """Only what the manifest lists may go. Sidecars that were added are carried over."""
    ours = {MANIFEST_FILE, "text", "bin"}
    if (out / MANIFEST_FILE).exists():
        try:
            ours.update(read_stored(out / MANIFEST_FILE, *MANIFEST_FORMAT)["files"])
        except UserError as error:
            raise UserError(f"{out} is left alone, so choose another OUT: {error}") from error
        ours.update(f"bin/{path.name}" for path in out.glob(_SIDECARS))
    else:
        ours.clear()
    for path in sorted([*out.iterdir(), *out.glob("text/*"), *out.glob("bin/*")]):
        name = path.relative_to(out).as_posix()
        if name not in ours and path.name not in (SCRATCH, ".DS_Store", "lost+found"):
            raise UserError(
                f"{out} holds {name}, which prepare did not write; choose a new or empty folder"
            )
