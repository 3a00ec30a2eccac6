"""What formulas give for points and results. No record has it, so a new formula holds at once."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import evohedra_worker as worker
from evohedra.state import versions
from evohedra_schemas.base import Point
from evohedra_schemas.objectives import SIGN_OF, Side
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement

if TYPE_CHECKING:
    from evohedra_worker import Floats

_NUDGE = 1e-6
"""How far a bound is moved towards its true value, to see which way a formula then moves."""


def derived(problems: Sequence[Problem], points: Sequence[Point]) -> list[dict[str, float]]:
    """Each point's derived values by today's formulas, without those that are undefined."""
    names = [one.name for one in problems[-1].derived]
    if not (names and points):
        return [{} for _ in points]
    space = worker.space_of(versions.with_labels_of(problems, points))
    rows = worker.encode(space, points)
    return _by_row({name: space.evaluate(name, rows) for name in names})


def stock_uses(problems: Sequence[Problem], points: Sequence[Point]) -> "Floats":
    """How much each point takes of each of today's stocks, as (points, stocks)."""
    import numpy as np  # Most commands start without it.

    stocks = problems[-1].stocks
    if not (stocks and points):
        return np.zeros((len(points), len(stocks)))
    space = worker.space_of(versions.with_labels_of(problems, points))
    return worker.stock_uses(space, stocks, worker.encode(space, points))


def completed(problems: Sequence[Problem], results: Sequence[Measurement]) -> list[Measurement]:
    """The results with the objectives that today's formulas give for them.

    A formula of a bound is a bound too. Where two bounds pull it opposite ways, it has no value.
    """
    today = problems[-1]
    if not any(objective.formula for objective in today.objectives):
        return list(results)
    import numpy as np  # A campaign with no formulas is read without it.

    points = [result.point for result in results]
    space = worker.space_of(versions.with_labels_of(problems, points))
    rows = worker.encode(space, points)
    measured = {
        one.name: np.array([result.values.get(one.name, np.nan) for result in results])
        for one in today.measured
    }
    nudged = []
    for name in {name for result in results for name in result.bounds} & measured.keys():
        ways = [SIGN_OF[result.bounds.get(name)] for result in results]
        step = _NUDGE * np.maximum(abs(measured[name]), _NUDGE) * ways
        nudged.append(measured | {name: measured[name] + step})

    values = {}
    sides: list[dict[str, Side]] = [{} for _ in results]
    for name in (one.name for one in today.objectives if one.formula):
        value = space.evaluate(name, rows, measured)
        moved = np.array([value, *(space.evaluate(name, rows, one) for one in nudged)])
        falls = np.fmin.reduce(moved) < value
        rises = np.fmax.reduce(moved) > value
        values[name] = np.where(falls & rises, np.nan, value)
        for row in np.flatnonzero(falls != rises):
            sides[row][name] = "<" if falls[row] else ">"

    found = []
    for result, computed, bounds in zip(results, _by_row(values), sides, strict=True):
        # An earlier version may have had it told.
        told = {name: value for name, value in result.values.items() if name not in values}
        told_bounds = {name: side for name, side in result.bounds.items() if name in told}
        changes = {"values": told | computed, "bounds": told_bounds | bounds}
        found.append(result.model_copy(update=changes) if result.values else result)
    return found


def with_formulas(problem: Problem, points: "Floats", values: "Floats") -> "Floats":
    """The values (n, objectives), with the computed ones worked out anew where they have one."""
    import numpy as np

    measured = {one.name: values[:, problem.objectives.index(one)] for one in problem.measured}
    space = worker.space_of(problem)
    columns = [
        space.evaluate(one.name, points, measured) if one.formula else measured[one.name]
        for one in problem.objectives
    ]
    anew = np.column_stack(columns)
    return np.where(np.isnan(values) | np.isnan(anew), values, anew)


def _by_row(columns: "Mapping[str, Floats]") -> list[dict[str, float]]:
    """Round-off is cut, so that 0.1 * 3 shows as 0.3."""
    return [
        {
            name: float(f"{value:.14g}")
            for name, value in zip(columns, row, strict=True)
            if not math.isnan(value)
        }
        for row in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]
