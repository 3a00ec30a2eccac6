"""Versions of a problem: what may change, and how old results go on teaching the models."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from pydantic import ValidationError

from evohedra_schemas.base import Point
from evohedra_schemas.descriptors import DescriptorTable
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import explain, validated
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import EarlierResult, Measurement
from evohedra_schemas.search import Search
from evohedra_schemas.variables import Categorical, Discrete, Mixture, Range, Variable

Learned = Sequence[Measurement | EarlierResult]


def widened(versions: Sequence[Problem], results: Learned) -> Problem:
    """The last version, with every label and component that ever was added back and forbidden.

    Its allowed points are the same, and it can describe every earlier one.
    """
    own = [one.point for one in results if not isinstance(one, EarlierResult)]
    others = [one.point for one in results if isinstance(one, EarlierResult)]
    return with_labels_of(versions, own, others)


def changed(problem: Problem, **fields: object) -> Problem:
    """Checked anew. `model_copy` would keep what the problem has worked out from its old fields."""
    stated = {name: getattr(problem, name) for name in problem.model_fields_set}
    return validated(Problem, stated | fields)


def same_but_for_budget(old: Problem, new: Problem) -> bool:
    parts = Problem.model_fields.keys() - {"search"}
    settings = Search.model_fields.keys() - {"budget"}
    return all(getattr(old, part) == getattr(new, part) for part in parts) and all(
        getattr(old.search, key) == getattr(new.search, key) for key in settings
    )


def with_former_fidelities(versions: Sequence[Problem]) -> Problem:
    """The widened problem, which can also read the rows of a cheaper fidelity that is gone."""
    problem = widened(versions, [])
    former = {one.name: one for version in versions for one in version.fidelities[:-1]}
    today = {one.name for one in problem.fidelities}
    gone = [one for name, one in former.items() if today and name not in today]
    return (
        problem.model_copy(update={"fidelities": (*gone, *problem.fidelities)}) if gone else problem
    )


def with_labels_of(
    versions: Sequence[Problem], own: Sequence[Point], of_other_campaigns: Sequence[Point] = ()
) -> Problem:
    """The same, for points of this campaign and of others."""
    points = [*own, *of_other_campaigns]
    today = versions[-1]
    taken = {
        *today.columns,
        *(v.name for v in today.variables),
        *(o.name for o in today.objectives),
        *(d.name for d in today.derived),
        *today.slots,
    }
    variables: list[object] = []
    constraints: list[object] = []
    for variable in today.variables:
        previous = [v for one in versions[:-1] for v in one.variables if v.name == variable.name]
        changes: dict[str, object] = {}
        if isinstance(variable, Categorical):
            if labels := _former_labels(variable, previous, points):
                changes = {"values": [*variable.values, *labels]}
                forbidden = {"type": "forbid", "when": {variable.name: labels}}
                constraints += [] if variable.is_measured else [forbidden]
        elif isinstance(variable, Mixture) and (
            components := sorted(_former_components(variable, previous, of_other_campaigns) - taken)
        ):
            bounds = variable.bounds | dict.fromkeys(components, (0, 0))
            changes = {"components": [*variable.components, *components], "bounds": bounds}
            # What is forbidden needs no slot.
            if variable.slots and not variable.active:
                changes["active"] = (0, len(variable.components))
            taken.update(components)
        variables.append(dict(variable) | changes if changes else variable)
    if variables == list(today.variables):
        return today
    fields = {name: getattr(today, name) for name in Problem.model_fields}
    return Problem.model_validate(
        fields | {"variables": variables, "constraints": [*today.constraints, *constraints]}
    )


def _former_labels(
    variable: Categorical, previous: Sequence[Variable], points: Sequence[Point]
) -> list[str]:
    """The labels that previous versions or imported results have, and the variable has not."""
    seen = {point.get(variable.name) for point in points}
    for version in previous:
        if isinstance(version, Categorical):
            seen.update(version.values)
    return sorted(label for label in seen.difference(variable.values) if isinstance(label, str))


def _former_components(
    mixture: Mixture, previous: Sequence[Variable], points: Sequence[Point]
) -> set[str]:
    """Those of previous versions, and those of earlier campaigns that have descriptors."""
    found = {name for one in previous if isinstance(one, Mixture) for name in one.components}
    if isinstance(mixture.descriptors, DescriptorTable):
        amounts = {
            name for point in points for name, value in point.items() if type(value) is float
        }
        found |= amounts.intersection(mixture.descriptors.labels)
    return found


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


def in_todays_columns(versions: Sequence[Problem], point: Point) -> Point:
    """Restated, and still with all that it has of variables and components that are gone."""
    today = versions[-1]
    if point.keys() == today.columns.keys():
        return point

    def is_part_of_it(name: str) -> bool:
        were = (one.columns[name] for one in reversed(versions) if name in one.columns)
        return point[name] not in (None, 0 if isinstance(next(were, None), Mixture) else None)

    gone = (name for name in point if name not in today.columns)
    return restated(today, point) | {name: point[name] for name in gone if is_part_of_it(name)}


def obstacles(
    versions: Sequence[Problem],
    new: Problem,
    results: Sequence[Measurement],
    earlier: Collection[EarlierResult],
    handed_out: Sequence[Point],
) -> Iterator[str]:
    """Changes after which the stored results, or the jobs that have none, would be misread."""
    old = versions[-1]
    results = [result for result in results if not result.is_blank]
    yield from _fidelity_obstacles(versions, new)
    told = {name for some in (results, earlier) for one in some for name in one.values}
    yield from _level_obstacles(versions, new, told)
    if new.name != old.name:
        yield f"name: it is {new.name!r}, and the campaign is {old.name!r}."
    names = {objective.name for objective in new.measured}
    if any(result.values and not names & result.values.keys() for result in results):
        kept = ", ".join(repr(objective.name) for objective in old.measured)
        yield Sentence.of(f"the stored results are of {kept}.", "keep-name", where="objectives")
    else:
        yield from _likely_renames(versions, new, results, handed_out)
    yield from _changed_assumptions(old, new, [*(one.point for one in results), *handed_out])
    for variable in new.variables:
        if isinstance(variable, Mixture):
            continue
        values = [
            r.point.get(variable.name, variable.assume) for r in results if variable.exists(r.point)
        ]
        values += [r.point[variable.name] for r in earlier if variable.name in r.point]
        if variable.is_measured:
            values = [value for value in values if value is not None]
        if None in values:
            yield Sentence.of("earlier results have no value of it.", "assume", where=variable.name)
        elif any(isinstance(value, str) != isinstance(variable, Categorical) for value in values):
            yield (
                f"{variable.name}: it cannot change between labels and numbers. Give it a new name."
            )


def _likely_renames(
    versions: Sequence[Problem],
    new: Problem,
    results: Sequence[Measurement],
    handed_out: Sequence[Point],
) -> Iterator[str]:
    """A thing that takes the place of a like one would lose its data, or be given false ones."""
    old = versions[-1]
    known = {part.name for one in versions for part in (*one.variables, *one.objectives)}
    kept = {part.name for part in (*new.variables, *new.objectives)}
    told = {name for result in results for name in result.values}
    pairs: list[tuple[Variable | Objective, Variable | Objective]] = [
        (gone, added)
        for gone, added in itertools.product(old.measured, new.measured)
        if gone.name in told and (gone.goal, gone.is_wanted) == (added.goal, added.is_wanted)
    ]
    if results or handed_out:
        pairs += [
            pair for pair in itertools.product(old.variables, new.variables) if share_values(*pair)
        ]
    for gone, added in pairs:
        if gone.name not in kept and added.name not in known:
            cause = (
                f"it may be {gone.name} renamed. If it is something else, remove {gone.name} in "
                "an update of its own."
            )
            yield Sentence.of(cause, "was", where=added.name, name=gone.name)


def share_values(a: Variable, b: Variable) -> bool:
    if isinstance(a, Categorical) and isinstance(b, Categorical):
        return not set(a.values).isdisjoint(b.values)
    if isinstance(a, Range | Discrete) and isinstance(b, Range | Discrete):
        ends = [one.bounds if isinstance(one, Range) else one.values for one in (a, b)]
        return max(map(min, ends)) <= min(map(max, ends))
    return False


def _changed_assumptions(old: Problem, new: Problem, points: Sequence[Point]) -> Iterator[str]:
    for name, variable in new.columns.items():
        assumed = old.columns[name].assume if name in old.columns else None
        if assumed is None or variable.assume in (None, assumed):
            continue
        if count := sum(name not in point and variable.exists(point) for point in points):
            yield (
                f"{name}: {count:,} stored recipes have it as {assumed!r} by its assume, so that "
                "cannot change. If they were made otherwise, correct them first."
            )


def _level_obstacles(versions: Sequence[Problem], new: Problem, told: set[str]) -> Iterator[str]:
    """A result is stored as its level's place in the list."""
    before = {one.name: one.levels or () for version in versions for one in version.measured}
    for objective in (one for one in new.measured if one.name in told and one.name in before):
        old, levels = before[objective.name], objective.levels or ()
        has_moved = any(old.index(one) != levels.index(one) for one in levels if one in old)
        if bool(old) != bool(levels) or has_moved or len(levels) < len(old):
            yield (
                f"{objective.name}: it has results, so its levels can only be renamed in place, or "
                "added at the end. Otherwise give it a new name."
            )


def with_assumed(problem: Problem, values: Point) -> Problem:
    """With these as the values of variables where a point gives none."""
    if not values:
        return problem
    return problem.with_variables(
        one.model_copy(update={"assume": values[one.name]}) if one.name in values else one
        for one in problem.variables
    )


def _fidelity_obstacles(versions: Sequence[Problem], new: Problem) -> Iterator[str]:
    counted = {one.fidelities[-1].name for one in versions if one.fidelities}
    cheaper = {name for one in versions for name in one.cheaper_fidelities}
    last = {one.name for one in new.fidelities[-1:]}
    for name in sorted((last & cheaper) | counted.intersection(new.cheaper_fidelities)):
        yield (
            f"fidelities: {name} cannot change between being the last and being a cheaper one. "
            "Create a new campaign, and import this one's export."
        )


def same_space(a: Problem, b: Problem) -> bool:
    parts = ("variables", "constraints", "formulas", "pipetting", "allowed_points")
    return all(getattr(a, part) == getattr(b, part) for part in parts)


def require_describable(problems: Sequence[Problem], results: Learned) -> None:
    try:
        widened(problems, results)
    except ValidationError as error:
        raise InputError(f"Together with the earlier results: {explain(error, None)[0]}") from None
