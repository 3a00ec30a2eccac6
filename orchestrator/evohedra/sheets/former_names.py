"""Reads a sheet that was written before something was renamed."""

from collections.abc import Collection, Mapping

from evohedra.tables.cells import fold, shown
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra_schemas.problem import Problem
from evohedra_schemas.renames import Renames
from evohedra_schemas.variables import Categorical


def table_in_todays_names(
    source: Source,
    names: Collection[str],
    problem: Problem,
    renames: Renames,
    mapping: Mapping[str, str] | None = None,
) -> Table:
    """As `Table`. A column that has a former name counts only where none has today's.

    `mapping` has the table's own names for some of the problem's.
    """
    former = {old: new for old, new in renames.columns.items() if old not in names}
    table = Table(source, [*names, *former])
    for old, column in table.columns(former).items():
        if table.column(former[old]) is None:
            table.header[column] = former[old]
    for name, labels in renames.labels.items():
        variable = problem.columns.get(name)
        found = table.column((mapping or {}).get(name, name))
        if found is not None and isinstance(variable, Categorical):
            _relabel(table, found, labels, variable.values)
    for column in table.columns(problem.slots if renames.names else ()).values():
        _relabel(table, column, renames.names, problem.columns)
    return table


def _relabel(table: Table, column: int, former: Mapping[str, str], todays: Collection[str]) -> None:
    known = set(map(fold, todays))
    folded = {fold(old): new for old, new in former.items() if fold(old) not in known}
    for row in table.body():
        if (cell := table.cell(row, column)) != "":
            cells = table.rows[row] = list(table.rows[row])
            cells[column] = former.get(shown(cell)) or folded.get(fold(cell)) or cell
