"""Variables that have one value for a whole batch, such as the temperature of one furnace."""

from evohedra_schemas.base import Point
from evohedra_schemas.constraints import Constraint, Forbid, Linear
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete
from evohedra_worker.arrays import Floats
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.points import decode


def shared_values(space: Space, points: Floats) -> Point:
    """Those of the first point, if there is one."""
    names = [
        name for name, variable in zip(space.names, space.variables, strict=True) if variable.shared
    ]
    return {name: point[name] for point in decode(space, points[:1]) for name in names}


def with_shared_values(problem: Problem, shared: Point) -> Space:
    """The space with these values fixed. Its rows mean the same as those of the whole space."""
    rules: list[Constraint] = []
    for name, value in shared.items():
        variable = problem.columns[name]
        if not isinstance(variable, Categorical | Discrete):
            rules.append(Linear.model_validate({"terms": {name: 1}, "min": value, "max": value}))
        elif others := [other for other in variable.values if other != value]:
            rules.append(Forbid.model_validate({"when": {name: others}}))
    return space_of(problem.model_copy(update={"constraints": (*problem.constraints, *rules)}))
