"""Writing so that nothing half-done bears a final name."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_curriculum.errors import UserError

_REMEDIES = {
    errno.ENOSPC: "free some space there, or write to another disk",
    errno.EDQUOT: "free some space there, or write to another disk",
    errno.EFBIG: "raise the limit that `ulimit -f` shows, or write to another disk",
    errno.EROFS: "write to another disk",
}


def _cannot_write(place: object, cause: OSError) -> UserError:
    remedy = _REMEDIES.get(cause.errno or 0, "check that place, or name another")
    return UserError(f"cannot write {place}: {cause.strerror or cause}; {remedy}")


@contextmanager
def writing(place: object) -> Iterator[None]:
    """Names `place` if a write fails for lack of room, since the system's error names no file."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        cause = error if isinstance(error, OSError) else error.__context__  # as torch.save hides it
        if isinstance(cause, OSError) and cause.errno in _REMEDIES:
            raise _cannot_write(place, cause) from error
        raise


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a scratch name for a file or folder, and renames it to `path` on success.

    An existing file is replaced; an existing folder must be empty. The scratch name keeps the
    suffix, from which numpy and matplotlib choose their formats.
    """
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        # Any other file that it names is one that was being read.
        named = Path(str(error.filename2 or error.filename or path))
        if path.is_relative_to(named) or named.is_relative_to(scratch):
            raise _cannot_write(path, error) from error
        raise
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        elif scratch.exists():
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
