"""Reads the rows of a table as whole experiments: a point, its results and its other cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evohedra.sheets import columns, exported, results
from evohedra.sheets.exported import NO_MARKS, Marks
from evohedra.sheets.results import ResultReader, Told
from evohedra.tables.cells import FAULT, UNMAKEABLE, Raw, has_no_value, shown
from evohedra.tables.table import Table
from evohedra.tables.values import RowReader
from evohedra_schemas.base import Meta, Point
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem

ROWS_AT_ONCE = 1000
"""This many rows stay in the CPU's cache while one column after another is read."""
_WITHOUT_VALUES = (UNMAKEABLE, *exported.SET_ASIDE)
"""The statuses with which a row of an export is an experiment although it has no result."""


@dataclass(slots=True)
class Experiment:
    """One that has no values is unmakeable, unless an export says that it failed."""

    point: Point
    told: Told
    meta: Meta
    cheaper_fidelity: str | None = None
    marks: Marks = NO_MARKS
    name: str | None = None


def read_experiments(
    table: Table, problem: Problem, found: Mapping[str, int], plate: int | None = None
) -> tuple[list[Experiment], int, list[str]]:
    """The experiments, how many rows have no result, and the mistakes in the other rows.

    `plate` is the column that says which rows were measured together.
    """
    reader = _Reader(table, problem, found, plate)
    rows = list(table.rows)
    for first in range(0, len(rows), ROWS_AT_ONCE):
        reader.read(rows[first : first + ROWS_AT_ONCE])
    return reader.experiments, reader.empty, reader.mistakes


def _plate_name(cell: Raw) -> str:
    """Letter case tells no two plates apart."""
    return " ".join(shown(cell).upper().split())


class _Reader:
    def __init__(
        self, table: Table, problem: Problem, found: Mapping[str, int], plate: int | None
    ) -> None:
        self._table = table
        self._variables = columns.variable_columns(problem, found)
        self._measured = columns.result_columns(problem, found)
        self._fidelity = columns.fidelity(problem, table)
        self._cheaper_fidelities = problem.cheaper_fidelities
        self._others = results.meta_columns(table, problem, found.values())
        self._names = results.name_columns(table, self._others)
        self._point_reader = PointReader(problem)
        self._variable_reader = RowReader(table, self._variables, new_labels=True)
        self._result_reader = ResultReader(table, problem, self._measured, found)
        self._fidelity_reader = RowReader(table, self._fidelity)
        self._marks = exported.marks(table)
        self._plate = plate
        self.experiments: list[Experiment] = []
        self.empty = 0
        self.mistakes: list[str] = []

    def read(self, all_rows: Sequence[int]) -> None:
        table = self._table
        words = {row: columns.result_word(table, row, self._measured.values()) for row in all_rows}
        for row in all_rows if self._marks else ():
            if words[row] == "" and self._marks.get(row, NO_MARKS).status in _WITHOUT_VALUES:
                words[row] = UNMAKEABLE
        rows = [row for row in all_rows if words[row] not in ("", FAULT)]
        self.empty += len(all_rows) - len(rows)

        cells = self._variable_reader.read_rows(rows)
        points, bad_points = self._point_reader.of_columns(
            cells.columns, len(rows), new_labels=True
        )
        told, bad_results = self._result_reader.read(rows)
        fidelities, bad_fidelities = self._read_fidelities(rows)
        for position, row in enumerate(rows):
            errors = cells.mistakes.get(position, [])
            if position in bad_results and words[row] != UNMAKEABLE:
                errors += bad_results[position]
            wrong = bad_points.get(position, {})
            if errors:  # A bad cell would be reported again, as a missing value.
                filled = cells.filled_at(position)
                wrong = {name: sentence for name, sentence in wrong.items() if name in filled}
            wrong |= self._point_reader.results(told[position].values)
            if position in bad_fidelities:
                errors += [one for one in bad_fidelities[position] if one not in errors]
            if self._plate is not None and has_no_value(table.cell(row, self._plate)):
                errors += [table.message(row, self._plate, "it names no plate. Fill in every row.")]
            if errors or wrong:
                errors += columns.by_cell(table, row, self._variables | self._measured, wrong)
                self.mistakes += errors
            else:
                meta = results.meta(table, row, self._others)
                marks = self._marks.get(row, NO_MARKS)
                if self._plate is not None:
                    marks = replace(marks, plate=_plate_name(table.cell(row, self._plate)))
                self.experiments.append(
                    Experiment(
                        points[position],
                        told[position],
                        meta,
                        fidelities[position],
                        marks,
                        results.row_name(table, row, self._names),
                    )
                )

    def _read_fidelities(
        self, rows: Sequence[int]
    ) -> tuple[list[str | None], dict[int, list[str]]]:
        """For each row its fidelity, or None for the last, and the mistakes by position."""
        if not self._fidelity:
            return [None] * len(rows), {}
        stated = self._fidelity_reader.read_rows(rows)
        names = stated.columns[FIDELITY]
        for position, name in enumerate(names):
            if name is None and position not in stated.mistakes:
                column = self._fidelity[FIDELITY].index
                message = self._table.message(rows[position], column, "the fidelity is missing.")
                stated.mistakes[position] = [message]
        cheaper = [str(name) if name in self._cheaper_fidelities else None for name in names]
        return cheaper, stated.mistakes
