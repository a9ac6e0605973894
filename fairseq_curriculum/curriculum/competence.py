"""The competence schedule of Platanios et al. (2019), as Kadotani et al. (2021) use it."""

import math
from dataclasses import dataclass

from fairseq_curriculum.errors import UserError


@dataclass(frozen=True, kw_only=True)
class Competence:
    """Equation 3, for any root P: c(t) = min(1, (t (1 - c0^P) / T + c0^P)^(1/P))."""

    steps: int
    init: float = 0.01
    power: float = 2.0

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise UserError(f"--competence-steps must be at least 1, not {self.steps}")
        if not 0 <= self.init <= 1:
            raise UserError(f"--competence-init must lie between 0 and 1, not {self.init}")
        if not 0 < self.power < math.inf:
            raise UserError(f"--competence-power must be above 0, not {self.power}")

    def __call__(self, updates: int) -> float:
        # The two ends are exact, which the formula in floating point is not.
        if updates >= self.steps:
            return 1.0
        if updates == 0:
            return self.init
        start = math.pow(self.init, self.power)
        return min(1.0, math.pow(updates * (1 - start) / self.steps + start, 1 / self.power))


def steps_for_share(share: float, max_update: int) -> int:
    """T for `--competence-share`."""
    if not 0 < share <= 1:
        raise UserError(f"--competence-share is {share}; give a share above 0 and at most 1")
    if max_update <= 0:
        raise UserError("--competence-share is a share of --max-update; give that too")
    return max(1, round(share * max_update))
