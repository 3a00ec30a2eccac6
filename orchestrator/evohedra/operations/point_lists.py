"""Turns a list of allowed points as a user gives it into the table that a campaign stores."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from evohedra.sheets import recipes
from evohedra.tables.source import ProblemSource
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.point_lists import MAX_LISTED_POINTS, MAX_LISTED_VALUES, PointTable
from evohedra_schemas.points import WEIGHING, PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Mixture
from evohedra_worker import pack, unpack


def with_table(problem: Problem, files: Mapping[str, bytes]) -> Problem:
    given = problem.allowed_points
    if isinstance(given, PointTable):
        _check_stored(problem, given)
        return problem
    stated = (
        recipes.read_catalogue(problem, ProblemSource.among(files, given))
        if isinstance(given, str)
        else given
    )
    return problem.model_copy(update={"allowed_points": _table(problem, stated or ())})


def as_points(table: PointTable) -> list[Point]:
    """Without the values of variables that do not exist."""
    return [
        {
            name: table.labels[name][int(value)] if name in table.labels else value
            for name, value in zip(table.columns, row, strict=True)
            if not math.isnan(value)
        }
        for row in unpack(table.values).tolist()
    ]


def _table(problem: Problem, stated: Sequence[Mapping[str, object]]) -> PointTable:
    names = {name for point in stated for name in point}
    listed = {problem.columns[name].name for name in names & problem.columns.keys()}
    columns = [name for name, variable in problem.columns.items() if variable.name in listed]
    if not stated or not names:
        raise InputError("allowed_points: the list is empty.")
    _require_few_enough(len(stated), len(columns))
    _require_self_contained(problem, columns)
    reader = PointReader(problem)
    points = []
    sentences = []
    for number, given in enumerate(stated, 1):
        point, mistakes = reader.point(given, to_make=True)
        sentences += [
            f"allowed_points: point {number}: {text}"
            for name, text in mistakes.items()
            if name in names or name in columns
        ]
        points.append(_summing_up(problem, point))
    refuse(sentences, "Nothing was changed.")

    labels = {}
    values = np.empty((len(points), len(columns)))
    for column, name in enumerate(columns):
        cells = [point[name] for point in points]
        if isinstance(problem.columns[name], Categorical):
            labels[name] = tuple(str(one) for one in dict.fromkeys(cells) if one is not None)
            position = {label: number for number, label in enumerate(labels[name])}
            cells = [position.get(cast(str, cell)) for cell in cells]
        values[:, column] = cells
    return PointTable(columns=tuple(columns), labels=labels, values=pack(values))


def _summing_up(problem: Problem, point: Point) -> Point:
    """Three thirds that were written as 33.3 are scaled to their total."""
    for name in problem.totals:
        mixture = next(one for one in problem.variables if one.name == name)
        assert isinstance(mixture, Mixture)
        total = cast(
            float, point[mixture.total] if isinstance(mixture.total, str) else mixture.total
        )
        amounts = {one: cast(float, point[one] or 0) for one in mixture.components}
        found = sum(amounts.values())
        if (
            total
            and not math.isclose(found, total, rel_tol=1e-13)
            and abs(found / total - 1) <= WEIGHING
        ):
            point = point | {one: amount * total / found for one, amount in amounts.items()}
    return point


def _require_few_enough(rows: int, columns: int) -> None:
    if rows > MAX_LISTED_POINTS or rows * columns > MAX_LISTED_VALUES:
        raise InputError(
            f"allowed_points: at most {MAX_LISTED_POINTS:,} points with {MAX_LISTED_VALUES:,} "
            "values in all can be listed."
        )


def _require_self_contained(problem: Problem, columns: Sequence[str]) -> None:
    for name in columns:
        variable = problem.columns[name]
        depends_on = list(variable.when)
        if isinstance(variable, Mixture) and isinstance(variable.total, str):
            depends_on.append(variable.total)
        for needed in depends_on:
            if needed not in columns:
                raise InputError(f"allowed_points: {name} depends on {needed}. List that too.")


def _check_stored(problem: Problem, table: PointTable) -> None:
    """One that was stored before, as `Campaign.problem` gives it. Anyone may have edited it."""
    for name in table.columns:
        variable = problem.columns.get(name)
        if not variable or isinstance(variable, Categorical) != (name in table.labels):
            raise InputError(
                f"allowed_points: the stored list has {name!r}, which has been removed or has "
                "changed its type. Give the list anew."
            )
    _require_self_contained(problem, table.columns)
    try:
        rows, columns = table.values.shape
        _require_few_enough(rows, columns)
        values = unpack(table.values)
        for name, column in zip(table.columns, values.T, strict=True):
            known = column[~np.isnan(column)]
            is_label = (
                np.isin(known, range(len(table.labels[name]))) if name in table.labels else True
            )
            if not (rows and np.all(is_label) and np.isfinite(known).all()):
                raise ValueError
    except InputError:
        raise
    except (ValueError, zlib.error):
        raise InputError("allowed_points: the stored list is damaged. Give it anew.") from None
