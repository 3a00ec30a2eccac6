"""Recipes that a user types or lists in a table: to add, to predict, to fix or to correct."""

import re
from collections.abc import Mapping, Sequence

from evohedra.sheets import columns, slots
from evohedra.sheets.results import ResultReader, Told, std_names
from evohedra.tables import layout, unused
from evohedra.tables.cells import fold
from evohedra.tables.source import TYPED, Source
from evohedra.tables.table import Table
from evohedra.tables.values import Column, RowReader
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.explain import suggest
from evohedra_schemas.pairs import split_pairs
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem

_ADVICE = "Nothing was changed."


def read_points(problem: Problem, source: Source) -> list[Point]:
    """The values that each row states."""
    return _rows(problem, *_open(problem, source))


def read_catalogue(problem: Problem, source: Source) -> list[Point]:
    """The same, with None for each empty cell of a variable's column."""
    table, found = _open(problem, source)
    _refuse_near_misses(table, problem, found)
    empty: Point = dict.fromkeys(found)
    return [empty | point for point in _rows(problem, table, found)]


def _open(problem: Problem, source: Source) -> tuple[Table, dict[str, int]]:
    table = Table(source, [*problem.columns, *problem.slots])
    found = find_variables(table, problem)
    return table, found or {name: table.require(name) for name in problem.columns}


def find_variables(table: Table, problem: Problem) -> dict[str, int]:
    """The column of each variable and component that has one, with units taken off its numbers."""
    found = columns.named(table, problem.columns)
    if table.name != TYPED:  # Whoever types time=2h expects a conversion, and must be refused.
        columns.take_units(table, problem, found)
    return slots.unfold(table, problem, found)


def log_other_columns(table: Table, found: Mapping[str, int]) -> None:
    others = unused.left_out(table, found.values())
    unused.note_left_out(table, dict.fromkeys(others, "for being no variable or component"))
    unused.log_notes(table)


def _rows(problem: Problem, table: Table, found: Mapping[str, int]) -> list[Point]:
    variables = columns.variable_columns(problem, found)
    if len(table.rows) > 1:
        keep_data(table, problem, variables, {})
    points = _stated(table, problem, variables)
    log_other_columns(table, found)
    return [point for point in points if point or len(points) == 1]


def _refuse_near_misses(table: Table, problem: Problem, found: Mapping[str, int]) -> None:
    """A variable without a column is left to the search, which must not happen by a slip."""
    missing = [name for name in problem.columns if name not in found]
    for header in table.unused(found.values()).values():
        # Wider than `split_unit`, or `Pt (mg) weighed` would pass as a note, and leave Pt free.
        without_unit = re.sub(r"\s*[(\[].*", "", header)
        same = [f" Did you mean {name!r}?" for name in missing if fold(name) == fold(without_unit)]
        if hint := next(iter(same), "") or suggest(header, missing):
            raise InputError(f"{table.name}: the column {header!r} is no variable.{hint}")


def typed_values(problem: Problem, pairs: Sequence[str]) -> Point:
    """Values of variables, from NAME=VALUE for each."""
    typed = split_pairs(pairs, problem)
    for name, text in typed.items():
        if name not in problem.columns or not text.strip():
            raise InputError(f"{name}={text} does not give a variable or a component a value.")
    return read_points(problem, Source.typed(typed))[0] if typed else {}


def read_correction(problem: Problem, typed: Mapping[str, str], stored: Told) -> tuple[Point, Told]:
    """The doses that were typed, and the stored result with the typed values in their places."""
    names = [*problem.columns, *(objective.name for objective in problem.objectives)]
    names += std_names(problem)
    refuse(PointReader(problem).results({n: 0 for n in typed if n in problem.formulas}).values())
    for name, text in typed.items():
        if name not in names and not slots.is_slot_name(problem, name):
            raise InputError(f"{name!r} is not a name in the problem.{suggest(name, names)}")
        if name in problem.columns and not text.strip():
            raise InputError(f"{name} needs a value. Give what was really used. {_ADVICE}")
    # A known error is read beside its value, so an untouched value is put in as it is stored.
    grades = problem.grades(stored.values)
    kept = {
        name: grades.get(name, f"{stored.bounds.get(name, '')}{value:.17e}")
        for name, value in stored.values.items()
        if name in names and name not in typed
    }
    table = Table(Source.typed({**typed, **kept}), names)
    found = slots.unfold(table, problem, table.columns(names))
    results = columns.result_columns(problem, found, optional=False)
    if not table.rows:
        return {}, stored
    (row,) = table.rows
    (told,), bad_cells = ResultReader(table, problem, results, found).read([row])
    wrong = PointReader(problem).results({n: v for n, v in told.values.items() if n in typed})
    refuse(bad_cells.get(0, []) + columns.by_cell(table, row, results, wrong), _ADVICE)
    (doses,) = _stated(table, problem, columns.variable_columns(problem, found))
    untouched = {name: side for name, side in stored.bounds.items() if name not in told.values}
    return doses, Told(stored.values | told.values, untouched | told.bounds, told.std)


def _stated(table: Table, problem: Problem, variables: Mapping[str, Column]) -> list[Point]:
    rows = list(table.rows)
    values = RowReader(table, variables).read_rows(rows)
    _, wrong = PointReader(problem).of_columns(values.columns, len(rows))
    points = list(values.filled())
    mistakes = []
    for position in sorted(values.mistakes.keys() | wrong.keys()):
        # A value that is not stated may still come from the plate, or from the stored result.
        stated = {k: text for k, text in wrong.get(position, {}).items() if k in points[position]}
        mistakes += values.mistakes.get(position, [])
        mistakes += columns.by_cell(table, rows[position], variables, stated)
    refuse(mistakes, _ADVICE)
    return points


def keep_data(
    table: Table, problem: Problem, variables: Mapping[str, Column], results: Mapping[str, Column]
) -> None:
    row_reader = RowReader(table, variables)
    point_reader = PointReader(problem)

    def has_result(row: int) -> bool:
        return not results or columns.result_word(table, row, results.values()) != ""

    def names_point(row: int) -> bool:
        cells, errors = row_reader.read(row)
        missing = point_reader.point(cells)[1].keys() & variables.keys()
        return bool(cells) and not errors and not missing and has_result(row)

    def begins_with_label(row: int) -> bool:
        index, first = next((j, cell) for j, cell in enumerate(table.rows[row]) if cell != "")
        is_label = any(one.index == index and one.has(first) for one in variables.values())
        return is_label and row > table.header_row

    numeric = columns.numeric({**variables, **results})
    layout.keep_data(table, numeric, names_point, is_data=begins_with_label)
