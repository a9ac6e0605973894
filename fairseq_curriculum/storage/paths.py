"""Paths as users type them."""

from os import PathLike
from os.path import expanduser
from pathlib import Path


def expanded(path: str | PathLike[str]) -> Path:
    """As in a shell, `~name` stays as it is if there is no such user. pathlib's method raises."""
    return Path(expanduser(path))  # noqa: PTH111
