"""What the results of one point say together, and whether that meets the limits."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from evohedra_schemas.computed import used_by
from evohedra_schemas.direction import utility
from evohedra_schemas.objectives import Objective, Side
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.status import Result

Replicates = list[Measurement]


def summary(group: Sequence[Measurement]) -> Result:
    first = group[0]
    return Result(
        id=first.trial,
        name=first.name,
        point=first.point,
        values=means(group),
        bounds=_bounds(group),
        std={name: _known_error(group, name) for one in group for name in one.std},
        meta={key: value for one in reversed(group) for key, value in one.meta.items()},
        replicates=len(group),
        generation=first.generation,
    )


def means(group: Sequence[Measurement]) -> dict[str, float]:
    if len(group) == 1:
        return group[0].values
    names = dict.fromkeys(name for one in group for name in one.values)
    return {
        name: statistics.fmean(one.values[name] for one in group if name in one.values)
        for name in names
    }


def worst_case(objectives: Sequence[Objective], group: Sequence[Measurement]) -> dict[str, float]:
    """The means, with each bound as bad as it may be: a purity of <99 meets no least purity."""
    values = means(group)
    bounds = _bounds(group)
    for objective in objectives if bounds else ():
        name = objective.name
        if name in bounds:
            far = objective.far_end(bounds[name])
            is_worse = objective.goal and utility(objective, far) < utility(objective, values[name])
            if is_worse or not objective.accepts(far):
                values = values | {name: far}
    return values


def _known_error(group: Sequence[Measurement], name: str) -> float:
    """Of the mean."""
    errors = [one.std.get(name, 0) for one in group if name in one.values]
    return math.hypot(*errors) / max(len(errors), 1)


def _bounds(group: Sequence[Measurement]) -> dict[str, Side]:
    """The mean of a bound and of exact values is a bound. That of opposite bounds is none."""
    if len(group) == 1:
        return group[0].bounds
    told = dict.fromkeys(pair for one in group for pair in one.bounds.items())
    side_counts = Counter(name for name, _ in told)
    return {name: side for name, side in told if side_counts[name] == 1}


def is_acceptable(problem: Problem, values: dict[str, float]) -> bool:
    """Whether the values meet every limit and include every goal."""
    return all(_is_met(one, values.get(one.name)) for one in problem.objectives)


def outstanding(problem: Problem, values: dict[str, float]) -> tuple[str, ...]:
    """The limits whose results are not back yet, if nothing else keeps the values from counting."""
    unmet = [one for one in problem.objectives if not _is_met(one, values.get(one.name))]
    if all(_awaits_result(problem, one, values) for one in unmet):
        return tuple(one.name for one in unmet)
    return ()


def _is_met(objective: Objective, value: float | None) -> bool:
    return objective.accepts(value) and not (value is None and objective.goal)


def _awaits_result(problem: Problem, objective: Objective, values: dict[str, float]) -> bool:
    if objective.goal or objective.name in values:
        return False
    if not objective.formula:
        return True
    # A formula that has all its results and still no value is undefined, and stays so.
    needed = used_by(problem.formulas[objective.name], problem.formulas)
    return any(one.name in needed and one.name not in values for one in problem.measured)


def utilities(problem: Problem, values: dict[str, float]) -> list[float]:
    """Of each goal. NaN for one that has no value."""
    return [utility(goal, values.get(goal.name, math.nan)) for goal in problem.goals]
