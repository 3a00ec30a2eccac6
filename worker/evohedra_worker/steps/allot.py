"""Step 4, the discrete step: chooses polyhedra, and allots each its share of the offspring.

The polyhedra are too many to list, so a GA moves between them: it crosses the discrete values of
two points, or changes one label or component. With models, that GA runs for a few rounds on the
expected improvement, and a polyhedron is as good as the best point found in it. Without, it runs
for one step from the measured parents, and a polyhedron's share is the children that land in it.

A greater effort runs several searches on the models, each as a task with its own seed, and
`merge_allotments` takes the best of all.
"""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.messages import Allotment, AllotTask, PolyhedronGroup
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.arrays import (
    Floats,
    Rng,
    descending,
    distinct_rows,
    unpack,
)
from evohedra_worker.genetic.amounts import nearest_allowed
from evohedra_worker.genetic.breeding import START_REPAIRS, Variation, breed, starting_points
from evohedra_worker.genetic.islands import Islands, share_out
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import scheme_of, stochastic_universal
from evohedra_worker.space.keys import NO_KEYS, keys, new_rows
from evohedra_worker.space.layout import Space
from evohedra_worker.space.points import encode
from evohedra_worker.space.sharing import is_settled, shared_values, with_shared_values

POPULATION = 500
"""The random points that the search on the models starts with, and the children of each round."""
ROUNDS = 10
"""The search need only find good polyhedra. Step 5 refines the amounts in them."""
ROUNDS_FROM_PARENTS = 2
"""The first rounds breed from the measured parents, which have no improvement left to rank by."""
MATING_POOL = 200
"""Later rounds breed from this many of the best points so far."""
MIN_ROUNDS = 3
MAX_PICKS_PER_POLYHEDRON = 32
"""The search ends early once the mating pool lies in too few polyhedra for the batch.

Going on, it would gather on one peak, which cannot fill a large batch.
"""
POLYHEDRA_PER_PICK = 2
MIN_POLYHEDRA = 256
"""The best polyhedra that go on to step 5, so that the batch has a choice among them."""
OFFSPRING_PER_TASK = 480
"""At an effort of 1 they take 50 ms or more, and a task costs about 5 ms to send."""
MIN_OFFSPRING_PER_TASK = 128
"""With half as many rows in an array, half of a task's time would go to Python."""
POLYHEDRA_BRED_ONCE = 128
"""Polyhedra that breed only once do so in groups of this many, each with one seed."""
SHARED_VALUE_CHILDREN = 32
"""Without models, this many children are bred to find one new point with the shared values."""
PLAIN_MUTATION = 0.5
"""Without models, half of the children that are not crossed stay in their mother's polyhedron."""
EXPLORING_CROSSOVER = 0.25
EXPLORING_MUTATION = 0.7
"""With models, most children change one label or component, and keep the rest of their mother."""


def allot(task: AllotTask, rng: Rng) -> Allotment:
    acquisition = Acquisition.for_search(task)
    parents = Population.unpacked(task.parents)
    shared = task.shared | _choose_shared_values(task, acquisition, parents, rng)
    space = with_shared_values(task.problem, shared)
    parents = _as_allowed(space, parents, shared)

    if acquisition:
        groups = _by_expected_improvement(
            task, space, _search(task, space, acquisition, parents, rng)
        )
    elif len(parents):
        groups = _by_one_step(task, space, parents, rng)
    else:
        groups = ()
    return Allotment(groups=groups, shared=shared)


def merge_allotments(task: AllotTask, allotments: Sequence[Allotment]) -> Allotment:
    """One allotment from those of several searches, which must have the same shared values."""
    starts = [Population.unpacked(group.initial) for one in allotments for group in one.groups]
    if len(allotments) == 1 or not starts:
        return allotments[0]
    shared = allotments[0].shared
    space = with_shared_values(task.problem, shared)
    found = Population.join(starts)
    found = found[descending(found.fitness)]
    found = found[new_rows(space, found.points, NO_KEYS)]
    return Allotment(groups=_by_expected_improvement(task, space, found), shared=shared)


def _choose_shared_values(
    task: AllotTask, acquisition: Acquisition | None, parents: Population, rng: Rng
) -> Point:
    """The batch gets the shared values of the one point that would be tried first."""
    genetic = task.problem.search.method.genetic
    if is_settled(task.problem, task.shared):
        return {}
    space = with_shared_values(task.problem, task.shared)
    parents = _as_allowed(space, parents, task.shared)
    if acquisition:
        points = _search(task, space, acquisition, parents, rng).points
    elif len(parents):
        pairs = stochastic_universal(parents.fitness, 2 * SHARED_VALUE_CHILDREN, rng)
        variation = Variation(EXPLORING_CROSSOVER, EXPLORING_MUTATION, genetic.mutation)
        points = breed(space, parents, pairs, variation, rng).points
    else:
        return {}
    return shared_values(space, points[new_rows(space, points, unpack(task.taken))])


