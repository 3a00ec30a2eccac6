"""A user's table as a problem with its points, so that the campaign's models can learn from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from evohedra.sheets.grid import Source
from evohedra.sheets.numbers import meanings
from evohedra.sheets.table import Table, fold, shown
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.explain import explain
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


def read(
    source: Source, target: str, ignore: Collection[str] = (), classes: bool = False, **search: Any
) -> Dataset:
    """Every other column is an input: a number if most of its cells are, and else a category."""
    table = Table(source, [target])
    goal, notes = table.require(target), []
    skipped = {goal, *map(table.require, ignore)} | _exported(table, table.header[goal])
    table.drop_units([j for j in range(len(table.header)) if _is_numeric(table, j)])
    if unmeasured := [row for row in table.rows if table.cell(row, goal) == ""]:
        notes.append(f"rows left out for having no {target}: {len(unmeasured)}")
        table.drop(unmeasured)
    notes += table.notes
    if len(table.rows) < MIN_ROWS:
        raise InputError(
            f"{source.name}: it has {len(table.rows)} usable rows, and needs {MIN_ROWS}."
        )

    inputs = [j for j in range(len(table.header)) if j not in skipped and any(_texts(table, j))]
    names = [j for j in inputs if _only_names_rows(table, j)]
    notes += [
        f"the column {table.header[j]!r} is left out: it only names or counts the rows"
        for j in names
    ]
    variables = [_variable(table, j) for j in inputs if j not in names]
    labels = tuple(_variable(table, goal).get("values", ())) if classes else ()

    objectives = [{"name": target, "goal": "maximize"}]
    data = {"name": "table", "objectives": objectives, "variables": variables, "search": search}
    points, values = _cells(table, _validated(source, data), labels)
    for variable in variables:
        if "bounds" in variable:
            numbers: list[Any] = [point[variable["name"]] for point in points]
            variable["bounds"] = [min(numbers), max(numbers)]
    return Dataset(_validated(source, data), target, points, values, labels, notes)


def read_like(dataset: Dataset, source: Source) -> Dataset:
    """Another table with the same columns, such as one to test on."""
    problem = dataset.problem
    table = Table(source, [*problem.columns, problem.objectives[0].name])
    goal = table.require(problem.objectives[0].name)
    table.drop_units([goal])
    table.drop([row for row in table.rows if table.cell(row, goal) == ""])
    if not table.rows:
        raise InputError(f"{source.name}: no row has a value of {problem.objectives[0].name}.")
    return Dataset(problem, dataset.target, *_cells(table, problem, ()))


def _cells(
    table: Table, problem: Problem, classes: Sequence[str]
) -> tuple[list[Point], list[float]]:
    target = problem.objectives[0].name
    labels = {v.name: v.values for v in problem.variables if isinstance(v, Categorical)}
    labels |= {target: tuple(classes)} if classes else {}
    columns = {name: table.require(name) for name in [*problem.columns, target]}
    points, problems = [], []
    for row in table.rows:
        point, errors = table.record(row, columns, labels)
        problems += errors or [
            str(table.error(row, j, "it is empty."))
            for name, j in columns.items()
            if point[name] is None
        ]
        points.append(point)
    refuse(problems, "Mend these cells, or leave a column out with --ignore.")
    targets = [point.pop(target) for point in points]
    return points, [
        classes.index(value) if isinstance(value, str) else float(value or 0) for value in targets
    ]


def _validated(source: Source, data: object) -> Problem:
    try:
        return Problem.model_validate(data)
    except ValidationError as error:
        raise InputError(
            "\n".join(f"{source.name}: {line}" for line in explain(error, data))
        ) from None


def _is_numeric(table: Table, column: int) -> bool:
    cells = [cell for row in list(table.rows)[:1000] if (cell := table.cell(row, column)) != ""]
    numbers = sum(isinstance(cell, float) or bool(meanings(cell.rstrip("% "))) for cell in cells)
    return 2 * numbers > len(cells)


def _texts(table: Table, column: int) -> list[str]:
    return [shown(table.cell(row, column)) for row in table.rows]


def _variable(table: Table, column: int) -> dict[str, Any]:
    """A number's bounds are set once its cells have been read."""
    name = table.header[column]
    if _is_numeric(table, column):
        return {"name": name, "type": "continuous", "bounds": [0, 0]}
    return {
        "name": name,
        "type": "categorical",
        "values": sorted(set(_texts(table, column)) - {""}),
    }


def _only_names_rows(table: Table, column: int) -> bool:
    name, cells = fold(table.header[column]).strip(".#"), _texts(table, column)
    if name in _IDS:
        return True
    if not _is_numeric(table, column):
        return len(set(cells)) == len(cells)
    counts = any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))
    return counts and name in _COUNTERS


def _exported(table: Table, target: str) -> set[int]:
    """In an export of ours, everything after the variables would give the target away."""
    if f"predicted {target}" not in table.header:
        return set()
    first = next(j for j, name in enumerate(table.header) if f"predicted {name}" in table.header)
    return set(range(first, len(table.header)))
