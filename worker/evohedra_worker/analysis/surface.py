"""Recipes on a grid over two variables, or in a triangle of three components, for a contour.

Shapes: d columns, and a grid of y by x points.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space import listed
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.layout import Space
from evohedra_worker.space.validator import TOLERANCE, check_rules

SIDE = 41
HEIGHT = 3**0.5 / 2
"""Of a triangle whose sides are 1. Its first corner is at the left, and its third at the top."""


class Grid(NamedTuple):
    x: Floats
    y: Floats
    points: Floats
    """(y x, d), row by row."""
    is_shown: Bools
    """Which of them lie in the figure, and obey the rules that the rest of the grid can obey."""


def grid(space: Space, recipe: Floats, columns: Sequence[int]) -> Grid:
    """All other columns are as in the recipe (d,). The rest of a mixture keeps its proportions."""
    is_triangle = len(columns) == 3
    x, y = (np.linspace(0, end, SIDE) for end in (1, HEIGHT))
    if not is_triangle:
        x, y = (_ticks(space, column) for column in columns)
    plane = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
    points = np.tile(recipe, (len(plane), 1))
    is_shown = np.ones(len(plane), bool)
    if is_triangle:
        top = plane[:, 1] / HEIGHT
        shares = np.c_[1 - plane[:, 0] - top / 2, plane[:, 0] - top / 2, top]
        is_shown = (shares > -1 / SIDE).all(1)  # A little past the sides, or they would be jagged.
        shares = shares.clip(min=0)
        points[:, columns] = shares / shares.sum(1, keepdims=True) * recipe[list(columns)].sum()
    else:
        points[:, columns] = plane
    for mixture in space.mixtures:
        others = np.setdiff1d(mixture.columns, columns)
        totals = mixture.totals(points)[:, 0]
        room = totals - points[:, np.intersect1d(mixture.columns, columns)].sum(1)
        room[room < TOLERANCE * totals] = 0  # Round-off would count as a further component.
        weights = recipe[others] if recipe[others].any() else np.ones(len(others))
        points[:, others] = np.outer(room, weights / max(weights.sum(), TINY))
    points = np.where(space.exists(points), points, 0)
    for label, obeyed in check_rules(space, points, any_step=True):
        is_shown &= obeyed | (label == listed.RULE or not obeyed.any())
    return Grid(x, y, points, is_shown)


def _ticks(space: Space, column: int) -> Floats:
    if space.discrete[column]:
        return np.sort(space.levels[column])[:SIDE]
    spacing = np.geomspace if space.log[column] else np.linspace
    return np.asarray(spacing(space.low[column], space.high[column], SIDE))
