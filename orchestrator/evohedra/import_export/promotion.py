"""Columns that were kept as text, when a new version of the problem learns from them."""

from collections.abc import Sequence

from evohedra.jobs.revisions import revised
from evohedra.sheets import columns, results
from evohedra.sheets.results import ResultReader
from evohedra.state.repository import now
from evohedra.tables.cells import Raw, fold, has_no_value
from evohedra.tables.source import FrameSource
from evohedra.tables.table import Table
from evohedra.tables.values import RowReader
from evohedra_schemas import wording
from evohedra_schemas.errors import refuse
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement

_ADVICE = (
    "Nothing was changed. Exclude those results, and make this change again. Then let them count "
    "again, and correct each to give it its value. A mended file would be imported as new rows."
)


def promoted(old: Problem, new: Problem, stored: Sequence[Measurement]) -> list[Measurement]:
    """A revision of each result whose other cells give a new variable or objective its value."""
    known = set(_names(old))
    added = {fold(name): name for name in _names(new) if name not in known}
    cells = {one.trial: own for one in stored if added and (own := _cells(one, added))}
    if not cells:
        return []
    stored = [one for one in stored if one.trial in cells]
    names = list(dict.fromkeys(name for row in cells.values() for name in row))
    rows = [list[Raw](names), *([row.get(name, "") for name in names] for row in cells.values())]
    row_names = [wording.job(one.trial, None, one.name) for one in stored]
    table = Table(FrameSource("the stored cells", b"", rows=rows, row_names=row_names), names)
    found = table.columns(names)
    numbers = list(range(2, len(rows) + 1))
    table.rows = dict(zip(numbers, rows[1:], strict=True))  # Even one that looks like the header.
    variables = columns.variable_columns(new, found)
    outcomes = columns.result_columns(new, found)
    values = RowReader(table, variables, new_labels=True).read_rows(numbers)
    told, bad_results = ResultReader(table, new, outcomes, found).read(numbers)

    reader = PointReader(new)
    revisions, mistakes = [], []
    for position, result in enumerate(stored):
        point, wrong = reader.values(values.filled_at(position), new_labels=True)
        wrong |= reader.results(told[position].values)
        errors = values.mistakes.get(position, []) + bad_results.get(position, [])
        if errors := errors + columns.by_cell(
            table, numbers[position], variables | outcomes, wrong
        ):
            mistakes += [] if result.excluded else errors
            continue
        more = told[position] if result.values else results.Told()
        taken = set(map(fold, cells[result.trial]))
        changes = {
            "point": result.point | point,
            "values": result.values | more.values,
            "bounds": result.bounds | more.bounds,
            "std": result.std | more.std,
            "meta": {name: one for name, one in result.meta.items() if fold(name) not in taken},
            "received": now(),
        }
        revisions.append(revised(result, changes))
    refuse(mistakes, _ADVICE)
    return revisions


def _names(problem: Problem) -> list[str]:
    return [*problem.columns, *(one.name for one in problem.measured), *results.std_names(problem)]


def _cells(result: Measurement, added: dict[str, str]) -> dict[str, Raw]:
    cells: dict[str, Raw] = {}
    for key, one in result.meta.items():
        name = added.get(fold(key))
        cell = str(one) if isinstance(one, str | bool) else float(one)
        if (
            name
            and name not in result.point
            and name not in result.values
            and not has_no_value(cell)
        ):
            cells[name] = cell
    return cells
