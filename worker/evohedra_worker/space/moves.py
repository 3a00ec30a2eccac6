"""Moves that stay inside polyhedra. Every function works on all rows at once.

A move that would leave its polyhedron is not thrown away, since in a thin polyhedron nearly all
would be. It follows the face that it meets, as in gradient projection (Rosen, 1960). Random points
come from hit-and-run (Smith, "Efficient Monte Carlo procedures for generating points uniformly
distributed over bounded regions", 1984).

Points and moves are (n, d), with row i in polyhedron i of the region. `free` (n, d) marks the
columns that may change, and `active` (n, m) the rules whose sums must stay as they are.
"""

import numpy as np

from evohedra_worker.arrays import Bools, Draws, Floats, Ints, Rng
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.layout import Space
from evohedra_worker.space.polyhedra import Region

_MAX_FACES = 12
"""A move ends after meeting this many faces, by when little of it is left."""
_ROUND_OFF = 1e-13
"""Rates and step lengths that differ by less than this share are the same."""
_RIDGE = 1e-11
"""Keeps a projection solvable when rules repeat one another."""
_NO_MOVE = 1e-10
"""A projected move below this share of the ranges is round-off, and would point anywhere."""
_DENSE_EVERY = 4
"""One step of hit-and-run in this many changes every column."""


def move_toward(space: Space, region: Region, points: Floats, targets: Floats) -> Floats:
    """Moves each point toward its target, and along every face that it meets on the way."""
    # A column that is in no rule goes straight to its target.
    points = np.where(space.constrained, points, targets.clip(region.low, region.high))
    remaining = np.where(space.constrained, targets - points, 0.0)
    free = region.free & space.constrained
    active = region.equalities
    moving = np.flatnonzero(free.any(1))
    for _ in range(_MAX_FACES):
        if not len(moving):
            break
        move = project(space, remaining[moving], free[moving], active[moving])
        to_bounds, to_rules = _ratio_test(
            space, region[moving], points[moving], move, active[moving]
        )
        fraction = np.minimum(np.c_[to_bounds, to_rules].min(1), 1)[:, None]
        points[moving] += fraction * move
        remaining[moving] = (1 - fraction) * move
        free[moving] &= to_bounds > fraction + _ROUND_OFF
        active[moving] |= to_rules <= fraction + _ROUND_OFF
        moving = moving[fraction[:, 0] < 1]
    return points.clip(region.low, region.high)


def hit_and_run(space: Space, region: Region, points: Floats, steps: int, rng: Rng) -> Floats:
    """A random walk from chord to chord, which tends to be uniform over each polyhedron."""
    free = region.free & space.constrained
    active = region.equalities
    # Directions in a few columns mix faster than dense ones, which a thin corner needs.
    # To move at all takes one column more than there are equalities.
    fewest = active.sum(1, keepdims=True) + 1
    for step in range(steps):
        ranks = random_ranks(free, rng)
        dense = step % _DENSE_EVERY == 0
        changing = free if dense else free & (ranks < fewest + step % 2)
        noise = rng.normal(size=points.shape) * (region.high - region.low)
        direction = project(space, noise, changing, active)
        ahead = np.hstack(_ratio_test(space, region, points, direction, active)).min(1)
        behind = np.hstack(_ratio_test(space, region, points, -direction, active)).min(1)
        stuck = ~np.isfinite(ahead + behind)
        ahead[stuck] = 0
        behind[stuck] = 0
        points = points + rng.uniform(-behind, ahead)[:, None] * direction
    return points.clip(region.low, region.high)


def random_ranks(free: Bools, rng: Draws) -> Ints:
    """Each column's place in a random order of its row, in which the free columns come first."""
    sort_keys = np.where(free, rng.random(free.shape), 2)
    return sort_keys.argsort(1).argsort(1)


def project(space: Space, moves: Floats, free: Bools, active: Bools) -> Floats:
    """The nearest moves that change only free columns and keep the sums of the active rules.

    With the rules' normals N, that is v - N'(NN')^-1 Nv, measured in shares of the ranges.
    """
    scaled = np.where(free, moves / space.box.width, 0.0)
    rules = active.any(0)
    if rules.any():
        scaled_matrix = space.matrix[rules] * space.box.width
        normals = scaled_matrix * free[:, None, :] * active[:, rules, None]
        normals /= np.linalg.norm(normals, axis=2, keepdims=True).clip(TINY)
        gram = normals @ normals.mT + _RIDGE * np.eye(normals.shape[1])
        # The second pass removes the error that the ridge leaves.
        for _ in range(2):
            multipliers = np.linalg.solve(gram, normals @ scaled[..., None])
            scaled -= (normals.mT @ multipliers)[..., 0]
        scaled[abs(scaled).max(1) < _NO_MOVE] = 0
    return scaled * space.box.width


def _ratio_test(
    space: Space, region: Region, points: Floats, moves: Floats, active: Bools
) -> tuple[Floats, Floats]:
    """How many times each move fits before each bound (n, d), and before each rule (n, m)."""
    to_bounds = _step_lengths(points, moves, region.low, region.high, space.box.width)
    sums = points @ space.matrix.T
    rates = np.where(active, 0.0, moves @ space.matrix.T)
    rule_widths = abs(space.matrix) @ space.box.width
    to_rules = _step_lengths(sums, rates, region.rule_low, region.rule_high, rule_widths)
    return to_bounds, to_rules


def _step_lengths(
    values: Floats, rates: Floats, low: Floats, high: Floats, scale: Floats
) -> Floats:
    gaps = np.where(rates > 0, high - values, values - low).clip(min=0)
    lengths = np.full(rates.shape, np.inf)
    np.divide(gaps, abs(rates), out=lengths, where=abs(rates) > _ROUND_OFF * scale)
    return lengths
