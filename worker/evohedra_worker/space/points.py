"""Points as the user sees them, as rows, and as keys that tell them apart."""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.points import READING
from evohedra_schemas.variables import Categorical, Discrete, Integer, Variable
from evohedra_worker.arrays import Floats, Ints, Keys
from evohedra_worker.space.layout import Space

RESOLUTION = 1e-6
"""Amounts with no step are the same if they agree to this share of their range."""


def encode(space: Space, points: Sequence[Point]) -> Floats:
    rows = np.zeros((len(points), space.size))
    for column, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        values = [point.get(name, variable.assume) for point in points]
        if isinstance(variable, Categorical):
            position: dict[object, int] = {label: i for i, label in enumerate(variable.values)}
            rows[:, column] = [position.get(value, 0) for value in values]
        else:
            rows[:, column] = [value or 0 for value in values]
        if isinstance(variable, Discrete):
            rows[:, column] = _as_levels(space.levels[column], rows[:, column])
    # A solver's -1e-9 is no amount at all.
    grain = np.where(space.step > 0, space.step, space.width) * RESOLUTION
    rows[~space.discrete & (space.low == 0) & (abs(rows) < grain / 2)] = 0
    return np.where(space.exists(rows), rows, 0.0)


def _as_levels(levels: Floats, values: Floats) -> Floats:
    """A reading of 2.004 stands for the level 2. One that is near no level stays as it is."""
    ordered = np.sort(levels)
    gaps = np.diff(ordered)
    index = np.searchsorted(ordered[:-1] + gaps / 2, values)
    # Levels such as 1, 10 and 1000 span a range that says nothing of how well 1 can be dosed.
    nearest_gap = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
    margin = READING * np.minimum(np.ptp(levels), np.maximum(abs(ordered), nearest_gap))
    return np.where(abs(values - ordered[index]) <= margin[index], ordered[index], values)


def decode(space: Space, rows: Floats) -> list[Point]:
    columns = []
    for variable, numbers, exists in zip(
        space.variables, rows.T, space.exists(rows).T, strict=True
    ):
        if isinstance(variable, Categorical):
            values = [variable.values[int(number)] for number in numbers]
        else:
            values = (numbers.astype(int) if _whole(variable) else numbers + 0).tolist()
        columns.append([v if there else None for v, there in zip(values, exists, strict=True)])
    return [dict(zip(space.names, values, strict=True)) for values in zip(*columns, strict=True)]


def _whole(variable: Variable) -> bool:
    if isinstance(variable, Discrete):
        return all(value.is_integer() for value in variable.values)
    return isinstance(variable, Integer)


def keys(space: Space, rows: Floats) -> Keys:
    """A 64-bit hash for each point, the same for points that are the same."""
    sixteenths = 16 * (rows - space.origin) / np.where(space.step > 0, space.step, 1)
    grains = np.where(space.step > 0, sixteenths, space.to_unit(rows) / RESOLUTION)
    exact = np.ascontiguousarray(rows + 0.0).view(np.int64)
    whole = np.where(
        space.discrete, exact, np.rint(grains).clip(-1e18, 1e18).astype(np.int64)
    ).view(np.uint64)
    # The finaliser of SplitMix64, on each value salted with its column.
    mixed = whole + np.arange(1, space.size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    hashes: Keys = (mixed ^ (mixed >> np.uint64(31))).sum(1, dtype=np.uint64)
    return hashes


def new_rows(space: Space, rows: Floats, taken: Keys) -> Ints:
    """The rows, in order, that are neither taken nor a repeat of an earlier row."""
    hashes, first = np.unique(keys(space, rows), return_index=True)
    return np.sort(first[~np.isin(hashes, taken, kind="sort")])
