"""Registers the plugin once fairseq is imported, in any import order and in spawned workers."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import fairseq_curriculum_compat

PLUGIN = "fairseq_curriculum"


def require_same_version(version: str, folder: Path) -> None:
    installed = fairseq_curriculum_compat.__version__
    if version != installed:
        raise SystemExit(
            f"error: {folder} is fairseq-curriculum {version}, but {installed} is installed; "
            f"install that copy, or pass --user-dir {PLUGIN} from another folder"
        )


@contextmanager
def register(fairseq: ModuleType) -> Iterator[None]:
    yield
    package = importlib.import_module(PLUGIN)
    require_same_version(package.__version__, Path(package.__path__[0]))
    importlib.import_module(f"{PLUGIN}.plugin")
