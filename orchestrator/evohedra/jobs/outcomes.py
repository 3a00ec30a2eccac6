"""From an outcome as it is told to the terms in which it is stored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evohedra_schemas.base import Point
from evohedra_schemas.errors import refuse
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.grades import as_text, read_results
from evohedra_schemas.problem import Problem
from evohedra_schemas.renames import Renames
from evohedra_schemas.variables import Categorical, Discrete, Range

MAX_LISTED_VALUES = 5


def in_todays_names(renames: Renames, outcome: Outcome) -> Outcome:
    if not renames:
        return outcome
    keys = ("values", "grades", "bounds", "std")
    changes: dict[str, Any] = {key: renames.keyed(getattr(outcome, key)) for key in keys}
    changes["retract"] = tuple(renames.columns.get(name, name) for name in outcome.retract)
    return outcome.model_copy(update=changes | {"point": renames.point(dict(outcome.point))})


def as_stored(problems: Sequence[Problem], outcomes: Iterable[Outcome]) -> list[Outcome]:
    """With each grade as its place among the levels, and what was measured in its point."""
    levels = {one.name: one.levels for problem in problems for one in problem.measured}
    graded = {name: some for name, some in levels.items() if some}
    found = []
    sentences = []
    for told in outcomes:
        outcome = _with_measured_in_point(problems[-1], told) if problems[-1].observed else told
        if graded or outcome.grades:
            values, mistakes = read_results(graded, {**outcome.values, **outcome.grades})
            exact = {*outcome.bounds, *outcome.std} & graded.keys()
            mistakes += [f"{name} has levels, and so no bound and no error." for name in exact]
            sentences += [f"{outcome.id}: {sentence}" for sentence in mistakes]
            outcome = outcome.model_copy(update={"values": values, "grades": {}})
        found.append(outcome)
    refuse(sentences)
    return found


def outside_bounds(problem: Problem, points: Mapping[str, Point]) -> list[str]:
    """A warning for each measured variable that is outside its bounds in these points, by id.

    Nobody can set such a variable, so its value may be true, and is not refused.
    """
    warnings = []
    for name in problem.observed:
        variable = problem.columns[name]
        if isinstance(variable, Range):
            low, high = variable.bounds
        elif isinstance(variable, Discrete):
            low, high = min(variable.values), max(variable.values)
        else:
            continue
        outside = [
            f"{value:g} in {id}"
            for id, point in points.items()
            if isinstance(value := point.get(name), int | float) and not low <= value <= high
        ]
        if outside:
            listed = ", ".join(outside[:MAX_LISTED_VALUES])
            if len(outside) > MAX_LISTED_VALUES:
                listed += f" and {len(outside) - MAX_LISTED_VALUES:,} more"
            warnings.append(
                f"{name} is outside its bounds of {low:g} to {high:g}: {listed}. It is taken as "
                "told, so correct it if that is a slip."
            )
    return warnings


def _with_measured_in_point(problem: Problem, outcome: Outcome) -> Outcome:
    """An evaluator gives it beside its results, where it would else be taken for a note."""
    changes: dict[str, dict[str, Any]] = {
        key: dict(getattr(outcome, key)) for key in ("values", "grades", "meta", "point")
    }
    point = changes["point"]
    for name in problem.observed:
        for part in (changes[key] for key in ("meta", "grades", "values") if name in changes[key]):
            point[name] = part.pop(name)
        if point.get(name) is not None and isinstance(problem.columns[name], Categorical):
            point[name] = as_text(point[name])
    return outcome.model_copy(update=changes)
