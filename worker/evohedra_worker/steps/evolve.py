"""Step 5: the GA on the amounts inside each polyhedron. Those of one group run as one array.

With models, each individual climbs the expected improvement for some generations. A child competes
only with its mother, as in differential evolution (Storn and Price, Journal of Global Optimization
11, 1997), so the population keeps many peaks for the batch to choose from. Without models, or with
`inner_generations = 0`, one generation is bred from the measured parents, as in the thesis.

Shapes: n slots, one for each offspring that is due, in the order of their polyhedra.
"""

from dataclasses import dataclass

import numpy as np

from evohedra_schemas.messages import EvolveTask, PackedPopulation
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.arrays import Floats, Ints, Rng, log_uniform, unpack
from evohedra_worker.genetic import variation
from evohedra_worker.genetic.amounts import cross, mutate, mutate_multiscale
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import random_mates, scheme_of, within_groups
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.moves import move_toward
from evohedra_worker.space.points import keys, new_rows
from evohedra_worker.space.polyhedra import Region, polyhedra
from evohedra_worker.space.rounding import round_to_steps
from evohedra_worker.space.sampling import sample_inside
from evohedra_worker.space.sharing import with_shared_values
from evohedra_worker.surrogate.success import SuccessPredictor

EXPLORATION = (0.2, 4)
"""Each slot has its own exploration factor in this range, from greedy to adventurous."""
SEVERAL_GOALS_FACTOR = 4
"""A front leaves each of its parts few individuals, so they get this many times the generations."""
ATTEMPTS = 6
ATTEMPTS_WITH_CROSSOVER = 3
"""A slot is bred again until its child is new. The later attempts mutate, ever more widely."""
BREEDING_REPAIRS = 8
CLIMBING_REPAIRS = 2
"""The most points at a time that a MILP mends when rounding breaks a rule, since that is slow."""


@dataclass(frozen=True)
class Slots:
    """Where the offspring of one task must lie, and the points that they descend from."""

    space: Space
    polyhedron: Ints
    """(n,)."""
    region: Region
    """The bounds and rules of each slot's polyhedron."""
    initial: Population
    initial_polyhedron: Ints

    @classmethod
    def of(cls, task: EvolveTask) -> "Slots":
        space = with_shared_values(task.problem, task.shared)
        initial = Population.unpacked(task.group.initial)
        initial_polyhedron = unpack(task.group.polyhedron)
        counts = unpack(task.group.offspring_counts)
        one_of_each = initial.points[np.unique(initial_polyhedron, return_index=True)[1]]
        regions, _ = polyhedra(space, space.signatures(one_of_each))
        polyhedron = np.arange(len(counts)).repeat(counts)
        return cls(space, polyhedron, regions[polyhedron], initial, initial_polyhedron)

    def filled(self) -> Population:
        """A point for each slot. A polyhedron's initial points take turns, the best first."""
        polyhedron = self.polyhedron
        place = np.arange(len(polyhedron)) - np.searchsorted(polyhedron, polyhedron)
        order = self.initial_polyhedron.argsort(kind="stable")
        first = np.searchsorted(self.initial_polyhedron[order], polyhedron)
        available = np.bincount(self.initial_polyhedron)[polyhedron]
        return self.initial[order[first + place % available]]


def evolve(task: EvolveTask, rng: Rng) -> PackedPopulation:
    slots = Slots.of(task)
    searches_models = task.problem.search.method.genetic.inner_generations > 0
    acquisition = Acquisition.of(task) if searches_models else None
    if acquisition is None:
        return _breed_once(task, slots, rng).packed()
    offspring = Population.join([_climb(task, slots, acquisition, rng), slots.initial])
    return offspring[new_rows(slots.space, offspring.points, unpack(task.taken))].packed()


