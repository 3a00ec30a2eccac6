"""Reads the NAME=VALUE pairs in which a person types a recipe or a result."""

from collections.abc import Iterable, Mapping

from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.outcomes import std_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import amount_column


def split_pairs(
    items: Iterable[str], problem: Problem, former: Mapping[str, str] = {}
) -> dict[str, str]:
    """Splits each NAME=VALUE. A name may itself hold an equals sign, or be a `former` one."""
    names = [*problem.columns, *(objective.name for objective in problem.objectives)]
    names += [std_name(objective.name) for objective in problem.measured] + problem.slots
    found = {}
    for item in items:
        matches = [name for name in (*names, *former) if item.startswith(f"{name}=")]
        if not matches and (slot := item.partition(amount_column("") + "="))[1]:
            matches = [amount_column(slot[0])]  # A sheet may have slots that the problem has not.
        if not matches:
            hint = suggest(item.partition("=")[0], names)
            raise InputError(f"{item!r} is not NAME=VALUE with a name in the problem.{hint}")
        name = max(matches, key=len)
        found[former.get(name, name)] = item.removeprefix(f"{name}=")
    return found
