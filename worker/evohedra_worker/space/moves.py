"""Moves that stay inside polyhedra. Every function works on all rows at once."""

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.space.layout import Space
from evohedra_worker.space.polyhedra import Region

_MAX_TURNS = 12
_STILL = 1e-13


def move_toward(space: Space, region: Region, points: Floats, targets: Floats) -> Floats:
    """Moves each point toward its target, and along every face that it meets on the way."""
    points = np.where(space.constrained, points, targets.clip(region.low, region.high))
    moves = np.where(space.constrained, targets - points, 0.0)
    free, tight = region.free & space.constrained, region.row_low == region.row_high
    live = np.flatnonzero(free.any(1))
    for _ in range(_MAX_TURNS):
        if not len(live):
            break
        move = project(space, moves[live], free[live], tight[live])
        to_bounds, to_rules = _room(space, region[live], points[live], move, tight[live])
        reach = np.minimum(np.c_[to_bounds, to_rules].min(1), 1)[:, None]
        points[live] += reach * move
        moves[live] = (1 - reach) * move
        free[live] &= to_bounds > reach + _STILL
        tight[live] |= to_rules <= reach + _STILL
        live = live[reach[:, 0] < 1]
    return points.clip(region.low, region.high)


def hit_and_run(space: Space, region: Region, points: Floats, steps: int, rng: Rng) -> Floats:
    """A random walk from chord to chord, which tends to the uniform spread over each polyhedron."""
    free, tight = region.free & space.constrained, region.row_low == region.row_high
    # Directions in a few coordinates mix faster than dense ones, which a thin corner needs.
    few = tight.sum(1, keepdims=True) + 1
    for step in range(steps):
        order = np.where(free, rng.random(points.shape), 2).argsort(1).argsort(1)
        moving = free & (order < few + step % 2) if step % 4 else free
        noise = rng.normal(size=points.shape) * (region.high - region.low)
        direction = project(space, noise, moving, tight)
        ahead, behind = (
            np.hstack(_room(space, region, points, way, tight)).min(1)
            for way in (direction, -direction)
        )
        stuck = ~np.isfinite(ahead + behind)
        ahead[stuck] = behind[stuck] = 0
        points = points + rng.uniform(-behind, ahead)[:, None] * direction
    return points.clip(region.low, region.high)


def project(space: Space, moves: Floats, free: Bools, tight: Bools) -> Floats:
    """The nearest moves that change only free columns and keep the sums of the tight rules."""
    scaled = np.where(free, moves / space.box.width, 0.0)
    rules = tight.any(0)
    if rules.any():
        normals = (space.matrix[rules] * space.box.width) * free[:, None, :] * tight[:, rules, None]
        normals /= np.linalg.norm(normals, axis=2, keepdims=True).clip(1e-300)
        # The ridge lets rules repeat one another; a second pass removes the error that it leaves.
        gram = normals @ normals.mT + 1e-11 * np.eye(normals.shape[1])
        for _ in range(2):
            scaled -= (normals.mT @ np.linalg.solve(gram, normals @ scaled[..., None]))[..., 0]
        scaled[abs(scaled).max(1) < 1e-10] = 0
    return scaled * space.box.width


def _room(
    space: Space, region: Region, points: Floats, moves: Floats, tight: Bools
) -> tuple[Floats, Floats]:
    """How many times each move fits before each bound, and before each rule."""
    rates = np.where(tight, 0.0, moves @ space.matrix.T)
    return (
        _times(points, moves, region.low, region.high, space.box.width),
        _times(
            points @ space.matrix.T,
            rates,
            region.row_low,
            region.row_high,
            abs(space.matrix) @ space.box.width,
        ),
    )


def _times(values: Floats, rates: Floats, low: Floats, high: Floats, scale: Floats) -> Floats:
    gap = np.where(rates > 0, high - values, values - low).clip(min=0)
    times = np.full(rates.shape, np.inf)
    return np.asarray(np.divide(gap, abs(rates), out=times, where=abs(rates) > _STILL * scale))
