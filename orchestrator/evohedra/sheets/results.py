"""What a row tells beside its recipe: results, bounds, known errors, and its other cells."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evohedra.sheets import columns
from evohedra.sheets.exported import with_first_id
from evohedra.tables import kinds
from evohedra.tables.cells import FAULT, UNMAKEABLE, Raw, as_displayed, fold, is_name, shown
from evohedra.tables.numbers import is_number
from evohedra.tables.table import Table
from evohedra.tables.values import Column, RowReader
from evohedra_schemas.base import Meta
from evohedra_schemas.objectives import Side
from evohedra_schemas.outcomes import as_meta, split_bound, std_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED

DISTINCT_NAMES = 0.9
"""The share of a column's cells that differ, if it names the rows."""
MAX_NAME_CHARS = 60
MIN_PLAIN_NAMES = 10


@dataclass(slots=True)
class Told:
    """The results in one row, by objective. A level is its place in the list of levels."""

    values: dict[str, float] = field(default_factory=dict)
    bounds: dict[str, Side] = field(default_factory=dict)
    std: dict[str, float] = field(default_factory=dict)

    def for_outcome(self, problem: Problem) -> dict[str, Any]:
        """The fields of an `Outcome`, which takes a level by its name."""
        grades = problem.grades(self.values)
        values = {name: value for name, value in self.values.items() if name not in grades}
        return {"values": values, "grades": grades, "bounds": self.bounds, "std": self.std}


def std_names(problem: Problem) -> list[str]:
    """The columns of known errors, unless the problem has another use for such a name."""
    taken = {*problem.columns, *(one.name for one in problem.objectives), *problem.formulas}
    names = (std_name(one.name) for one in problem.measured if not one.levels)
    return [name for name in names if name not in taken]


class _ResultCells(RowReader):
    """Explains `failed` and `unmakeable` in a row that they cannot be true of."""

    def __init__(self, table: Table, results: Mapping[str, Column]) -> None:
        super().__init__(table, results)
        self._results = results

    def value(self, name: str, cell: Raw, planned: object = None) -> float | str | None:
        column = self._results[name]
        if fold(cell) not in (FAULT, UNMAKEABLE) or column.has(cell):
            return super().value(name, cell, planned)
        if column.may_mean_fail(cell):
            raise ValueError(
                f"{cell!r} could be the grade fail, or a fault of the instrument. Write fail for "
                "the grade. For a fault, write failed in every result of the row. If there is no "
                "other, leave this one empty and reject the job."
            )
        wanted = " or ".join(column.labels) if column.labels else "a number"
        raise ValueError(
            f"{cell!r} says that the whole experiment gave no result, so it cannot stand beside "
            f"one. Write {wanted}, or leave the cell empty."
        )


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
        self._values = _ResultCells(table, results)
        names = std_names(problem)
        self._std_columns = {
            name: replace(column, index=found[std_name(name)], optional=True, takes_bounds=False)
            for name, column in results.items()
            if std_name(name) in names and std_name(name) in found
        }
        self._stds = RowReader(table, self._std_columns)

    def read(self, rows: Sequence[int]) -> tuple[list[Told], dict[int, list[str]]]:
        """What each row tells, and for the position of each with bad cells a message on each."""
        table = self._table
        values = self._values.read_rows(rows)
        told = [Told({}, {}, {}) for _ in rows]
        all_cells = table.cells_of(rows, [column.index for column in self._results.values()])
        for (name, numbers), cells in zip(values.columns.items(), all_cells, strict=True):
            takes_bounds = self._results[name].takes_bounds
            for one, number, cell in zip(told, numbers, cells, strict=True):
                if number is not None:
                    one.values[name] = float(number or 0)
                    if takes_bounds and isinstance(cell, str) and (bound := split_bound(cell)):
                        one.bounds[name] = bound[0]
        mistakes = values.mistakes
        if self._std_columns:
            for position, messages in self._add_stds(rows, told).items():
                mistakes.setdefault(position, []).extend(messages)
        # Whoever reads the recipes reports the rows that cannot be read at all.
        refused = table.row_mistakes(rows[position] for position in mistakes)
        return told, {at: one for at, one in mistakes.items() if rows[at] not in refused}

    def _add_stds(self, rows: Sequence[int], told: Sequence[Told]) -> dict[int, list[str]]:
        """Gives the results their known errors. Returns the messages on bad cells."""
        stds = self._stds.read_rows(rows)
        for name, numbers in stds.columns.items():
            for position, (one, number) in enumerate(zip(told, numbers, strict=True)):
                if number is None or name not in one.values:
                    continue
                one.std[name] = float(number or 0)
                if one.std[name] < 0:
                    text = "a standard deviation cannot be below 0."
                    column = self._std_columns[name].index
                    message = self._table.message(rows[position], column, text)
                    stds.mistakes.setdefault(position, []).append(message)
        return stds.mistakes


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
        if is_name(name)
    }


def name_columns(table: Table, names: Mapping[int, str]) -> list[int]:
    """Those of the other columns that name the rows: names first, then ids, then numbers."""
    rows = sum(1 for _ in table.body())
    plain: list[int] = []
    ids: list[int] = []
    numbers: list[int] = []
    for column, header in sorted(names.items()):
        cells = [cell for cell in table.cells(column) if cell != ""]
        texts = list(map(shown, cells[:: len(cells) // kinds.SAMPLED_CELLS + 1]))
        if (
            2 * len(cells) < rows
            or len(set(cells)) < DISTINCT_NAMES * len(cells)
            or kinds.holds_dates(texts)
        ):
            continue
        if kinds.holds_numbers(table, column):
            if kinds.is_identifier(header, cells) or kinds.counts_rows(cells):
                numbers.append(column)
        elif _are_names(texts, len(cells)):
            (ids if fold(header) == "id" else plain).append(column)
    return plain + ids + numbers


def _are_names(sample: Sequence[str], count: int) -> bool:
    """Of `count` texts that nearly all differ. A few are names only if they are numbered."""
    is_short = max(map(len, sample), default=0) <= MAX_NAME_CHARS
    is_numbered = all(any(map(str.isdigit, text)) for text in sample)
    return is_short and (count >= MIN_PLAIN_NAMES or is_numbered) and not kinds.holds_wells(sample)


def row_name(table: Table, row: int, columns: Sequence[int]) -> str:
    """From the first of the `name_columns` that it has, or else its place in its file."""
    for column in columns:
        if (cell := table.cell(row, column)) != "" and not shown(cell).startswith(IMPORTED):
            return f"{table.header[column]} {shown(cell)}" if is_number(cell) else shown(cell)
    return f"{table.row_name(row)} of {table.file_name}"


def meta(table: Table, row: int, names: Mapping[int, str]) -> Meta:
    """The row's filled cells in these columns, as text."""
    if not names:
        return {}
    texts: dict[object, object] = {}
    for column, name in names.items():
        cell = table.cell(row, column)
        if cell != "":
            text = as_displayed(cell)
            # Two columns may have one name, such as "notes".
            is_second = name in texts and texts[name] != text
            texts[name] = f"{texts[name]}; {text}" if is_second else text
    return with_first_id(as_meta(texts))
