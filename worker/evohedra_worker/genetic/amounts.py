"""Variation of the amounts, inside a polyhedron."""

import numpy as np

from evohedra_worker.arrays import Floats, Rng, log_uniform
from evohedra_worker.genetic import variation
from evohedra_worker.space.layout import Space
from evohedra_worker.space.moves import move_toward, project
from evohedra_worker.space.polyhedra import Region
from evohedra_worker.space.sampling import inside

SPREADS = (0.004, 0.4)
"""The range, in shares of a variable's range, of the mutations that search on a model."""


def cross(
    space: Space, region: Region, mothers: Floats, fathers: Floats, kind: str, rng: Rng
) -> Floats:
    """Targets between the parents."""
    if kind != "uniform":
        return (variation.blend if kind == "blend" else variation.line)(mothers, fathers, rng)
    targets = variation.uniform(mothers, fathers, rng)
    for mixture in space.mixtures:
        # One amount makes up the total, so that the others are inherited exactly.
        columns = mixture.columns
        balanced = targets[:, columns] + (mothers - targets)[:, columns].sum(1, keepdims=True)
        able = (balanced >= region.low[:, columns]) & (balanced <= region.high[:, columns])
        luck = able * rng.random(able.shape)
        targets[:, columns] = np.where(
            able & (luck == luck.max(1, keepdims=True)), balanced, targets[:, columns]
        )
    return targets


def mutate(
    space: Space, region: Region, points: Floats, spread: Floats | float, rng: Rng
) -> Floats:
    """Targets a Gaussian step away; where there are steps, wide enough to reach the next one."""
    spread = np.maximum(spread, 0.5 * space.step / space.width * ~space.log)
    moved = space.from_unit(variation.gaussian(space.to_unit(points), spread, rng))
    return np.where(region.free, moved, points)


def mutate_multiscale(space: Space, region: Region, points: Floats, rng: Rng) -> Floats:
    """Targets at any scale, half of them differing from their points in only a few amounts."""
    spread = log_uniform(SPREADS, (len(points), 1), rng)
    moves = mutate(space, region, points, spread, rng) - points
    tight = region.row_low == region.row_high
    luck = np.where(region.free, rng.random(points.shape), 2).argsort(1).argsort(1)
    few = np.where(rng.random((len(points), 1)) < 0.5, 2 + tight.sum(1, keepdims=True), space.size)
    return points + project(space, moves, region.free & (luck < few), tight)


def move_into(space: Space, region: Region, points: Floats) -> Floats:
    """The points, brought into these polyhedra with the least change of their proportions."""
    targets = points.clip(region.low, region.high)
    for blend in space.mixtures:
        floor = region.low[:, blend.columns]
        above = targets[:, blend.columns] - floor
        spare = (blend.total - floor.sum(1, keepdims=True)).clip(min=0)
        targets[:, blend.columns] = floor + above * spare / above.sum(1, keepdims=True).clip(1e-300)
    outside = ~inside(space, region, targets)
    targets[outside] = move_toward(space, region[outside], region.centre[outside], targets[outside])
    return targets
