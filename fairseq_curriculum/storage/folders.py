"""Filling a folder so that it never looks finished early, and nothing foreign is lost."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lock import LOCK_FILE, locked
from fairseq_curriculum.storage.staging import write_text, writing

_SWAPPING = "swapping"
_HARMLESS = (".DS_Store", "lost+found", LOCK_FILE)


@dataclass(frozen=True, kw_only=True)
class Destination:
    """A kind of folder that the command `writer` writes, and may write again.

    `marker` is the file that shows it to be finished. For a folder that has one, `foreign` lists
    the paths within it that the command did not write.
    """

    writer: str
    marker: str
    foreign: Callable[[Path], Collection[Path]]

    @property
    def scratch(self) -> str:
        """Inside the folder, which may be a mount point or the working directory."""
        return f".partial-{self.writer}"

    @contextmanager
    def replacing(self, out: Path) -> Iterator[Path]:
        """Yields a scratch folder, whose contents replace those of `out` on success."""
        if out.exists() and not out.is_dir():
            raise UserError(f"{out} is a file; name a folder for {self.writer} to write")
        created, scratch = not out.exists(), out / self.scratch
        out.mkdir(parents=True, exist_ok=True)
        with writing(out), locked(out, self.writer):
            if (scratch / _SWAPPING).exists():
                self._swap(scratch, out)
            self._check_ours(out)
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                yield scratch
                self._check_ours(out)
                old = (path.name for path in out.iterdir() if self._counts(path))
                write_text(
                    scratch / _SWAPPING, "\n".join(n for n in old if not (scratch / n).exists())
                )
                self._swap(scratch, out)
            finally:
                if not (scratch / _SWAPPING).exists():
                    shutil.rmtree(scratch, ignore_errors=True)
                if created and all(path.name == LOCK_FILE for path in out.iterdir()):
                    shutil.rmtree(out)

    def _swap(self, scratch: Path, out: Path) -> None:
        """The marker goes first and comes last. A later run can finish a swap that was killed."""
        if (scratch / self.marker).exists():
            (out / self.marker).unlink(missing_ok=True)
            obsolete = (scratch / _SWAPPING).read_text(encoding="utf-8").splitlines()
            new = [p for p in scratch.iterdir() if not p.name.startswith(("old-", _SWAPPING))]
            for path in out.iterdir():
                if path.name in obsolete or scratch / path.name in new:
                    path.rename(scratch / f"old-{path.name}")
            for path in sorted(new, key=lambda path: path.name == self.marker):
                path.rename(out / path.name)
        (scratch / _SWAPPING).unlink()

    def _counts(self, path: Path) -> bool:
        return path.name not in (self.scratch, *_HARMLESS)

    def _check_ours(self, out: Path) -> None:
        try:
            foreign = self.foreign(out) if (out / self.marker).exists() else out.iterdir()
        except UserError as error:
            raise UserError(f"{out} is left alone, so choose another folder: {error}") from error
        if first := min(filter(self._counts, foreign), default=None):
            raise UserError(
                f"{out} holds {first.relative_to(out)}, which {self.writer} did not write; "
                "choose a new or empty folder"
            )
