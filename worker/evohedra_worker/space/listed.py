"""A problem's list of allowed points, which gives some or all of the columns.

No GA would hit a listed point by chance. So those columns are drawn from the list, and stay as they
are while the others breed. Shapes: m listed points, n points, d columns.
"""

import functools

import numpy as np

from evohedra_schemas.points import READING
from evohedra_worker.arrays import Bools, Floats, Keys, unpack
from evohedra_worker.space.keys import is_taken, keys
from evohedra_worker.space.layout import Space

RULE = "the list of allowed points"


@functools.lru_cache(maxsize=8)
def listed_rows(space: Space) -> Floats:
    """(m, d), with 0 in the other columns. A label that the space lacks is -1."""
    table = space.point_table
    assert table
    stored = unpack(table.values)
    rows = np.zeros((len(stored), space.size))
    for name, values in zip(table.columns, stored.T, strict=True):
        column = space.column[name]
        rows[:, column] = np.nan_to_num(values)
        if name in table.labels:
            positions = np.array(
                [space.positions[column].get(one, -1) for one in table.labels[name]]
            )
            is_stated = ~np.isnan(values)
            rows[is_stated, column] = positions[values[is_stated].astype(int)]
    return rows


def is_listed(space: Space, points: Floats, as_made: bool = False) -> Bools:
    """What was really made may be as far from a listed point as a reading from a bound."""
    found = is_taken(keys(space, points * space.listed), _listed_keys(space))
    if as_made and not found.all() and (space.listed & ~space.discrete).any():
        from scipy.spatial import KDTree

        tree = KDTree(_in_tolerances(space, listed_rows(space)))
        others = _in_tolerances(space, points[~found])
        found[~found] = tree.query(others, p=np.inf, distance_upper_bound=1)[0] <= 1
    return found


@functools.lru_cache(maxsize=8)
def _listed_keys(space: Space) -> Keys:
    return np.sort(keys(space, listed_rows(space)))


def _in_tolerances(space: Space, rows: Floats) -> Floats:
    """The listed columns, on a scale where a reading is off by 1, and two levels by far more."""
    scaled = space.to_unit(rows) / READING
    for column, levels in space.levels.items():
        scaled[:, column] = 10 * np.searchsorted(np.sort(levels), rows[:, column])
    return scaled[:, space.listed]
