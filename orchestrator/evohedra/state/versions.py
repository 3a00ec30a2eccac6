"""Versions of a problem: what may change, and how old results go on teaching the models."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import explain
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.variables import Categorical, Mixture, Variable


def widened(versions: Sequence[Problem], results: Sequence[Measurement]) -> Problem:
    """The last version, with every label and component that ever was added back and forbidden.

    Its allowed points are the same, and it can describe every earlier one.
    """
    today = versions[-1]
    data = today.model_dump(mode="json")
    taken = {
        *today.columns,
        *(v.name for v in today.variables),
        *(o.name for o in today.objectives),
    }
    for variable, entry in zip(today.variables, data["variables"], strict=True):
        earlier = [v for version in versions for v in version.variables if v.name == variable.name]
        if isinstance(variable, Categorical):
            if labels := _former_labels(variable, earlier, results):
                entry["values"] += labels
                data["constraints"].append({"type": "forbid", "when": {variable.name: labels}})
        elif isinstance(variable, Mixture):
            mixtures = [one for one in earlier if isinstance(one, Mixture)]
            components = sorted({name for one in mixtures for name in one.components} - taken)
            entry["components"] += components
            entry["bounds"] |= dict.fromkeys(components, (0, 0))
            taken.update(components)
    return Problem.model_validate(data)


def _former_labels(
    variable: Categorical, earlier: Sequence[Variable], results: Sequence[Measurement]
) -> list[str]:
    """The labels that earlier versions or imported results have, and the variable has not."""
    seen = {result.point.get(variable.name) for result in results}
    for version in earlier:
        if isinstance(version, Categorical):
            seen.update(version.values)
    return sorted(label for label in seen - {*variable.values} if isinstance(label, str))


def restated(problem: Problem, point: Point) -> Point:
    """A point in the problem's columns. A component that it lacks is 0; a variable is assumed."""
    filled: Point = {}
    for name, variable in problem.columns.items():
        if name in point:
            filled[name] = point[name]
        elif variable.exists(point):
            filled[name] = 0.0 if isinstance(variable, Mixture) else variable.assume
        else:
            filled[name] = None
    return filled


def obstacles(old: Problem, new: Problem, results: Sequence[Measurement]) -> Iterator[str]:
    """Changes after which the stored results would be misread."""
    if new.name != old.name:
        yield f"name: it is {new.name!r}, and the campaign is {old.name!r}."
    names = {objective.name for objective in new.objectives}
    if any(result.values and not names & result.values.keys() for result in results):
        kept = ", ".join(repr(objective.name) for objective in old.objectives)
        yield f"objectives: the stored results are of {kept}. Keep that name."
    for variable in new.variables:
        if isinstance(variable, Mixture):
            continue
        values = [
            r.point.get(variable.name, variable.assume) for r in results if variable.exists(r.point)
        ]
        if None in values:
            yield (
                f"{variable.name}: earlier results have no value of it. Say what it was then, "
                "with assume = ..."
            )
        elif any(isinstance(value, str) != isinstance(variable, Categorical) for value in values):
            yield (
                f"{variable.name}: it cannot change between labels and numbers. Give it a new name."
            )


def same_space(a: Problem, b: Problem) -> bool:
    return (a.variables, a.constraints) == (b.variables, b.constraints)


def require_describable(problems: Sequence[Problem], results: Sequence[Measurement]) -> None:
    try:
        widened(problems, results)
    except ValidationError as error:
        raise InputError(f"Together with the earlier results: {explain(error, None)[0]}") from None
