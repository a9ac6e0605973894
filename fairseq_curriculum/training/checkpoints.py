"""What a user is told of a file that fairseq cannot open as a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_curriculum.errors import UserError


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Surrounds a call of fairseq's loaders, which the compat package keeps to plain data."""
    if not path.is_file():
        raise UserError(f"{path} is not a file; name a checkpoint such as checkpoint_best.pt")
    try:
        yield
    except (AssertionError, LookupError, OSError, RuntimeError, TypeError) as error:
        raise UserError(
            f"{path} is not a whole fairseq checkpoint of a translation task ({error!r}); name "
            "one that fairseq-train has finished writing"
        ) from error
