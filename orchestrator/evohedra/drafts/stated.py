"""Finds the columns whose roles the user has stated, and refuses a role that one cannot have."""

from collections.abc import Mapping, Sequence

from evohedra.drafts.columns import Column
from evohedra.tables.cells import fold
from evohedra_schemas import grades
from evohedra_schemas.drafts import GOALS, ColumnRole
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest


def find_stated(
    table: str, found: Sequence[Column], roles: Mapping[str, ColumnRole]
) -> dict[Column, ColumnRole]:
    """A list of candidates has no numbers, and need not have a column for its goal."""
    has_numbers = any(column.numbers is not None for column in found)
    stated: dict[Column, ColumnRole] = {}
    for name, role in roles.items():
        alike = [column for column in found if fold(column.name) == fold(name)]
        column = next((one for one in alike if one.name == name), next(iter(alike), None))
        if not column:
            if role in GOALS and not has_numbers:
                continue
            known = [one.name for one in found]
            hint = suggest(name, known) or f" It has: {', '.join(known)[:300]}."
            raise InputError(f"{table}: there is no column {name!r}.{hint}")
        is_result = role in (*GOALS, "result")
        if not (column.distinct or is_result or role == "ignore"):
            raise InputError(f"{table}: {column.name} is empty, so nothing shows what it can be.")
        if is_result and column.numbers is None and column.distinct:
            _require_levels(table, column, role)
        stated[column] = role
    return stated


def _require_levels(table: str, column: Column, role: ColumnRole) -> None:
    """Only yes and no have an order that is known, and a goal needs one."""
    has_levels = role == "result" and 1 < column.distinct <= grades.MAX_LEVELS
    if not (has_levels or grades.no_and_yes(column.labels)):
        raise InputError(
            f"{table}: {column.name} holds text, such as {column.labels[0]!r}, and a result must "
            "be a number, or yes or no. For grades, record it, and then put its levels in order "
            "and give it a goal."
        )
