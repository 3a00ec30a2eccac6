"""A user's table as a problem with its points, so that the campaign's models can learn from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evohedra.drafts import bookkeeping, columns
from evohedra.drafts.dataset_rows import Inputs, points_and_targets
from evohedra.sheets import exported
from evohedra.tables import kinds, layout, units, unused
from evohedra.tables.cells import (
    fold,
    is_unmeasured,
    shown,
)
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import validated
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical

MIN_ROWS = 5
_IDS = {"", "id", "unnamed:0"}
_COUNTERS = {"name", "no", "nr", "run", "row", "index", "sample", "experiment"}


@dataclass(frozen=True)
class Dataset:
    problem: Problem
    target: str
    points: list[Point]
    values: list[float]
    classes: tuple[str, ...] = ()
    """If the target is text, its labels; the values are then positions in this list."""
    notes: Sequence[str] = ()
    in_percent: Collection[str] = ()
    """The columns that hold only percentages. They are read as shown, so 62% is 62."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each column whose cells have one, as `69 °C` has."""
    unused: Collection[str] = ()
    """The columns that are no input."""
    inputs: Inputs = field(default_factory=dict)


def read(
    source: Source, target: str, ignore: Collection[str] = (), classes: bool = False, **search: Any
) -> Dataset:
    """Every other column is an input: a number if most of its cells are, and else a category."""
    table = Table(source, [target])
    target_column = table.require(target)
    ignored = set(map(table.require, ignore))
    exported = _exported(table, table.header[target_column])
    skipped = {target_column, *ignored, *exported}
    inputs = [column for column in range(len(table.header)) if column not in skipped]
    unit_of = _take_units(table, [target_column, *inputs])
    _keep_measured(table, target_column, inputs)
    notes = table.notes
    if len(table.rows) < MIN_ROWS:
        raise InputError(
            f"{source.name}: it has {len(table.rows)} usable rows, and needs {MIN_ROWS}."
        )

    inputs = [
        column for column in inputs if any(_texts(table, column)) and not _is_copy(table, column)
    ]
    contents = {column: columns.column_at(table, column) for column in inputs}
    reasons = dict.fromkeys(exported, "for being an export's results and bookkeeping")
    for column, content in contents.items():
        if reason := _reason_to_leave_out(table, content):
            reasons[column] = reason
    inputs = [column for column in inputs if column not in reasons]
    by_name = {table.header[column]: contents[column] for column in inputs}
    others = unused.left_out(table, [target_column, *ignored, *inputs])
    unused.note_left_out(table, {one: reasons.get(one, "for having no name") for one in others})
    variables = [_variable(table, column) for column in inputs]
    for column in inputs:
        if _is_identifier(table, column):
            notes.append(f"the column {table.header[column]!r} is read as labels")
    labels = tuple(_variable(table, target_column).get("values", ())) if classes else ()

    objectives = [{"name": target, "goal": "maximize"}]
    data = {"name": "table", "objectives": objectives, "variables": variables, "search": search}
    names_by_column = {column: table.header[column] for column in inputs} | {target_column: target}
    in_percent = {
        name for column, name in names_by_column.items() if kinds.is_all_percent(table, column)
    }
    problem = _problem(source, data)
    points, values = points_and_targets(table, problem, labels, in_percent, by_name)
    for variable in variables:
        if "bounds" in variable:
            numbers: list[Any] = [point[variable["name"]] for point in points]
            variable["bounds"] = [min(numbers), max(numbers)]
    not_inputs = set(table.header) - set(names_by_column.values())
    problem = _problem(source, data)
    return Dataset(
        problem, target, points, values, labels, notes, in_percent, unit_of, not_inputs, by_name
    )


