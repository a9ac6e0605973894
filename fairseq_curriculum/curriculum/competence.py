"""The competence schedule of Platanios et al. (2019), as Kadotani et al. (2021) use it."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.curriculum.pacing import BUILT_IN, PACINGS
from fairseq_curriculum.curriculum.user_code import number_from
from fairseq_curriculum.errors import UserError

_MOST_TABULATED = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Competence:
    """c(t): what the `pacing` gives at t / T, up to `most`. After T it stays as it is.

    `pacing` is a registered name, or a .npy file of competences at even steps from 0 to T.
    """

    steps: int
    init: float = 0.01
    power: float = 2.0
    pacing: str = "root"
    most: float = 1.0

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise UserError(f"--competence-steps must be at least 1, not {self.steps}")
        if not 0 <= self.init <= 1:
            raise UserError(f"--competence-init must lie between 0 and 1, not {self.init}")
        if not 0 < self.power < math.inf:
            raise UserError(f"--competence-power must be above 0, not {self.power}")
        if not 0 < self.most <= 1:
            raise UserError(f"--competence-max must be above 0 and at most 1, not {self.most}")
        if self.pacing == "geometric" and not self.init:
            raise UserError("--pacing geometric cannot grow from 0; raise --competence-init")
        if self.pacing not in BUILT_IN:
            self._check(self.table)

    def __call__(self, updates: int) -> float:
        updates = min(updates, self.steps)
        if self.pacing in BUILT_IN:
            return min(self.most, self._function(updates / self.steps))
        return min(self.most, float(self.table[updates * (len(self.table) - 1) // self.steps]))

    def is_growing(self, updates: int) -> bool:
        return self(updates) < self(self.steps)

    @cached_property
    def table(self) -> NDArray[np.float64]:
        """Of a user's pacing. Loader workers get these values, and need not import its file."""
        if self.pacing.endswith(".npy") and Path(self.pacing).is_file():
            with suppress(ValueError, EOFError):
                if len(stored := np.asarray(np.load(self.pacing), dtype=np.float64).ravel()):
                    return stored
            raise UserError(f"{self.pacing} holds no numbers; save the competences with numpy")
        if self.pacing not in PACINGS:
            raise UserError(
                f"there is no pacing {self.pacing!r}; choose from {', '.join(PACINGS)}, or give "
                "--user-dir the file that registers it"
            )
        function, who = self._bound(), f"the pacing {self.pacing}"
        last = min(self.steps, _MOST_TABULATED)
        return np.array([number_from(function, (t / last,), who) for t in range(last + 1)])

    @cached_property
    def _function(self) -> Callable[[float], float]:
        return self._bound()

    def _bound(self) -> Callable[[float], float]:
        function, settings = PACINGS[self.pacing], {"init": self.init, "power": self.power}
        taken = inspect.signature(function).parameters
        return partial(function, **{name: settings[name] for name in settings if name in taken})

    def _check(self, table: NDArray[np.float64]) -> None:
        faults = {
            "a competence must be above 0 and at most 1": ~((table > 0) & (table <= 1)),
            "that is less than before, and a competence must not fall": (
                np.diff(table, prepend=0) < 0
            ),
        }
        for rule, is_broken in faults.items():
            for at in np.flatnonzero(is_broken)[:1]:
                progress = at / max(1, len(table) - 1)
                raise UserError(
                    f"the pacing {self.pacing} gives {table[at]:g} at progress {progress:g}; {rule}"
                )


def steps_for_share(share: float, max_update: int) -> int:
    """T for `--competence-share`."""
    if not 0 < share <= 1:
        raise UserError(f"--competence-share is {share}; give a share above 0 and at most 1")
    if max_update <= 0:
        raise UserError("--competence-share is a share of --max-update; give that too")
    return max(1, round(share * max_update))
