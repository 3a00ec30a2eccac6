"""Reads the rows of a table to learn from, once `datasets` has chosen its columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evohedra.drafts import columns, mixtures
from evohedra.state import outliers
from evohedra.tables.cells import has_no_value
from evohedra.tables.numbers import without_side
from evohedra.tables.table import Table
from evohedra.tables.values import Column, RowReader
from evohedra_schemas.base import Point
from evohedra_schemas.errors import refuse
from evohedra_schemas.objectives import Objective
from evohedra_schemas.points import WEIGHING
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical
from evohedra_schemas.wording import plural

Inputs = Mapping[str, columns.Column]
"""By name, the cells of the inputs in the table that the problem was made of."""
Totals = Mapping[tuple[str, ...], float]
"""The inputs that sum to a constant, as the parts of a mixture do, with that constant."""


def points_and_targets(
    table: Table,
    problem: Problem,
    classes: Sequence[str],
    in_percent: Collection[str],
    inputs: Inputs,
) -> tuple[list[Point], list[float]]:
    target = problem.objectives[0].name
    labels = {v.name: v.values for v in problem.variables if isinstance(v, Categorical)}
    if classes:
        labels[target] = classes
    # Mixtures matter only for gaps, and take seconds to find among hundreds of columns.
    totals = _totals(inputs) if _has_gaps(table, inputs) else {}
    components = {name for names in totals for name in names}
    used = {
        name: Column(
            table.require(name),
            labels.get(name),
            optional=name in components,
            in_percent=name in in_percent,
            takes_bounds=name == target and not classes,
        )
        for name in [*problem.columns, target]
    }
    points = _complete_rows(table, used, totals)
    targets = [point.pop(target) for point in points]
    if classes:
        return points, [classes.index(str(label)) for label in targets]
    values = [float(value or 0) for value in targets]
    table.notes += _doubts(table, used[target].index, problem.objectives[0], values)
    return points, values


def _complete_rows(table: Table, used: Mapping[str, Column], totals: Totals) -> list[Point]:
    """It refuses each bad cell, and each column that has empty ones."""
    reader = RowReader(table, used)
    points = []
    mistakes = []
    empty_rows: dict[str, list[int]] = {}
    for row in table.rows:
        point, errors = reader.read(row)
        if errors:
            mistakes += errors
            continue
        point |= _absent_components(point, totals)
        for name in used:
            if name not in point:
                empty_rows.setdefault(name, []).append(row)
        points.append(point)
    for name, (first, *others) in empty_rows.items():
        more = f", and so it is in {plural(len(others), 'more row')}" * bool(others)
        mistakes.append(table.message(first, used[name].index, f"it is empty{more}."))
    refuse(mistakes, "Mend these cells, or leave a column out with --ignore.")
    return points


def _has_gaps(table: Table, names: Collection[str]) -> bool:
    return any(
        has_no_value(cell) for name in names for cell in set(table.cells(table.require(name)))
    )


def _totals(inputs: Inputs) -> Totals:
    name_of = {column: name for name, column in inputs.items()}
    return {
        tuple(name_of[column] for column in mixture.columns): mixture.total
        for mixture in mixtures.in_columns(list(inputs.values()))
    }


def _absent_components(point: Mapping[str, Any], totals: Totals) -> dict[str, float]:
    """An empty cell is 0 where the other parts make up the whole. Else it may be a slip."""
    return {
        name: 0.0
        for names, total in totals.items()
        if abs(sum(point.get(name, 0) for name in names) / total - 1) <= WEIGHING
        for name in names
        if name not in point
    }


def _doubts(table: Table, column: int, target: Objective, values: list[float]) -> Iterator[str]:
    """Notes on the results that may mislead. A table has no way to confirm one, so all count."""
    if bounds := sum(cell != without_side(cell) for cell in table.cells(column)):
        yield f"results such as <0.1, which are taken as their numbers: {bounds:,}"
    if apart := outliers.far_apart(target, np.array(values)):
        rows = list(table.rows)
        text = f"{values[apart[0]]:g} is far from the other results"
        text += f", as are {len(apart) - 1} more" * (len(apart) > 1)
        text += ". A slip like that sways the whole answer, so mend it if it is one"
        yield table.message(rows[apart[0]], column, text)
