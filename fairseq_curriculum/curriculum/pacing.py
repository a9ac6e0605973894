"""Pacing functions: the competence at a `progress`, t / T, from 0 to 1."""

import math
from collections.abc import Callable
from typing import TypeVar

from fairseq_curriculum.curriculum.user_code import check_name

_Pacing = TypeVar("_Pacing", bound=Callable[..., float])
_STAGES = 5

PACINGS: dict[str, Callable[..., float]] = {}
BUILT_IN: list[str] = []


def register_pacing(name: str) -> Callable[[_Pacing], _Pacing]:
    """Makes a function of the progress a value of `--pacing`.

    It must stay above 0 and at most 1, and never fall. If it has parameters named `init` or
    `power`, they get `--competence-init` and `--competence-power`.
    """
    check_name("pacing", name, BUILT_IN)

    def register(function: _Pacing) -> _Pacing:
        PACINGS[name] = function
        return function

    return register


@register_pacing("root")
def root(progress: float, init: float, power: float) -> float:
    """Equation 3, for any root P: c = (t (1 - c0^P) / T + c0^P)^(1/P)."""
    if progress in (0, 1):  # the two ends are exact, which the formula in floating point is not
        return 1.0 if progress else init
    start = math.pow(init, power)
    return min(1.0, math.pow(progress * (1 - start) + start, 1 / power))


@register_pacing("geometric")
def geometric(progress: float, init: float) -> float:
    """c = c0^(1 - t/T): the pool grows by the same factor at each update."""
    return math.pow(init, 1 - progress)


@register_pacing("steps")
def steps(progress: float, init: float) -> float:
    """A fifth of the pairs at first, and another fifth after each quarter of T."""
    return max(init, (1 + math.floor(progress * (_STAGES - 1))) / _STAGES)


BUILT_IN += PACINGS