def read_like(dataset: Dataset, source: Source) -> Dataset:
    """Another table with the same columns, such as one to test on."""
    problem = dataset.problem
    table = Table(source, [*problem.columns, problem.objectives[0].name])
    target_column = table.require(problem.objectives[0].name)
    inputs = [table.require(name) for name in problem.columns]
    labelled = [table.require(v.name) for v in problem.variables if isinstance(v, Categorical)]
    numeric = [column for column in [target_column, *inputs] if column not in labelled]
    for name, unit in _take_units(table, numeric).items():
        if dataset.units.get(name, unit) != unit:
            raise InputError(
                f"{source.name}: the column {name!r} is in {unit} here, and in "
                f"{dataset.units[name]} in the first table. Convert it."
            )
    _keep_measured(table, target_column, inputs)
    if not table.rows:
        raise InputError(f"{source.name}: no row has a value of {problem.objectives[0].name}.")
    known = [column for column, name in enumerate(table.header) if name in dataset.unused]
    others = unused.left_out(table, [target_column, *inputs, *known])
    unused.note_left_out(table, dict.fromkeys(others, "since the first table lacks them"))
    points, values = points_and_targets(table, problem, (), dataset.in_percent, dataset.inputs)
    notes = [f"{source.name}: {note}" for note in table.notes]
    return Dataset(problem, dataset.target, points, values, notes=notes)


def _take_units(table: Table, used: Sequence[int]) -> dict[str, str]:
    """The units that were taken off, by the folded name of their column."""
    found = units.take_units(table, used)
    return {fold(table.header[column]): units.plain_unit(unit) for column, unit in found.items()}


def _keep_measured(table: Table, target_column: int, inputs: Sequence[int]) -> None:
    """Drops titles, units and totals, and the rows that have no value of the target."""
    used = [
        target_column,
        *(column for column in inputs if table.header[column] and any(table.cells(column))),
    ]
    is_number_target = target_column in layout.keep_any_data(table, used)
    exported.drop_uncounted(table)
    # Where the target is text, None or NA may well be one of its classes.
    lacks_target = is_unmeasured if is_number_target else lambda cell: cell == ""
    if unmeasured := [row for row in table.rows if lacks_target(table.cell(row, target_column))]:
        table.notes.append(
            f"rows left out for having no {table.header[target_column]}: {len(unmeasured)}"
        )
        table.drop(unmeasured)


def _problem(source: Source, data: object) -> Problem:
    return validated(Problem, data, where=source.name)


def _is_copy(table: Table, column: int) -> bool:
    """Cells that are merged across two columns appear in both."""
    name = table.header[column]
    return bool(name) and table.column(name) != column


def _texts(table: Table, column: int) -> list[str]:
    return [shown(table.cell(row, column)) for row in table.rows]


def _variable(table: Table, column: int) -> dict[str, Any]:
    """A number's bounds are set once its cells have been read."""
    name = table.header[column]
    is_amount = kinds.holds_numbers(table, column) and not _is_identifier(table, column)
    labels = set() if is_amount else set(kinds.usual_spellings(list(table.cells(column)))) - {""}
    if not labels:  # Errors are then refused cell by cell.
        return {"name": name, "type": "continuous", "bounds": [0, 0]}
    return {"name": name, "type": "categorical", "values": sorted(labels)}


def _is_identifier(table: Table, column: int) -> bool:
    is_named_so = kinds.is_identifier(table.header[column], table.cells(column))
    return is_named_so and kinds.holds_numbers(table, column)


def _reason_to_leave_out(table: Table, column: columns.Column) -> str | None:
    if bookkeeping.holds_dates(column) or bookkeeping.holds_notes(column):
        return "for holding dates or notes"
    if _only_names_rows(table, column.position):
        return "for only naming or counting the rows"
    return None


def _only_names_rows(table: Table, column: int) -> bool:
    name = fold(table.header[column]).strip(".#")
    cells = _texts(table, column)
    if name in _IDS:
        return True
    if _is_identifier(table, column):
        return "" in cells or 2 * len(set(cells)) > len(cells)
    if not kinds.holds_numbers(table, column):
        return len(set(cells)) == len(cells)
    return name in _COUNTERS and kinds.counts_rows(cells)


def _exported(table: Table, target: str) -> set[int]:
    """In an export of ours, everything after the variables would give the target away."""
    if f"predicted {target}" not in table.header:
        return set()
    first = next(
        column for column, name in enumerate(table.header) if f"predicted {name}" in table.header
    )
    return set(range(first, len(table.header)))
