"""The rows of a DataFrame as points, one for each row."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from evohedra.sheets import columns, recipes
from evohedra.tables import frames
from evohedra.tables.table import Table
from evohedra.tables.values import RowReader
from evohedra_schemas.base import Point
from evohedra_schemas.errors import refuse
from evohedra_schemas.explain import suggest
from evohedra_schemas.points import WEIGHING, PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Mixture

if TYPE_CHECKING:
    from pandas import DataFrame


def point_of_each_row(
    problem: Problem, frame: "DataFrame", advice: str, *, to_make: bool = False
) -> list[Point]:
    """The values that each row states. No row is passed over, so answers line up with the frame.

    A point `to_make` may leave out a shared value, which it then gets from the plate.
    """
    table = Table(frames.source_of(frame), [*problem.columns, *problem.slots])
    found = recipes.find_variables(table, problem)
    for name, variable in problem.columns.items():
        is_optional = variable.shared if to_make else variable.assume is not None
        if not (is_optional or variable.when or isinstance(variable, Mixture)):
            table.require(name)
    variables = columns.variable_columns(problem, found)
    row_reader = RowReader(table, variables)
    point_reader = PointReader(problem)
    points = []
    mistakes = []
    for row in range(table.header_row + 1, table.header_row + 1 + len(frame)):
        if row not in table.rows:
            mistakes.append(table.message(row, None, "it has no values."))
            continue
        cells, errors = row_reader.read(row)
        point, wrong = point_reader.point(cells, to_make=to_make)
        if errors:  # A bad cell would be reported again, as a missing value.
            wrong = {name: sentence for name, sentence in wrong.items() if name in cells}
        elif not wrong:
            wrong = dict(_components_without_column(problem, table, found, point))
        if to_make:
            unsaid = {name for name in wrong if problem.columns[name].shared} - cells.keys()
            wrong = {name: sentence for name, sentence in wrong.items() if name not in unsaid}
        mistakes += errors + columns.by_cell(table, row, variables, wrong)
        points.append(cells)
    refuse(mistakes, advice)
    recipes.log_other_columns(table, found)
    return points


def _components_without_column(
    problem: Problem, table: Table, found: Mapping[str, int], point: Point
) -> Iterator[tuple[str, str]]:
    """A misspelt component would pass as an extra column, and its amounts would be taken as 0."""
    for mixture in problem.variables:
        if not isinstance(mixture, Mixture) or not mixture.exists(point):
            continue
        absent = [name for name in mixture.components if name not in found]
        amount = sum(float(point[name] or 0) for name in mixture.components)
        total = mixture.total
        total = float(point[total] or 0) if isinstance(total, str) else total
        if absent and amount < (1 - WEIGHING) * total:
            unused = table.unused(found.values()).values()
            hint = next(filter(None, (suggest(name, unused) for name in absent)), "")
            sentence = (
                f"{mixture.name} sums to {amount:g} of {total:g}, "
                f"and there is no column {' or '.join(map(repr, absent))}.{hint}"
            )
            yield absent[0], sentence
