"""Which way is better. Everything that compares results goes through here.

Results, models and messages hold values as they were measured. This module needs no numpy, so that
ranking does not load it; `evohedra_worker.acquisition.utility` builds on it for several objectives.
"""

from typing import Protocol, Self, TypeVar

from evohedra_schemas.problem import Objective, at_least


class _Negatable(Protocol):
    def __neg__(self) -> Self: ...


Values = TypeVar("Values", bound=_Negatable)


def lower_is_better(objective: Objective) -> bool:
    return objective.goal == "minimize"


def utility(objective: Objective, value: Values) -> Values:
    """A measured value, or an array of them, on a scale where larger is better."""
    return -value if lower_is_better(objective) else value


def reaches(objective: Objective, value: float, target: float) -> bool:
    """Whether the value is at least as good as the target, round-off aside."""
    return at_least(utility(objective, value), utility(objective, target))
