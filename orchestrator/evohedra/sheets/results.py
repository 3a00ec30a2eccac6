"""What a row tells beside its recipe: results, bounds, known errors, and its other cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from evohedra.sheets import columns
from evohedra.sheets.cells import Percentage, fold, shown
from evohedra.sheets.table import Table
from evohedra.sheets.values import Column, RowReader
from evohedra_schemas.base import Meta
from evohedra_schemas.objectives import Side
from evohedra_schemas.outcomes import as_meta, split_bound, std_name
from evohedra_schemas.problem import Problem


@dataclass(frozen=True, slots=True)
class Told:
    values: dict[str, float] = field(default_factory=dict)
    bounds: dict[str, Side] = field(default_factory=dict)
    std: dict[str, float] = field(default_factory=dict)


def std_names(problem: Problem) -> list[str]:
    """The columns of known errors, unless the problem has another use for such a name."""
    taken = {*problem.columns, *(one.name for one in problem.objectives), *problem.formulas}
    return [name for one in problem.measured if (name := std_name(one.name)) not in taken]


class ResultReader:
    def __init__(
        self,
        table: Table,
        problem: Problem,
        results: Mapping[str, Column],
        found: Mapping[str, int],
    ) -> None:
        """`found` has the columns of known errors, where there are any."""
        self._table = table
        self._results = results
        self._values = RowReader(table, results)
        names = std_names(problem)
        self._std_columns = {
            name: replace(column, index=found[std_name(name)], optional=True, takes_bounds=False)
            for name, column in results.items()
            if std_name(name) in names and std_name(name) in found
        }
        self._stds = RowReader(table, self._std_columns)

    def read(self, row: int) -> tuple[Told, list[str]]:
        """What the row tells, and a message for each bad cell."""
        table = self._table
        if table.row_mistake(row):  # Whoever reads its recipe says so.
            return Told(), []
        cells, mistakes = self._values.read(row)
        told = Told({name: float(value or 0) for name, value in cells.items()})
        for name in cells:
            cell = table.cell(row, self._results[name].index)
            if isinstance(cell, str) and (bound := split_bound(cell)):
                told.bounds[name] = bound[0]
        if self._std_columns:
            stds, bad_stds = self._stds.read(row)
            mistakes += bad_stds
            for name in filter(stds.__contains__, cells):
                told.std[name] = float(stds[name] or 0)
                if told.std[name] < 0:
                    text = "a standard deviation cannot be below 0."
                    mistakes.append(table.message(row, self._std_columns[name].index, text))
        return told, mistakes


def computed_columns(table: Table, problem: Problem, used: Collection[int]) -> dict[int, str]:
    """Those of derived values and computed objectives, which are never read."""
    names = {fold(name) for name in problem.formulas}
    return {j: name for j, name in table.unused(used).items() if fold(name) in names}


def meta_columns(table: Table, problem: Problem, used: Collection[int]) -> dict[int, str]:
    """The other columns and their names. A column with no name only counts the rows."""
    exported = columns.export_columns(table)
    ours = {*used, *exported, *computed_columns(table, problem, used)}
    return {
        column: name.rstrip("_") if exported else name  # An export may have had to add those.
        for column, name in table.unused(ours).items()
        if not name.startswith("Unnamed: ")
    }


def meta(table: Table, row: int, names: Mapping[int, str]) -> Meta:
    """The row's filled cells in these columns, as text."""
    texts: dict[object, object] = {}
    for column, name in names.items():
        cell = table.cell(row, column)
        if cell != "":
            text = f"{100 * cell:.14g}%" if isinstance(cell, Percentage) else shown(cell)
            # Two columns may have one name, such as "notes".
            is_second = name in texts and texts[name] != text
            texts[name] = f"{texts[name]}; {text}" if is_second else text
    return as_meta(texts)
