"""Variables that have one value for a whole batch, such as the temperature of one furnace."""

from collections.abc import Sequence

from evohedra_schemas.base import Point
from evohedra_schemas.constraints import Constraint, Forbid, Linear
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete
from evohedra_worker.arrays import Floats
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.points import decode, encode, usual_value


def shared_values(space: Space, points: Floats) -> Point:
    """The values of the shared variables at the first of the points; none if there are none."""
    if not len(points):
        return {}
    (first,) = decode(space, points[:1])
    columns = zip(space.names, space.variables, strict=True)
    return {name: first[name] for name, variable in columns if variable.shared}


def with_shared_values(problem: Problem, shared: Point, also: Sequence[Constraint] = ()) -> Space:
    """The space to search: with these values fixed, and the measured variables as they usually are.

    Its rows mean the same as those of the whole space.
    """
    rules = list(also)
    usual = {name: usual_value(problem.columns[name]) for name in problem.observed}
    for name, value in (_as_searched(problem, shared) | usual).items():
        variable = problem.columns[name]
        if isinstance(variable, Categorical | Discrete):
            others = [other for other in variable.values if other != value]
            if others:
                rules.append(Forbid.model_validate({"when": {name: others}}))
        else:
            rules.append(Linear.model_validate({"terms": {name: 1}, "min": value, "max": value}))
    return space_of(problem.model_copy(update={"constraints": (*problem.constraints, *rules)}))


def _as_searched(problem: Problem, values: Point) -> Point:
    """With each amount whose volume was rounded put back on its step."""
    if not (problem.pipetting and values):
        return values
    space = space_of(problem)
    (row,) = encode(space, [values])
    columns = {name: space.column[name] for name in values}
    on_steps = {name: float(row[j]) for name, j in columns.items() if space.rounding_error[j]}
    return values | {name: value for name, value in on_steps.items() if value}


def is_settled(problem: Problem, shared: Point) -> bool:
    """Whether every shared variable has its value."""
    return all(name in shared for name, variable in problem.columns.items() if variable.shared)
