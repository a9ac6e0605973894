"""A study's folder: that it is ours to write, and experiment.json, which says what was run."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.loading import Recipe
from fairseq_curriculum.experiments.recipe.schema import SIZE
from fairseq_curriculum.stages.processes import locked_work
from fairseq_curriculum.stages.step import read_record
from fairseq_curriculum.storage.versioned import DamagedError, Format

logger = logging.getLogger(__name__)


class _Marker(TypedDict):
    command: str
    recipe: dict[str, Any]


_MARKER_FILE, _NAME = "experiment.json", "fairseq-curriculum experiment"
_FORMAT = Format(_NAME, 1, _Marker, "it is written anew")
_REPORT_FILES = ("report.html", "report.md", "report.json", "report-tables.tex", "figures")


def stored_recipe(out: Path) -> dict[str, Any]:
    """As it was last run; empty if that is not known."""
    with suppress(UserError):
        return _FORMAT.read(out / _MARKER_FILE)["recipe"]
    return {}


@contextmanager
def writing(out: Path, recipe: Recipe, command: str) -> Iterator[int]:
    """Makes the folder, or finds it to be a study's, and yields its lock for the runner."""
    with locked_work(out, "experiment") as lock:
        _require_own_folder(out, out / _MARKER_FILE)
        _require_primary_in_time(recipe, out)
        _FORMAT.write(out / _MARKER_FILE, {"command": command, "recipe": recipe.settings})
        yield lock


def _require_own_folder(out: Path, marker: Path) -> None:
    """Where the marker is damaged or gone, the steps' records show that the folder is a study."""
    ours = any(map(read_record, [*out.glob("runs/*"), *out.glob("data/*")]))
    if marker.is_file():
        try:
            _FORMAT.read(marker)
            return
        except DamagedError as error:
            remains = marker.read_bytes().strip(b"\0 \r\n")
            if ours or not remains or _NAME.encode() in remains:
                logger.warning(f"warning: {error}")
                return
    names = (marker.name, *_REPORT_FILES, "manifest.json")
    if not ours and (taken := [name for name in names if (out / name).exists()]):
        raise UserError(f"{out} holds {taken[0]}, which is not ours; choose another OUT")


def _require_primary_in_time(recipe: Recipe, out: Path) -> None:
    """To choose it after seeing the scores would escape the correction that they call for."""
    primary = recipe["primary"]
    stamp = out / f"primary-{primary}"
    if primary not in [arm.name for arm in recipe.arms] or stamp.is_file():
        return
    its_run = re.compile(rf"(({SIZE})-)?{re.escape(primary)}-seed\d+-")  # with any settings
    decoded = any(its_run.match(path.parts[-3]) for path in out.glob("runs/*/*/output.txt"))
    if decoded and (out / "report.json").is_file():
        raise UserError(
            f"{out} has already reported on {primary} without naming it as primary, which must be "
            "done beforehand; leave primary out"
        )
    stamp.touch()