def _climb(task: EvolveTask, slots: Slots, acquisition: Acquisition, rng: Rng) -> Population:
    """Each slot climbs with its own exploration factor, and toward its own part of the front."""
    genetic = task.problem.search.method.genetic
    space = slots.space
    region = slots.region
    taken = unpack(task.taken)
    mothers = np.arange(len(slots.polyhedron))
    exploration = log_uniform(EXPLORATION, mothers.shape, rng)
    direction = mothers % len(acquisition.utility.directions)

    def fitness_of(points: Floats) -> Floats:
        scores = acquisition.log_expected_improvement(points, exploration)[mothers, direction]
        return np.where(np.isin(keys(space, points), taken), -np.inf, scores)

    generations = genetic.inner_generations if region.free.any() else 0
    if len(acquisition.utility.goals) > 1:
        generations *= SEVERAL_GOALS_FACTOR
    population = slots.filled()
    points = population.points
    fitness = fitness_of(points)
    for _ in range(generations):
        fathers = random_mates(slots.polyhedron, rng)
        # A mother is crossed only with a better father, and otherwise mutated.
        may_cross = rng.random(len(points)) < genetic.crossover / 2
        crossed = may_cross & (fitness[fathers] > fitness)
        crosses = variation.line(points, points[fathers], rng)
        mutants = mutate_multiscale(space, region, points, rng)
        moved = move_toward(space, region, points, np.where(crossed[:, None], crosses, mutants))
        rounded, is_allowed = round_to_steps(space, region, moved, CLIMBING_REPAIRS)
        children = population.children(rounded, mothers, np.where(crossed, fathers, mothers))

        child_fitness = fitness_of(children.points)
        won = is_allowed & (child_fitness > fitness)
        points[won] = children.points[won]
        population.parents[won] = children.parents[won]
        fitness[won] = child_fitness[won]
    # Each slot had a fitness of its own kind, which says nothing to step 6.
    return population.with_fitness(np.zeros(len(points)))


def _breed_once(task: EvolveTask, slots: Slots, rng: Rng) -> Population:
    """One generation from the measured parents.

    A child that is not new, or too likely to fail, is bred again. A polyhedron with no parents is
    sampled at random.
    """
    genetic = task.problem.search.method.genetic
    scheme = scheme_of(genetic)
    mutation = genetic.mutation * (1 - genetic.shrink * task.progress)
    success = SuccessPredictor(space_of(task.problem), task.success)
    space = slots.space
    parents = slots.initial
    taken = unpack(task.taken)

    offspring = []
    empty = np.arange(len(slots.polyhedron))
    for attempt in range(ATTEMPTS):
        region = slots.region[empty]
        wanted = np.tile(slots.polyhedron[empty], 2)
        pairs = within_groups(scheme, slots.initial_polyhedron, parents.fitness, wanted, rng)
        mothers, fathers = pairs.reshape(2, -1)
        crossover = genetic.crossover if attempt < ATTEMPTS_WITH_CROSSOVER else 0
        widening = 2 ** max(attempt - ATTEMPTS_WITH_CROSSOVER, 0)

        crossed = rng.random(len(empty)) < crossover
        points = parents.points[mothers]
        crosses = cross(space, region, points, parents.points[fathers], genetic.recombination, rng)
        mutants = mutate(space, region, points, mutation * widening, rng)
        points = move_toward(space, region, points, np.where(crossed[:, None], crosses, mutants))
        unrelated = parents.parents[mothers, 0] < 0
        points[unrelated] = sample_inside(space, region[unrelated], rng)
        points, is_allowed = round_to_steps(space, region, points, BREEDING_REPAIRS)

        usable = np.flatnonzero(is_allowed & success.accepts(points, rng))
        new = usable[new_rows(space, points[usable], taken)]
        children = parents.children(points, mothers, np.where(crossed, fathers, mothers))
        offspring.append(children[new])
        taken = np.r_[taken, keys(space, points[new])]
        empty = np.delete(empty, new)
        if not len(empty):
            break
    return Population.join(offspring)
