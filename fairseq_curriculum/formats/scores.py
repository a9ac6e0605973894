"""A user's own difficulty scores: a text file with one number a line, or a .npy vector."""

import math
from array import array
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import LineReader


def read_scores(path: Path, *, count: int) -> NDArray[np.float64]:
    """Exactly `count` finite numbers."""
    scores = _read_npy(path) if path.suffix.lower() == ".npy" else _read_text(path)
    if len(scores) != count:
        raise UserError(
            f"{path} has {len(scores):,} scores but the data has {count:,} pairs (they part at "
            f"line {min(len(scores), count) + 1}); give one for each pair, in training order"
        )
    return scores


def _read_npy(path: Path) -> NDArray[np.float64]:
    try:
        stored = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise UserError(f"{path} is no array of numbers saved by numpy.save: {error}") from error
    if stored.dtype.kind not in "biuf" or sum(size > 1 for size in stored.shape) > 1:
        raise UserError(
            f"{path} holds {stored.dtype} of shape {stored.shape}; save one number a pair"
        )
    scores = np.array(stored, dtype=np.float64).ravel()
    if len(bad := np.flatnonzero(~np.isfinite(scores))):
        raise UserError(
            f"{path}, index {bad[0]} (line {bad[0] + 1} of the data): {scores[bad[0]]} is not a "
            "finite number; give every pair a score"
        )
    return scores


def _read_text(path: Path) -> NDArray[np.float64]:
    scores = array("d")
    gap = None
    lines = (part for line in LineReader().lines(path) for part in line.split("\r"))
    for number, text in enumerate(map(str.strip, lines), start=1):
        if not text:
            gap = gap or (number if scores else None)
            continue
        if gap:
            raise UserError(f"{path}, line {gap} is blank; give every pair a score")
        try:
            score = float(text.replace("−", "-"))
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise UserError(
                f"{path}, line {number}: {text[:40]!r} is not a finite number; write one "
                "score a line, with a decimal point and no header"
            )
        scores.append(score)
    return np.array(scores)
