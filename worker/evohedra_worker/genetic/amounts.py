"""Crossover and mutation of the amounts, inside a polyhedron.

Points are (n, d), with row i in polyhedron i of the region. The operators return targets, which may
lie outside it. `space.moves.move_toward` then goes as far toward them as the rules allow.
"""

import numpy as np

from evohedra_worker.arrays import Bools, Draws, Floats, log_uniform
from evohedra_worker.genetic import variation
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.layout import Space
from evohedra_worker.space.moves import move_toward, project, random_ranks
from evohedra_worker.space.polyhedra import Region, polyhedra
from evohedra_worker.space.rounding import round_to_steps
from evohedra_worker.space.sampling import inside
from evohedra_worker.space.validator import allowed

MULTISCALE_FACTORS = (0.13, 13)
"""The range of mutation sizes, as multiples of the usual one: from a polish to a jump."""
SPARSE_SHARE = 0.5
"""The share of multiscale mutations that change only a few amounts, and so keep the good ones."""


def cross(
    space: Space, region: Region, mothers: Floats, fathers: Floats, kind: str, rng: Draws
) -> Floats:
    """Targets between the parents, by "blend", "line" or "uniform" crossover."""
    if kind == "blend":
        return variation.blend(mothers, fathers, rng)
    if kind == "line":
        return variation.line(mothers, fathers, rng)
    targets = variation.uniform(mothers, fathers, rng)
    for mixture in space.mixtures:
        # One amount makes up the total, so that the others are inherited exactly.
        columns = mixture.columns
        shortfall = (mothers - targets)[:, columns].sum(1, keepdims=True)
        balanced = targets[:, columns] + shortfall
        in_bounds = (balanced >= region.low[:, columns]) & (balanced <= region.high[:, columns])
        chosen = variation.one_of(in_bounds, rng)
        targets[:, columns] = np.where(chosen, balanced, targets[:, columns])
    return targets


def mutate(
    space: Space, region: Region, points: Floats, sigma: Floats | float, rng: Draws
) -> Floats:
    """Targets a Gaussian step away, with `sigma` as a share of each variable's range."""
    # With less than half a step, rounding would undo nearly every mutation.
    half_step = 0.5 * space.step / space.width * ~space.log
    unit = variation.gaussian(space.to_unit(points), np.maximum(sigma, half_step), rng)
    return np.where(region.free, space.from_unit(unit), points)


def mutate_multiscale(
    space: Space, region: Region, points: Floats, usual: float, rng: Draws
) -> Floats:
    """Targets by Gaussian steps that vary widely around the `usual` sigma: it needs no tuning."""
    sigma = usual * log_uniform(MULTISCALE_FACTORS, (len(points), 1), rng)
    moves = mutate(space, region, points, sigma, rng) - points
    equalities = region.equalities
    ranks = random_ranks(region.free, rng)
    sparse = rng.random((len(points), 1)) < SPARSE_SHARE
    # Two amounts, and one more to make up for them in each equality.
    changed_count = np.where(sparse, 2 + equalities.sum(1, keepdims=True), space.size)
    changing = region.free & (ranks < changed_count)
    return points + project(space, moves, changing, equalities)


def nearest_allowed(space: Space, points: Floats, repairs: int) -> tuple[Floats, Bools]:
    """The nearest allowed points in the same polyhedra, and for which of them there is one."""
    points = points.copy()
    outside = np.flatnonzero(~allowed(space, points))
    if len(outside):
        region, possible = polyhedra(space, space.canonical(space.signatures(points[outside])))
        region = region[possible]
        rows = outside[possible]
        moved = move_into(space, region, points[rows])
        points[rows], _ = round_to_steps(space, region, moved, repairs)
    return points, allowed(space, points)


def move_into(space: Space, region: Region, points: Floats) -> Floats:
    """The points, brought into these polyhedra with the least change of their proportions."""
    targets = points.clip(region.low, region.high)
    for mixture in space.mixtures:
        floor = region.low[:, mixture.columns]
        above = targets[:, mixture.columns] - floor
        spare = (mixture.totals(targets) - floor.sum(1, keepdims=True)).clip(min=0)
        targets[:, mixture.columns] = floor + above * spare / above.sum(1, keepdims=True).clip(TINY)
    outside = ~inside(space, region, targets)
    targets[outside] = move_toward(space, region[outside], region.centre[outside], targets[outside])
    return targets
