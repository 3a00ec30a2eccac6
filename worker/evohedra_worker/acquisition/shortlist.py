"""Narrows the candidates to those that are weighed jointly, which is cubic in their number.

Shapes: n candidates. An order (n,) lists their rows, the most promising first.
"""

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, distinct_rows, rank_within
from evohedra_worker.space.layout import Space
from evohedra_worker.surrogate.success import safe_enough

MAX_SHORTLIST = 800
MIN_SHORTLIST = 300
SHORTLIST_PER_JOB = 50
CELL_WIDTH = 0.05
"""Of the grid that the shortlist is spread over, as a share of each range."""
LIKELIEST_SHARE = 0.4
"""A batch that fills the space keeps to what is likely to work, or else to the likeliest share."""
POOREST_SHARE = 0.25
"""It also leaves out this share, where a few results or a small source look poorest."""


def shortlist_size(count: int, has_tolerances: bool) -> int:
    """For a batch of `count` jobs. With tolerances, each candidate is sampled several times."""
    most = MIN_SHORTLIST if has_tolerances else MAX_SHORTLIST
    return max(min(max(SHORTLIST_PER_JOB * count, MIN_SHORTLIST), most), 2 * count)


def spread_over_cells(space: Space, points: Floats, order: Ints) -> Ints:
    """The order, with the best point of every cell of a grid before the second of any.

    The offspring crowd on a few peaks, and a batch needs more than those.
    """
    ordered = points[order]
    cells = np.where(space.discrete, ordered, np.floor(space.to_unit(ordered) / CELL_WIDTH))
    return order[_round_robin(distinct_rows(cells)[1])]


def best_of_each_group(order: Ints, groups: Ints, size: int) -> Ints:
    """`size` rows, still in their order, for which the groups (n,) take turns."""
    return order[np.sort(_round_robin(groups[order])[:size])]


def are_promising(chances: Floats, fitness: Floats, count: int) -> Bools:
    """Which points a space-filling batch of `count` jobs keeps to.

    `chances` (n,) is 1 for a point that is likely enough to work and to meet the limits.
    """
    is_likely = safe_enough(chances, 1, max(count, round(LIKELIEST_SHARE * len(chances))))
    least = np.quantile(fitness[is_likely], POOREST_SHARE, method="lower")
    is_promising = is_likely & (fitness >= least)
    return is_promising if is_promising.sum() >= count else is_likely


def _round_robin(groups: Ints) -> Ints:
    """The positions of the first of every group, then of the second of every group, and so on."""
    turns = rank_within(groups, -np.arange(len(groups), dtype=float))
    return np.argsort(turns, kind="stable")
