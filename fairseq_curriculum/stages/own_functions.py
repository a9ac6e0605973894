"""A user's registered difficulty or pacing, in a run that another process trains."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.curriculum import pacing, sidecars
from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.curriculum.difficulty import (
    METRICS,
    REGISTERED,
    Difficulties,
    PairDifficulty,
    own_difficulties,
)
from fairseq_curriculum.curriculum.user_code import load_user_dir
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.stages.fingerprints import KEY_LENGTH, fingerprint
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.storage.staging import staged

_STEPS_UNTIL_KNOWN = 1000


def competence_of(flags: Flags) -> Competence:
    """As fairseq-train will build it from these flags."""
    _load_user_dir(flags)
    steps = str(flags.get("competence-steps"))
    try:
        return Competence(
            steps=int(steps) if steps.isdecimal() else _STEPS_UNTIL_KNOWN,
            init=float(flags.get("competence-init", Competence.init)),
            power=float(flags.get("competence-power", Competence.power)),
            pacing=str(flags.get("pacing", Competence.pacing)),
            most=float(flags.get("competence-max", Competence.most)),
        )
    except ValueError as error:
        raise UserError(f"a flag of the competence is no number: {error}") from error


def fingerprints(flags: Flags, data: Data) -> list[str]:
    """Of the functions' values, which change with any code or file that they depend on."""
    _load_user_dir(flags)
    found, name = [], flags["difficulty"]
    if name in own_difficulties():
        found.append("" if data.waits_for else _of_difficulty(name, REGISTERED[name], data.path))
    if _has_own_pacing(flags):
        found.append(_of_values(competence_of(flags).table))
    return found


def hand_over(flags: Flags, data: Data, work: Path) -> Flags:
    """fairseq-train cannot import what a script or a notebook registered, so it gets the values."""
    pairs, name = BinarisedPairs(data.path / "bin", "src", "tgt"), flags["difficulty"]
    for flag in sorted({"pacing", "competence-max"} & flags.keys()) if name == "none" else ():
        raise UserError(f"--{flag} needs a curriculum; add one, as by --difficulty edit-distance")
    is_own = name in own_difficulties() and not flags.get("user-dir")
    if is_own or name in METRICS.keys() - sidecars.annotated_names(pairs):
        sidecars.annotate(pairs, [name])
        _of_difficulty.cache_clear()
    if flags.get("user-dir") or not _has_own_pacing(flags):
        return flags
    table = competence_of(flags).table
    with staged(path := work / "pacing" / f"{_of_values(table)[:KEY_LENGTH]}.npy") as scratch:
        np.save(scratch, table)
    return flags | {"pacing": str(path)}


def _load_user_dir(flags: Flags) -> None:
    if place := flags.get("user-dir"):
        load_user_dir("" if place is True else place)


def _has_own_pacing(flags: Flags) -> bool:
    return flags["difficulty"] != "none" and flags.get("pacing", "root") not in pacing.BUILT_IN


@cache  # a study is planned again whenever a step ends
def _of_difficulty(name: str, _: PairDifficulty, prepared: Path) -> str:
    return _of_values(Difficulties(BinarisedPairs(prepared / "bin", "src", "tgt")).compute(name))


def _of_values(values: NDArray[np.float64]) -> str:
    return fingerprint(values.tobytes().hex())
