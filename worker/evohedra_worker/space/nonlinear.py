"""The rules that are formulas and not linear: judging points by them, and moving points to them.

They cut curved pieces out of the polyhedra. A point that breaks one is brought back by Gauss-Newton
steps that stay inside its polyhedron, so even a sliver of the space is found, and a search can
follow a rule's edge, where the best point often lies.

Shapes: n points, d columns, r formula rules.
"""

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.layout import Space
from evohedra_worker.space.moves import move_toward, project
from evohedra_worker.space.polyhedra import Region
from evohedra_worker.space.validator import formulas_hold

_NEWTON_STEPS = 12
_DIFFERENCE = 1e-7
"""The share of an amount's size by which it is moved to find a slope."""
_OVERSHOOT = 0.02
"""A step aims this share of its length past the edge, which it would else only ever approach."""
_RIDGE = 1e-9
"""Keeps a step solvable when two rules pull the same way."""
_NO_MOVE = 1e-14
_SHRINKS = 12
_SHRINK_FACTOR = 0.45
"""A move toward a random point is shortened so often, by this factor, until it obeys the rules."""


def toward_formulas(space: Space, region: Region, points: Floats, margin: bool) -> Floats:
    """The nearby points that obey the formulas, as far as they are found.

    With `margin` they lie so far inside that rounding to steps cannot take them out again.
    """
    points = points.copy()
    low, high = space.formula_limits
    rows = np.flatnonzero((region.free & space.in_formulas).any(1))
    for _ in range(_NEWTON_STEPS):
        if not len(rows):
            break
        values, slopes = _values_and_slopes(space, region[rows], points[rows])
        inset = np.minimum(margin * abs(slopes) @ space.step / 2, (high - low) / 2)
        excess = np.nan_to_num(values - values.clip(low + inset, high - inset))
        is_off = (abs(excess) > 1e-13 * abs(np.nan_to_num(values))).any(1)
        rows = rows[is_off]
        aims = excess[is_off] * np.where(high > low, 1 + _OVERSHOOT, 1)
        targets = points[rows] + _step(space, region[rows], points[rows], aims, slopes[is_off])
        moved = move_toward(space, region[rows], points[rows], targets)
        is_stuck = (abs(moved - points[rows]) <= _NO_MOVE * abs(moved)).all(1)
        points[rows] = moved
        rows = rows[~is_stuck]
    return points


def toward_targets(space: Space, points: Floats, targets: Floats, rng: Rng) -> Floats:
    """Each point some way toward a target in its polyhedron, if the formulas hold there.

    This is the shrinking step of slice sampling (Neal, Annals of Statistics 31, 2003).
    """
    points = points.copy()
    reach = rng.uniform(_SHRINK_FACTOR, 1, (len(points), 1))
    rows = np.arange(len(points))
    for _ in range(_SHRINKS):
        trials = points[rows] + reach[rows] * (targets[rows] - points[rows])
        holds = formulas_hold(space, trials)
        points[rows[holds]] = trials[holds]
        rows = rows[~holds]
        reach *= _SHRINK_FACTOR
    return points


def _values_and_slopes(space: Space, region: Region, points: Floats) -> tuple[Floats, Floats]:
    """The rules' values (n, r), NaN where one does not apply, and their slopes (n, r, d)."""
    values = space.formula_values(points)
    sizes = _DIFFERENCE * space.magnitudes_at(points).clip(TINY)
    moves = np.where(points + sizes > region.high, -sizes, sizes)
    return values, space.formula_slopes(points, values, moves * (region.free & space.in_formulas))


def _step(space: Space, region: Region, points: Floats, excess: Floats, slopes: Floats) -> Floats:
    """The shortest move (n, d) within the polyhedra that removes the excess (n, r), if linear."""
    broken = np.flatnonzero(excess.any(0))
    excess = excess[:, broken]
    slopes = slopes[:, broken] * (excess != 0)[..., None]
    # Each rule is measured in shares of the ranges, so that none outweighs another by its unit.
    norms = np.linalg.norm(slopes * space.box.width, axis=2).clip(1e-150)
    slopes = slopes / norms[..., None]
    excess = (excess / norms).clip(-1, 1)
    downhill = -np.einsum("nr,nrd->nd", excess, slopes)
    is_blocked: Bools = np.where(downhill > 0, points >= region.high, points <= region.low)
    free = region.free & ~(is_blocked & (downhill != 0))
    directions = np.zeros_like(slopes)
    for rule in range(len(broken)):
        steepest = slopes[:, rule] * space.box.width**2
        directions[:, rule] = project(space, steepest, free, region.equalities)
    gram = slopes @ directions.mT + _RIDGE * np.eye(len(broken))
    multipliers = np.linalg.solve(gram, -excess[..., None])
    return np.asarray((directions.mT @ multipliers)[..., 0].clip(-space.box.width, space.box.width))
