"""Registers the plugin once fairseq is imported, in any import order and in spawned workers."""

import importlib
from pathlib import Path

import fairseq_curriculum_compat
from fairseq_curriculum_compat.patching import afterwards

PLUGIN = "fairseq_curriculum"


def require_same_version(version: str, folder: Path) -> None:
    installed = fairseq_curriculum_compat.__version__
    if version != installed:
        raise SystemExit(
            f"error: {folder} is fairseq-curriculum {version}, but {installed} is installed; "
            f"install that copy, or pass --user-dir {PLUGIN} from another folder"
        )


@afterwards
def register(_: object) -> None:
    package = importlib.import_module(PLUGIN)
    require_same_version(package.__version__, Path(package.__path__[0]))
    importlib.import_module(f"{PLUGIN}.plugin")
