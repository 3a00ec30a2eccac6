"""Reads what has been typed into a form, so that no page needs to know how numbers are written.

Where a number may stand, a page sends `{"$typed": "0,5"}` for any text but a plain number.
"""

from collections.abc import Mapping
from typing import Any

from evohedra.tables.numbers import AmbiguousNumberError, meanings, read_number
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError
from evohedra_schemas.http import RecipeFields
from evohedra_schemas.mistakes import Mistake, Place, Sentence, as_mistake
from evohedra_schemas.problem import Problem
from evohedra_schemas.search import whole_if_possible
from evohedra_schemas.variables import Mixture, Range, Variable

TYPED = "$typed"
MAX_DEPTH = 12


def read(node: Any, mistakes: list[Mistake], place: Place = ()) -> Any:
    """With each typed text as its number, or else as text. Ambiguous ones go to `mistakes`."""
    if len(place) > MAX_DEPTH:
        return node  # No problem is nested so deeply, and its validation says so.
    if isinstance(node, list):
        return [read(item, mistakes, (*place, index)) for index, item in enumerate(node)]
    if not isinstance(node, Mapping):
        return node
    if TYPED not in node:
        return {key: read(value, mistakes, (*place, key)) for key, value in node.items()}
    text = str(node[TYPED]).strip()
    try:
        return whole_if_possible(read_number(text, lambda _: set())) if meanings(text) else text
    except AmbiguousNumberError as error:
        mistakes.append(as_mistake(Sentence.of(str(error), place=place)))
    except ValueError:  # It is too large.
        pass
    return text


def recipe(problem: Problem, typed: Mapping[str, Any], leaves_roles_open: bool) -> RecipeFields:
    """A value for every field of the form, and the point that those make.

    With `leaves_roles_open`, a context or a measured variable that was not typed has no value.
    """
    mistakes: list[Mistake] = []
    given = read(dict(typed), mistakes)
    for name, value in given.items():
        if not isinstance(value, str | int | float | None):
            raise InputError(f"{name} takes one number or label.")
    values: Point = {
        name: given.get(name, None if leaves_roles_open and one.role else _first_value(one))
        for name, one in problem.columns.items()
    }
    point = dict(values)
    while gone := [name for name in point if not problem.columns[name].exists(point)]:
        point = {name: value for name, value in point.items() if name not in gone}
    totals = {
        one.name: values[one.total] if isinstance(one.total, str) else one.total
        for one in problem.variables
        if isinstance(one, Mixture)
    }
    return RecipeFields(values=values, point=point, totals=totals, mistakes=tuple(mistakes))


def _first_value(variable: Variable) -> float | str:
    if isinstance(variable, Mixture):
        return 0
    return variable.bounds[0] if isinstance(variable, Range) else variable.values[0]
