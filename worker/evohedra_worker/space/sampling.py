"""Draws allowed points (n, d).

A draw first picks a polyhedron, and then a point in it. Each of the two tries the cheap way first:

- Random signatures are drawn and the empty ones rejected. If too few remain, the mixed-integer
  program finds more.
- A point is drawn uniformly from the bounds, and a mixture from its simplex by normalising
  exponential variates. If that breaks a rule, hit-and-run starts from the polyhedron's centre.
"""

import functools

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.keys import NO_KEYS, new_rows
from evohedra_worker.space.layout import Space
from evohedra_worker.space.listed import listed_rows
from evohedra_worker.space.moves import hit_and_run, move_toward
from evohedra_worker.space.nonlinear import toward_formulas, toward_targets
from evohedra_worker.space.polyhedra import Region, bound_polyhedra, polyhedra
from evohedra_worker.space.program import MixedIntegerProgram
from evohedra_worker.space.rounding import round_in_polyhedra, round_to_steps
from evohedra_worker.space.system import PRECISION
from evohedra_worker.space.validator import allowed, formulas_hold

_MAX_SOLVED = 48
"""The most mixed-integer programs for one sample, since each takes milliseconds."""
_SIGNATURE_OVERSAMPLING = (1, 4, 32)
"""Multiples of the wanted number that are drawn, one after another, before the solver is asked."""
_LISTED_OVERSAMPLING = (1, 4, 64)
_MAX_FREE_DRAWS = 1000
_MIN_DRAWN = 50
MAX_DRAWN_CELLS = 300_000
"""Under formulas, the fewest points that are drawn at once, and the most numbers."""
_SPREADING_MOVES = 3
"""Points that were moved to a formula's edge take this many random moves away from it."""
_EMPTY_SHARE = 0.1
"""How often a nested mixture whose total may be 0 is drawn with no component."""
_WALK_STEPS = 24
_WALK_STEPS_PER_COLUMN = 8
"""The length of a hit-and-run walk: enough to be near uniform even in the corner of a simplex."""


def sample(space: Space, count: int, rng: Rng, repairs: int = _MAX_SOLVED) -> Floats:
    """Up to `count` allowed points, spread over the polyhedra. Some may be the same."""
    if space.point_table:
        return _sample_listed(space, count, rng)
    if space.formula_rules:
        return _sample_under_formulas(space, count, rng, repairs)
    region = random_polyhedra(space, count, rng)
    points, valid = round_to_steps(space, region, sample_inside(space, region, rng), repairs)
    return points[valid]


