"""Draws allowed points, and finds the last unused ones when chance no longer does."""

import itertools

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Keys, Rng
from evohedra_worker.space.layout import Space
from evohedra_worker.space.moves import hit_and_run, move_toward
from evohedra_worker.space.points import new_rows
from evohedra_worker.space.polyhedra import Region, bound_polyhedra, polyhedra
from evohedra_worker.space.program import MixedIntegerProgram
from evohedra_worker.space.rounding import round_to_steps

_MAX_SOLVED = 48


def sample(space: Space, count: int, rng: Rng, repairs: int = _MAX_SOLVED) -> Floats:
    """Up to `count` allowed points, spread over the polyhedra. Some may be the same."""
    region = random_polyhedra(space, count, rng)
    points, good = round_to_steps(space, region, sample_inside(space, region, rng), repairs)
    return points[good]


def sample_new(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """Up to `count` new points."""
    points = sample(space, count, rng)
    return points[new_rows(space, points, taken)]


def find_new(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """`count` new points. Fewer only if the space holds no more."""
    found = np.empty((0, space.size))
    for factor in (1, 4, 16):
        found = np.vstack([found, sample(space, factor * (count + 8), rng, count - len(found))])
        found = found[new_rows(space, found, taken)]
        if len(found) >= count:
            return found[:count]

    program = MixedIntegerProgram(space)
    solutions = program.system.solutions()
    while len(found) < count and (chunk := list(itertools.islice(solutions, 16))):
        signatures, points = program.points(chunk)
        region, _ = polyhedra(space, signatures)
        # A solution stands for many points where an amount has no step.
        roomy = np.flatnonzero((region.free & (space.step == 0)).any(1)).repeat(count)
        points = np.vstack([points, sample_inside(space, region[roomy], rng)])
        points, good = round_to_steps(
            space, region[np.r_[: len(chunk), roomy]], points, len(chunk) + count
        )
        found = np.vstack([found, points[good]])
        found = found[new_rows(space, found, taken)]
        if len(found) < count and len(roomy):
            # Draws on a log scale can all miss a narrow polyhedron, and end in its few corners.
            points, good = round_to_steps(
                space, region[roomy], _walk(space, region[roomy], rng), count
            )
            found = np.vstack([found, points[good]])
            found = found[new_rows(space, found, taken)]
    return found[:count]


def random_polyhedra(space: Space, count: int, rng: Rng) -> Region:
    """`count` polyhedra that are not empty; none if there are none."""
    found = np.empty((0, space.size))
    for factor in (1, 4, 32):
        signatures = random_signatures(space, factor * count, rng)
        signatures = signatures[bound_polyhedra(space, signatures)[1]][: 2 * (count - len(found))]
        found = np.vstack([found, signatures[polyhedra(space, signatures)[1]]])
        if len(found) >= count:
            break
    if len(found) < min(count, _MAX_SOLVED):
        found = np.vstack([found, _solved_signatures(space, min(count, _MAX_SOLVED), rng)])
    region, possible = polyhedra(space, found)
    rows = np.flatnonzero(possible)
    return region[np.resize(rows, count) if len(rows) else rows]


def random_signatures(space: Space, count: int, rng: Rng) -> Floats:
    """Levels dealt out evenly, and in a mixture each number of components equally often."""
    signatures = (rng.random((count, space.size)) < rng.random((count, 1))) * 1.0
    for column, levels in space.levels.items():
        signatures[:, column] = rng.permutation(np.resize(rng.permutation(levels), count))
    for blend in space.mixtures:
        # Components that must be there come first, and those that cannot be there last.
        luck = rng.random((count, len(blend.columns)))
        luck += (space.floor > space.high)[blend.columns] * 1.0 - (space.low > 0)[blend.columns]
        size = rng.integers(max(blend.active[0], 1), blend.active[1] + 1, (count, 1))
        signatures[:, blend.columns] = luck.argsort(1).argsort(1) < size
    return space.canonical(signatures * (space.discrete | space.has_flag))


def sample_inside(space: Space, region: Region, rng: Rng) -> Floats:
    """One unrounded point in each row's polyhedron, uniformly."""
    # Half a step beyond each bound gives the first and last steps their fair share.
    low, high = (
        space.to_unit(np.where(space.log, (end + pad).clip(space.low / 2), end + pad))
        for end, pad in ((region.low, -space.step / 2), (region.high, space.step / 2))
    )
    direct = space.from_unit(rng.uniform(low, np.maximum(low, high))).clip(region.low, region.high)
    for blend in space.mixtures:
        floor = region.low[:, blend.columns]
        weights = rng.exponential(size=floor.shape) * region.free[:, blend.columns]
        spare = blend.total - floor.sum(1, keepdims=True)
        direct[:, blend.columns] = floor + spare * weights / weights.sum(1, keepdims=True).clip(
            1e-300
        )

    rows = np.flatnonzero(~inside(space, region, direct))
    if len(rows):
        hard = region[rows]
        walked = _walk(space, hard, rng)
        by_chance = space.log | ~space.constrained
        direct[rows] = move_toward(space, hard, walked, np.where(by_chance, direct[rows], walked))
    return direct


def _walk(space: Space, region: Region, rng: Rng) -> Floats:
    steps = 24 + 8 * int((region.free & space.constrained).sum(1).max())
    return hit_and_run(space, region, region.centre, steps, rng)


def inside(space: Space, region: Region, points: Floats) -> Bools:
    slack = 1e-12 * space.magnitudes_at(points)
    sums = points @ space.matrix.T
    room = slack @ abs(space.matrix).T
    within = np.c_[
        (points >= region.low - slack) & (points <= region.high + slack),
        (sums >= region.row_low - room) & (sums <= region.row_high + room),
    ]
    return np.asarray(within.all(1))


def _solved_signatures(space: Space, count: int, rng: Rng) -> Floats:
    """Signatures from the MILP under random costs, for rules that chance seldom meets."""
    program = MixedIntegerProgram(space)
    discrete = np.arange(program.size) < program.above[0]
    solutions = []
    for _ in range(count):
        solution = program.system.solve(rng.normal(size=program.size) * discrete)
        if solution is None:
            break
        solutions.append(solution)
    return program.points(solutions)[0]
