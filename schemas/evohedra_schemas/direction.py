"""Which way is better. Everything that compares results goes through here.

Results, models and messages hold values as they were measured. This module needs no numpy, so that
ranking does not load it; `evohedra_worker.acquisition.utility` builds on it for several objectives.
"""

import math
from typing import Protocol, Self, TypeVar, cast

from evohedra_schemas.objectives import Objective, at_least


class _Numeric(Protocol):
    def __neg__(self) -> Self: ...

    def __abs__(self) -> Self: ...

    def __sub__(self, other: float, /) -> Self: ...


Values = TypeVar("Values", bound=_Numeric)


def lower_is_better(objective: Objective) -> bool:
    return objective.goal == "minimize"


def utility(objective: Objective, value: Values) -> Values:
    """A measured value, or an array of them, on a scale where larger is better."""
    if objective.value is not None:
        return cast("Values", -abs(value - objective.value))
    return -value if lower_is_better(objective) else value


def reaches(objective: Objective, value: float, target: float) -> bool:
    """Whether the value is at least as good as the target, round-off aside."""
    low, high = on_target(objective, target)
    return at_least(value, low) and at_least(high, value)


def on_target(objective: Objective, target: float) -> tuple[float, float]:
    """The values that reach a target. For a value to match, the target is a distance from it."""
    if objective.value is not None:
        return objective.value - target, objective.value + target
    return (-math.inf, target) if lower_is_better(objective) else (target, math.inf)
