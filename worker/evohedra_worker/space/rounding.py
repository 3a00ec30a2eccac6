"""Rounds points (n, d) to whole steps without leaving their polyhedra.

A mixture is rounded by the largest remainder method, which keeps its total. Where rounding breaks
another rule, a small mixed-integer program finds the nearest point on the steps that obeys them.
Where it breaks a formula, the amounts that have no step make up for it.
"""

import numpy as np

from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.compilation import STEP_TOLERANCE, TINY
from evohedra_worker.space.layout import Space
from evohedra_worker.space.listed import is_listed
from evohedra_worker.space.nonlinear import toward_formulas
from evohedra_worker.space.polyhedra import Region, bound_polyhedra, reduced_system
from evohedra_worker.space.validator import formulas_hold, in_polyhedra

DIGITS = 12
"""Significant digits that are kept: 0.1 + 0.2 becomes 0.3, and a spreadsheet can hold them all."""
_EXACT_POWERS = 22
"""A float holds no higher power of ten exactly, so smaller amounts are rounded one by one."""


def round_to_steps(
    space: Space, region: Region, points: Floats, repairs: int = 0
) -> tuple[Floats, Bools]:
    """The rounded points, and which of them are allowed.

    Of the points that plain rounding makes break a rule, the first `repairs` go to the solver.
    A point that breaks a formula is moved to where it holds.
    """
    rounded, valid = _round_under_formulas(space, region, points, repairs)
    if space.point_table:
        valid = valid & is_listed(space, rounded)
    return rounded, valid


def _round_under_formulas(
    space: Space, region: Region, points: Floats, repairs: int
) -> tuple[Floats, Bools]:
    """As `round_to_steps`, with no regard to a list of allowed points."""
    rounded, valid = round_in_polyhedra(space, region, points, repairs)
    if not space.formula_rules:
        return rounded, valid
    valid &= formulas_hold(space, rounded)
    # Where rounding can take a point out again, a second try moves it further in.
    margins = (False, True) if space.step[space.in_formulas].any() else (False,)
    for margin in margins:
        rows = np.flatnonzero(~valid)
        if len(rows) and space.in_formulas.any():
            moved = toward_formulas(space, region[rows], points[rows], margin)
            rounded[rows], valid[rows] = _round_and_make_up(space, region[rows], moved, repairs)
    return rounded, valid


def _round_and_make_up(
    space: Space, region: Region, points: Floats, repairs: int
) -> tuple[Floats, Bools]:
    """Rounds, and then moves only the amounts with no step until the formulas hold again."""
    rounded, valid = round_in_polyhedra(space, region, points, repairs)
    rows = np.flatnonzero(valid & ~formulas_hold(space, rounded))
    if len(rows):
        on_steps = region[rows].pinned(rounded[rows], space.step > 0)
        moved = toward_formulas(space, on_steps, rounded[rows], margin=False)
        rounded[rows], valid[rows] = round_in_polyhedra(space, on_steps, moved)
        valid[rows] &= formulas_hold(space, rounded[rows])
    return rounded, valid


def round_in_polyhedra(
    space: Space, region: Region, points: Floats, repairs: int = 0
) -> tuple[Floats, Bools]:
    """As `round_to_steps`, with no regard to the formulas that are not linear."""
    on_steps = _nearest_steps(space, points).clip(region.low, region.high)
    rounded = _round_to_digits(space, on_steps)
    valid = in_polyhedra(space, rounded)
    if not repairs:
        return rounded, valid
    for row in np.flatnonzero(~valid)[:repairs]:
        rounded[row] = _repair(space, points[row], rounded[row])
    return rounded, in_polyhedra(space, rounded)


def _nearest_steps(space: Space, points: Floats) -> Floats:
    stepped = space.step > 0
    steps = (points - space.origin) / np.where(stepped, space.step, 1)
    rounded = np.where(stepped, space.origin + np.rint(steps) * space.step, points)
    for mixture in space.mixtures:
        columns = mixture.columns
        amounts = points[:, columns]
        if mixture.parent is not None:  # It follows its total, which has just been rounded.
            amounts = amounts * mixture.totals(rounded) / amounts.sum(1, keepdims=True).clip(TINY)
        step = space.step[columns[0]]
        rounded[:, columns] = _largest_remainders(amounts / step) * step if step else amounts
    return rounded


def _largest_remainders(steps: Floats) -> Floats:
    """Rounds down, and gives the steps that each row's sum lost to its largest remainders."""
    whole: Floats = np.floor(steps + STEP_TOLERANCE)
    missing = np.rint((steps - whole).sum(1, keepdims=True))
    remainder_rank = (whole - steps).argsort(1, kind="stable").argsort(1)
    return np.asarray(whole + (remainder_rank < missing))


def _round_to_digits(space: Space, points: Floats) -> Floats:
    size = np.where(space.log, np.maximum(points, space.low), space.magnitude)
    decimals = (DIGITS - np.ceil(np.log10(size))).clip(0)
    factor = 10.0 ** np.minimum(decimals, _EXACT_POWERS)
    rounded = np.rint(points * factor) / factor
    tiny = (decimals > _EXACT_POWERS) & (points != 0)
    pairs = zip(points[tiny].tolist(), decimals[tiny].astype(int).tolist(), strict=True)
    rounded[tiny] = [round(amount, places) for amount, places in pairs]
    # A bound with more digits than are kept must not be crossed.
    rounded = np.where(points != 0, rounded.clip(space.least, space.greatest), rounded)
    return np.where(space.discrete, points, rounded) + 0.0


def _repair(space: Space, point: Floats, rounded: Floats) -> Floats:
    """The allowed point (d) nearest to `point` in the polyhedron of `rounded`, if there is one."""
    region, _ = bound_polyhedra(space, space.signatures(rounded[None]))
    system, columns, _, unit = reduced_system(space, region, 0)
    if not len(columns):
        return rounded
    low = region.low[0, columns]
    target = (point[columns] - low) / unit
    solution = system.nearest(target, weights=unit / space.box.width[columns])
    repaired = rounded.copy()
    if solution is not None:
        repaired[columns] = low + solution.clip(0, system.high) * unit
    result: Floats = _round_to_digits(space, repaired[None])[0]
    return result