def _as_allowed(space: Space, parents: Population, shared: Point) -> Population:
    """The parents as allowed points: one dosed off the grid breeds from the nearest on it."""
    points = parents.points.copy()
    columns = [space.column[name] for name in shared]
    points[:, columns] = encode(space, [shared])[:, columns]
    points, is_allowed = nearest_allowed(space, points, START_REPAIRS)
    return Population(points, parents.fitness, parents.parents)[is_allowed]


def _search(
    task: AllotTask, space: Space, acquisition: Acquisition, parents: Population, rng: Rng
) -> Population:
    """A short GA across polyhedra, from good parents and random points. The best come first."""
    genetic = task.problem.search.method.genetic
    variation = Variation(
        EXPLORING_CROSSOVER, EXPLORING_MUTATION, genetic.mutation, genetic.inherit
    )
    taken = unpack(task.taken)
    from_sources = Population.without_parents(acquisition.surrogate.source_best)
    random_points = np.vstack(
        [
            starting_points(space, POPULATION, taken, rng),
            _as_allowed(space, from_sources, {}).points,
        ]
    )
    scores = acquisition.log_expected_improvement(random_points)
    # With several goals, each direction is measured against its own best random point, so that
    # no part of the front is lost.
    baseline = scores.max(0, initial=-1e12) if scores.shape[1] > 1 else 0

    def fitness(scores: Floats) -> Floats:
        return np.asarray((scores - baseline).max(1))

    found = Population.without_parents(random_points).with_fitness(fitness(scores))
    rounds = MIN_ROUNDS if task.problem.is_robust else ROUNDS  # Each point is rated many times.
    if space.listed.all():  # No child could differ from its mother.
        rounds = 0
    for number in range(rounds):
        if number < ROUNDS_FROM_PARENTS and len(parents):
            pool = parents
        else:
            pool = found[descending(found.fitness)[:MATING_POOL]]
        if not len(pool) or (number >= MIN_ROUNDS and _is_too_narrow(space, pool, task.count)):
            break
        pairs = scheme_of(genetic)(pool.fitness, 2 * POPULATION, rng)
        children = breed(space, pool, pairs, variation, rng)
        # In a small space most children have been seen, and need no second prediction.
        children = children[
            new_rows(space, children.points, np.r_[taken, keys(space, found.points)])
        ]
        if len(children):
            scores = acquisition.log_expected_improvement(children.points)
            found = Population.join([found, children.with_fitness(fitness(scores))])
        found = found[new_rows(space, found.points, taken)]
    return found[descending(found.fitness)]


def _is_too_narrow(space: Space, pool: Population, batch_size: int) -> bool:
    distinct, _ = distinct_rows(space.signatures(pool.points))
    return len(distinct) * MAX_PICKS_PER_POLYHEDRON < batch_size


def _by_expected_improvement(
    task: AllotTask, space: Space, found: Population
) -> tuple[PolyhedronGroup, ...]:
    """`found` is in order, best first."""
    if space.listed.all() and len(found):
        # There is nothing to breed, so the best go on as they are.
        best = found[: task.offspring]
        zero = np.zeros(1, np.int64)
        return Islands(best, zero.repeat(len(best)), sizes=zero, numbers=zero).packed(zero)
    polyhedron_count = max(POLYHEDRA_PER_PICK * task.count, MIN_POLYHEDRA)
    islands = share_out(space, found, polyhedron_count, task.offspring)
    return islands.evenly_packed(max(OFFSPRING_PER_TASK // task.effort, MIN_OFFSPRING_PER_TASK))


def _by_one_step(
    task: AllotTask, space: Space, parents: Population, rng: Rng
) -> tuple[PolyhedronGroup, ...]:
    genetic = task.problem.search.method.genetic
    pairs = scheme_of(genetic)(parents.fitness, 2 * task.offspring, rng)
    variation = Variation(genetic.crossover, PLAIN_MUTATION, sigma=None)
    children = breed(space, parents, pairs, variation, rng)
    if not genetic.inherit:
        children = Population.without_parents(children.points)

    # The children come first, so their polyhedra have the lowest numbers.
    everyone = Population.join([children, parents])
    _, polyhedron = distinct_rows(space.signatures(everyone.points))
    of_children, of_parents = np.split(polyhedron, [len(children)])
    counts = np.bincount(of_children)
    # A polyhedron starts from the parents in it, and if it has none, from the children.
    is_initial = np.r_[~np.isin(of_children, of_parents), of_parents < len(counts)]
    islands = Islands(everyone[is_initial], polyhedron[is_initial], counts, np.zeros_like(counts))
    return islands.packed(np.arange(len(counts)) // POLYHEDRA_BRED_ONCE)
