"""Sidecars: one raw difficulty value for each pair, stored beside the binarised data."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from fairseq_curriculum.curriculum.difficulty import (
    LOSS,
    METRICS,
    NONE,
    RANDOM,
    Difficulties,
    own_difficulties,
)
from fairseq_curriculum.curriculum.user_code import check_name
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.storage.versioned import Format

logger = logging.getLogger(__name__)


class _Description(TypedDict):
    metric: str
    settings: dict[str, Any]
    pairs: int
    fingerprint: str


_FORMAT = Format(None, 1, _Description, "")


def _paths(pairs: BinarisedPairs, name: str) -> tuple[Path, Path]:
    stem = f"{pairs.stem}.difficulty.{name}"
    return pairs.folder / f"{stem}.npy", pairs.folder / f"{stem}.json"


def annotated_names(pairs: BinarisedPairs) -> list[str]:
    files = pairs.folder.glob(f"{pairs.stem}.difficulty.*.json")
    return sorted(path.stem.rpartition(".")[2] for path in files)


def annotate(pairs: BinarisedPairs, names: Iterable[str]) -> None:
    """Computes and stores built-in or registered difficulties."""
    difficulties = Difficulties(pairs)
    for name in names:
        (values_path, described), origin = _paths(pairs, name), {}
        with suppress(UserError):  # what is missing or damaged is written anew
            origin = _FORMAT.read(described)["settings"]
        if origin and name not in METRICS:
            raise UserError(
                f"{values_path} holds scores that the difficulty {name} did not compute; register "
                "it under another name"
            )
        write_sidecar(pairs, name, difficulties.compute(name), settings=METRICS.get(name, {}))


def values_of(pairs: BinarisedPairs, name: str) -> NDArray[np.float64]:
    """A user's registered function is always run afresh, since it may have changed."""
    is_own = name in own_difficulties()
    return Difficulties(pairs).compute(name) if is_own else read_sidecar(pairs, name)


def check_own_name(name: str) -> None:
    check_name("difficulty", name, (*METRICS, RANDOM, NONE))


def name_for_column(column: str) -> str:
    """The column's own name, where a sidecar can bear it."""
    name = re.sub(r"[^\w-]+", "-", column).strip("-")[:80]
    is_taken = name in (*METRICS, RANDOM, NONE, "") or name.isdecimal()
    return f"column-{name}" if is_taken else name


def write_sidecar(
    pairs: BinarisedPairs, name: str, values: NDArray[np.float64], *, settings: dict[str, Any]
) -> None:
    values_path, description_path = _paths(pairs, name)
    description: _Description = {
        "metric": name,
        "settings": settings,
        "pairs": len(values),
        "fingerprint": pairs.fingerprint,
    }
    with staged(values_path) as scratch:
        np.save(content := BytesIO(), values)  # numpy's own writing hides why it failed
        scratch.write_bytes(content.getbuffer())
        # An old description must not vouch for new values if the next write never happens.
        description_path.unlink(missing_ok=True)
    _FORMAT.write(description_path, description)
    logger.info("wrote %s (%s pairs)", values_path, f"{len(values):,}")


def read_sidecar(pairs: BinarisedPairs, name: str) -> NDArray[np.float64]:
    """The memory-mapped values, once they are known to describe these very pairs."""
    if name in (RANDOM, NONE):
        raise UserError(f"{name} is a choice for fairseq-train, and has no stored values")
    values_path, description_path = _paths(pairs, name)
    how = f"--metric {name}" if name in METRICS else f"--from-file SCORES --name {name}"
    if name == LOSS:
        how = f"--metric {LOSS} --checkpoint FILE"
    remedy = f"run: fairseq-curriculum annotate {pairs.as_arguments} {how}"
    if not (values_path.exists() and description_path.exists()):
        others = ", ".join(other for other in annotated_names(pairs) if other != name) or "nothing"
        own = "" if name in (*METRICS, LOSS) else "give --user-dir the file that registers it, or "
        raise UserError(
            f"{pairs.folder} has no {name} sidecar (annotated: {others}); {own}{remedy}"
        )
    stored = replace(_FORMAT, remedy=remedy)
    current = stored.read(description_path)["fingerprint"] == pairs.fingerprint
    try:
        values: NDArray[np.float64] = np.load(values_path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise stored.damaged(values_path, error) from error
    if not current or values.shape != (len(pairs),):
        raise UserError(f"{values_path} is stale: the data changed since it was written; {remedy}")
    return values
