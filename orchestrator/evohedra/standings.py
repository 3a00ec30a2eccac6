"""Which results are the best."""

from collections.abc import Sequence

from evohedra_schemas.exchange import Result
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement


def best(problem: Problem, results: Sequence[Measurement]) -> Result | None:
    """The best measured point; of equals, the earliest."""
    objective = problem.objectives[0]
    top = max(results, key=lambda m: objective.sign * m.values[objective.name], default=None)
    return top and Result(id=top.tag, point=top.point, values=top.values, generation=top.generation)
