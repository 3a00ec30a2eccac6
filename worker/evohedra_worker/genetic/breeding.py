"""Children that may lie in other polyhedra than their parents: discrete values, then amounts."""

from dataclasses import dataclass

import numpy as np

from evohedra_worker.arrays import Floats, Ints, Keys, Rng
from evohedra_worker.genetic import signatures
from evohedra_worker.genetic.amounts import move_into, mutate_multiscale
from evohedra_worker.genetic.population import Population
from evohedra_worker.space.layout import Space
from evohedra_worker.space.moves import move_toward
from evohedra_worker.space.polyhedra import polyhedra
from evohedra_worker.space.rounding import round_to_steps
from evohedra_worker.space.sampling import sample, sample_inside
from evohedra_worker.space.unused import find_new

START_REPAIRS = 8
CHILD_REPAIRS = 4
"""The most points at a time that a MILP mends when rounding breaks a rule, since that is slow."""


@dataclass(frozen=True)
class Variation:
    """How children differ from their parents."""

    crossover: float
    """The share of the children that are crossed."""
    mutation: float
    """The share of the others that move to a neighbouring polyhedron."""
    sigma: float | None
    """The usual size of a mutation of the amounts; None leaves them as they are."""
    inherit: bool = True
    """Whether a child in another polyhedron keeps its parents' amounts, or gets random ones."""


def starting_points(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """Random points. Breeding never changes the listed columns, so a list gives all its points."""
    if space.point_table:
        return find_new(space, max(count, space.point_table.values.shape[0]), taken, rng)
    return sample(space, count, rng, START_REPAIRS)


def breed(
    space: Space, pool: Population, pairs: Ints, variation: Variation, rng: Rng
) -> Population:
    """The allowed children. `pairs` are rows of the pool: all mothers, and then all fathers."""
    mothers, fathers = pairs.reshape(2, -1)
    before = pool.points[mothers]
    crossed = rng.random(len(mothers)) < variation.crossover
    mutated = ~crossed & (rng.random(len(mothers)) < variation.mutation)
    crosses = signatures.cross(space, before, pool.points[fathers], rng)
    after = np.where(crossed[:, None], crosses, before)
    after[mutated] = signatures.neighbours(space, before[mutated], rng)
    after = np.where(space.listed, before, after)
    new_signatures, after = signatures.fill_conditional(space, before, after, rng)

    region, possible = polyhedra(space, new_signatures)
    region = region.pinned(before, space.listed)[possible]
    points = move_into(space, region, after[possible])
    if not variation.inherit:
        has_moved = (new_signatures != space.signatures(before)).any(1)[possible]
        points[has_moved] = sample_inside(space, region[has_moved], rng)
    if variation.sigma is not None:
        mutants = mutate_multiscale(space, region, points, variation.sigma, rng)
        points = move_toward(space, region, points, mutants)
    points, is_allowed = round_to_steps(space, region, points, CHILD_REPAIRS)
    fathers = np.where(crossed, fathers, mothers)
    return pool.children(points, mothers[possible], fathers[possible])[is_allowed]