def _sample_listed(space: Space, count: int, rng: Rng) -> Floats:
    """The listed points take turns, with random values in the columns that the list leaves free."""
    if space.listed.all():
        return rng.permutation(all_listed(space))[:count]
    rows = listed_rows(space)
    found = np.empty((0, space.size))
    for factor in _LISTED_OVERSAMPLING:
        size = min(factor * max(count, _MIN_DRAWN), max(MAX_DRAWN_CELLS // space.size, count))
        region = random_polyhedra(space, min(size, _MAX_FREE_DRAWS), rng)
        if not len(region):
            break
        free, _ = round_in_polyhedra(space, region, sample_inside(space, region, rng))
        chosen = rows[np.resize(rng.permutation(len(rows)), size)]
        points = np.where(space.listed, chosen, free[rng.integers(len(free), size=size)])
        points = np.where(space.exists(points), points, 0.0)
        found = np.vstack([found, points[allowed(space, points)]])
        if len(found) >= count:
            break
    return found[:count]


@functools.lru_cache(maxsize=8)
def all_listed(space: Space) -> Floats:
    """For a list that gives every column: its different points that obey the other rules."""
    rows = listed_rows(space)
    rows = rows[allowed(space, rows)]
    return rows[new_rows(space, rows, NO_KEYS)]


def _sample_under_formulas(space: Space, count: int, rng: Rng, repairs: int) -> Floats:
    """By rejection. Where that leaves too few, the rejected are moved in and then spread out."""
    found = np.empty((0, space.size))
    most = max(MAX_DRAWN_CELLS // space.size, count)
    for size in dict.fromkeys(
        min(factor * max(count, _MIN_DRAWN), most) for factor in (3, 20, 1000)
    ):
        region = random_polyhedra(space, size, rng)
        drawn = sample_inside(space, region, rng)
        points, valid = round_in_polyhedra(space, region, drawn, repairs)
        valid &= formulas_hold(space, points)
        found = np.vstack([found, points[valid]])
        rows = np.flatnonzero(~valid)[: 3 * (count - len(found)) + _MIN_DRAWN]
        if len(found) < count and len(rows):
            moved = toward_formulas(space, region[rows], drawn[rows], margin=False)
            for _ in range(_SPREADING_MOVES):
                moved = toward_targets(space, moved, sample_inside(space, region[rows], rng), rng)
            points, valid = round_to_steps(space, region[rows], moved)
            found = np.vstack([found, points[valid]])
        if len(found) >= count / 2:
            break
    return found[:count]


def random_polyhedra(space: Space, count: int, rng: Rng) -> Region:
    """`count` polyhedra that are not empty, with repeats if need be; none if there are none."""
    found = np.empty((0, space.size))
    for factor in _SIGNATURE_OVERSAMPLING:
        signatures = random_signatures(space, factor * count, rng)
        _, plausible = bound_polyhedra(space, signatures)
        # The full test needs the solver, so it gets only twice as many as are missing.
        signatures = signatures[plausible][: 2 * (count - len(found))]
        _, feasible = polyhedra(space, signatures)
        found = np.vstack([found, signatures[feasible]])
        if len(found) >= count:
            break
    enough = min(count, _MAX_SOLVED)
    if len(found) < enough:
        found = np.vstack([found, _solved_signatures(space, enough, rng)])
    region, feasible = polyhedra(space, found)
    rows = np.flatnonzero(feasible)
    return region[np.resize(rows, count) if len(rows) else rows]


def random_signatures(space: Space, count: int, rng: Rng) -> Floats:
    """Levels dealt out evenly, and in a mixture each number of components equally often."""
    draws = rng.random((count, space.size))
    density = rng.random((count, 1))
    signatures = (draws < density).astype(float)
    for column, levels in space.levels.items():
        evenly = np.resize(rng.permutation(levels), count)
        signatures[:, column] = rng.permutation(evenly)

    # Components that must be there come first, and those that cannot be there last.
    required = space.low > 0
    impossible = space.floor > space.high
    shift = impossible.astype(float) - required
    for mixture in space.mixtures:
        sort_keys = rng.random((count, len(mixture.columns))) + shift[mixture.columns]
        sizes = rng.integers(max(mixture.min_active, 1), mixture.max_active + 1, (count, 1))
        signatures[:, mixture.columns] = sort_keys.argsort(1).argsort(1) < sizes
        if mixture.parent is not None and space.optional[mixture.parent]:
            signatures[:, mixture.columns] *= signatures[:, [mixture.parent]]
        elif mixture.parent is not None and space.low[mixture.parent] == 0:
            signatures[:, mixture.columns] *= rng.random((count, 1)) > _EMPTY_SHARE
    return space.canonical(signatures * (space.discrete | space.has_flag))


def sample_inside(space: Space, region: Region, rng: Rng) -> Floats:
    """One unrounded point in each row's polyhedron, uniformly."""
    # Half a step beyond each bound gives the first and last steps their fair share.
    low = _to_unit_beyond_bounds(space, region.low - space.step / 2)
    high = _to_unit_beyond_bounds(space, region.high + space.step / 2)
    points = space.from_unit(rng.uniform(low, np.maximum(low, high))).clip(region.low, region.high)
    # A value that the whole batch has would never be hit by chance.
    in_rule = space.matrix != 0
    is_fixed = (region.equalities & (in_rule.sum(1) == 1)) @ in_rule
    points = np.where(is_fixed, region.centre, points)
    for mixture in space.mixtures:
        floor = region.low[:, mixture.columns]
        weights = rng.exponential(size=floor.shape) * region.free[:, mixture.columns]
        total_weight = weights.sum(1, keepdims=True).clip(TINY)
        spare = mixture.totals(points) - floor.sum(1, keepdims=True)
        points[:, mixture.columns] = floor + spare * weights / total_weight

    missed = np.flatnonzero(~inside(space, region, points))
    if len(missed):
        missed_region = region[missed]
        walked = walk_from_centre(space, missed_region, rng)
        # The walk knows no log scale, and moves only the columns that are in a rule.
        keeps_its_draw = space.log | ~space.constrained
        targets = np.where(keeps_its_draw, points[missed], walked)
        points[missed] = move_toward(space, missed_region, walked, targets)
    return points


def inside(space: Space, region: Region, points: Floats) -> Bools:
    """Whether each point lies in its row's polyhedron, steps aside."""
    slack = PRECISION * space.magnitudes_at(points)
    in_bounds = (points >= region.low - slack) & (points <= region.high + slack)
    sums = points @ space.matrix.T
    sum_slack = slack @ abs(space.matrix).T
    in_limits = (sums >= region.rule_low - sum_slack) & (sums <= region.rule_high + sum_slack)
    return np.asarray(in_bounds.all(1) & in_limits.all(1))


def _to_unit_beyond_bounds(space: Space, values: Floats) -> Floats:
    """`to_unit`, with the values on a log scale kept above 0."""
    return space.to_unit(np.where(space.log, values.clip(space.low / 2), values))


def walk_from_centre(space: Space, region: Region, rng: Rng) -> Floats:
    columns = int((region.free & space.constrained).sum(1).max())
    steps = _WALK_STEPS + _WALK_STEPS_PER_COLUMN * columns
    return hit_and_run(space, region, region.centre, steps, rng)


def _solved_signatures(space: Space, count: int, rng: Rng) -> Floats:
    """Signatures from the solver under random costs, for rules that chance seldom meets."""
    program = MixedIntegerProgram(space)
    binary = np.arange(program.size) < program.above_floor[0]
    solutions = []
    for _ in range(count):
        solution = program.system.solve(rng.normal(size=program.size) * binary)
        if solution is None:
            break
        solutions.append(solution)
    signatures, _ = program.points(solutions)
    for signature in signatures:
        for column, levels in program.choices(signature).items():
            signature[column] = rng.choice(levels)
    return signatures
