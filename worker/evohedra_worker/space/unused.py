"""Finds allowed points (n, d) that are not taken: by chance, and the last ones by the solver."""

import itertools

import numpy as np

from evohedra_worker.arrays import Floats, Keys, Rng
from evohedra_worker.space.keys import new_rows
from evohedra_worker.space.layout import Space
from evohedra_worker.space.listed import listed_rows
from evohedra_worker.space.polyhedra import polyhedra
from evohedra_worker.space.program import MixedIntegerProgram
from evohedra_worker.space.rounding import round_in_polyhedra, round_to_steps
from evohedra_worker.space.sampling import (
    MAX_DRAWN_CELLS,
    random_polyhedra,
    sample,
    sample_inside,
    walk_from_centre,
)
from evohedra_worker.space.validator import formulas_hold

_POINT_OVERSAMPLING = (1, 4, 16)
"""Multiples of the wanted number that are drawn, one after another, before the solver is asked."""
_SPARE_POINTS = 8
"""Drawn beyond those wanted, so that a few repeats do not call for another round."""
_SOLUTIONS_AT_ONCE = 16
"""Enumerated solutions are rounded and checked in groups, since one at a time is slow."""


def sample_new(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """Up to `count` different points, none of them taken, from a single draw."""
    if space.point_table:
        return find_new(space, count, taken, rng)
    points = sample(space, count, rng)
    return points[new_rows(space, points, taken)]


def find_new(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """`count` different points, none of them taken. Fewer only if the space holds no more.

    The solver knows no formula that is not linear, and no list of only some of the columns. With
    those, fewer only means that no more were found.
    """

    def with_new(found: Floats, candidates: Floats) -> Floats:
        both = np.vstack([found, candidates])
        return both[new_rows(space, both, taken)]

    found = np.empty((0, space.size))
    if space.point_table:
        listed = sample(space, len(listed_rows(space)) + count, rng)
        return with_new(found, listed)[:count]
    for factor in _POINT_OVERSAMPLING:
        drawn = sample(space, factor * (count + _SPARE_POINTS), rng, repairs=count - len(found))
        found = with_new(found, drawn)
        if len(found) >= count:
            return found[:count]

    if space.formula_rules:
        most = max(MAX_DRAWN_CELLS // space.size, count)
        region = random_polyhedra(space, most, rng)
        points, valid = round_in_polyhedra(space, region, sample_inside(space, region, rng))
        return with_new(found, points[valid & formulas_hold(space, points)])[:count]

    # Chance finds no more, so the solver enumerates what is left.
    program = MixedIntegerProgram(space)
    all_solutions = program.system.solutions()
    while len(found) < count:
        solutions = list(itertools.islice(all_solutions, _SOLUTIONS_AT_ONCE))
        if not solutions:
            break
        signatures, points = program.points(solutions)
        region, _ = polyhedra(space, signatures)
        # A solution stands for many points where an amount has no step.
        has_continuum = (region.free & (space.step == 0)).any(1)
        extra = np.flatnonzero(has_continuum).repeat(count)
        points = np.vstack([points, sample_inside(space, region[extra], rng)])
        rows = np.r_[np.arange(len(solutions)), extra]
        points, valid = round_to_steps(space, region[rows], points, len(solutions) + count)
        found = with_new(found, _with_alike_labels(program, points[valid], len(taken) + count))
        if len(found) < count and len(extra):
            # Draws on a log scale can all miss a narrow polyhedron, and end in its few corners.
            walked = walk_from_centre(space, region[extra], rng)
            points, valid = round_to_steps(space, region[extra], walked, count)
            found = with_new(found, points[valid])
    return found[:count]


def _with_alike_labels(program: MixedIntegerProgram, points: Floats, most: int) -> Floats:
    """The points that the solver's stand for, but no more than `most` for each."""
    variants = [points]
    for point in points:
        choices = program.choices(point)
        combinations = list(itertools.islice(itertools.product(*choices.values()), most))
        rows = np.tile(point, (len(combinations), 1))
        rows[:, list(choices)] = combinations
        variants.append(rows)
    return np.vstack(variants)
