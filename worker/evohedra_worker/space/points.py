"""Turns points as the user sees them into rows (n, d), as `layout` describes them, and back."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evohedra_schemas.base import Point
from evohedra_schemas.points import READING
from evohedra_schemas.variables import Categorical, Discrete, Integer, Range, Variable
from evohedra_worker.arrays import Floats
from evohedra_worker.space.keys import RESOLUTION
from evohedra_worker.space.layout import Space


def encode(space: Space, points: Sequence[Point]) -> Floats:
    """Checked points as rows. A variable that a point lacks gets its assumed value."""
    return encode_columns(space, as_columns(space, points), len(points))


def as_columns(space: Space, points: Sequence[Point]) -> dict[str, NDArray[np.object_]]:
    """The values (n,) of the points by name, as the user has them."""
    assumed = [variable.assume for variable in space.variables]
    # Point by point, since going through many points once for each column misses the CPU's cache.
    cells = itertools.chain.from_iterable(map(point.get, space.names, assumed) for point in points)
    table = np.fromiter(cells, object, len(points) * space.size).reshape(-1, space.size)
    return dict(zip(space.names, table.T, strict=True))


def encode_columns(space: Space, columns: Mapping[str, NDArray[Any]], count: int) -> Floats:
    """As `encode`, from such columns. A component that has none is absent."""
    rows = np.zeros((count, space.size))
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        values = columns.get(name, rows[:, column])
        if variable.is_measured:
            is_told = [value is not None and value == value for value in values]
            values = np.where(is_told, values, np.array(usual_value(variable), object))
        if isinstance(variable, Categorical):
            position = space.positions[column]
            rows[:, column] = [position.get(value, 0) for value in values]
        else:
            rows[:, column] = np.nan_to_num(values.astype(float))  # None becomes NaN, and then 0.
        if isinstance(variable, Discrete):
            error = space.rounding_error[column]
            rows[:, column] = _as_levels(space.levels[column], rows[:, column], error)
        elif space.rounding_error[column]:
            rows[:, column] = _as_steps(space, column, rows[:, column])
    # A solver's -1e-9 is no amount at all.
    resolution = np.where(space.step > 0, space.step, space.width) * RESOLUTION
    may_be_zero = ~space.discrete & (space.low == 0)
    rows[may_be_zero & (abs(rows) < resolution / 2)] = 0
    return np.where(space.exists(rows), rows, 0.0)


def usual_value(variable: Variable) -> str | float:
    """What a measured variable is taken to be where it was not told, as in a suggestion."""
    if isinstance(variable, Categorical):
        return variable.values[0] if variable.assume is None else variable.assume
    assert isinstance(variable, Discrete | Range)
    ends = variable.values if isinstance(variable, Discrete) else variable.bounds
    wanted = (min(ends) + max(ends)) / 2 if variable.assume is None else float(variable.assume)
    if isinstance(variable, Discrete):
        return min(ends, key=lambda level: abs(level - wanted))
    low, high = ends
    wanted = min(max(wanted, low), high)
    return low + (wanted - low) // variable.step * variable.step if variable.step else wanted


def as_usual(space: Space, rows: Floats) -> Floats:
    """The rows with every measured variable at that value."""
    if not space.is_measured.any():
        return rows
    return np.where(space.is_measured, encode(space, [dict.fromkeys(space.names)]), rows)


def _as_steps(space: Space, column: int, values: Floats) -> Floats:
    """An amount whose volume was rounded stands for the step that it was rounded from."""
    step = space.step[column]
    origin = space.origin[column]
    nearest = origin + step * np.rint((values - origin) / step)
    return np.where(abs(values - nearest) < space.rounding_error[column], nearest, values)


def _as_levels(levels: Floats, values: Floats, rounding_error: float) -> Floats:
    """A reading of 2.004 stands for the level 2. One that is near no level stays as it is."""
    ordered = np.sort(levels)
    gaps = np.diff(ordered)
    index = np.searchsorted(ordered[:-1] + gaps / 2, values)
    # Levels such as 1, 10 and 1000 span a range that says nothing of how well 1 can be dosed.
    nearest_gap = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
    margin = READING * np.minimum(np.ptp(levels), np.maximum(abs(ordered), nearest_gap))
    return np.where(
        abs(values - ordered[index]) <= margin[index] + rounding_error, ordered[index], values
    )


def decode(space: Space, rows: Floats) -> list[Point]:
    """Rows as points, with None for each variable that does not exist or is yet to be measured."""
    exists = space.exists(rows) & ~space.is_measured
    columns = []
    for column, variable in enumerate(space.variables):
        values = _user_values(variable, rows[:, column])
        pairs = zip(values, exists[:, column], strict=True)
        columns.append([value if existing else None for value, existing in pairs])
    points = [dict(zip(space.names, values, strict=True)) for values in zip(*columns, strict=True)]
    return list(map(space.dosing.as_pipetted, points)) if space.dosing else points


def _user_values(variable: Variable, numbers: Floats) -> Sequence[int | float | str]:
    if isinstance(variable, Categorical):
        return [variable.values[int(number)] for number in numbers]
    # Adding 0 turns -0 into 0.
    typed = numbers.astype(int) if _is_integer(variable) else numbers + 0
    values: list[int | float] = typed.tolist()
    return values


def _is_integer(variable: Variable) -> bool:
    if isinstance(variable, Discrete):
        return all(value.is_integer() for value in variable.values)
    return isinstance(variable, Integer)
