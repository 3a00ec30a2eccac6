"""Step 5: the GA on the amounts inside each polyhedron. The islands of a task run as one array.

With models, each individual climbs the expected improvement for some generations. A child competes
only with its mother, as in differential evolution (Storn and Price, Journal of Global Optimization
11, 1997), so the population keeps many peaks for the batch to choose from. Without models, or with
`inner_generations = 0`, one generation is bred from the measured parents, as in the thesis.

Shapes: n members, one for each offspring that is due, in the order of their u islands.
"""

import math
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.messages import EvolveTask, PackedPopulation
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, log_uniform, unpack
from evohedra_worker.genetic.amounts import cross, mutate, mutate_multiscale
from evohedra_worker.genetic.islands import Islands
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import random_mates, scheme_of, within_groups
from evohedra_worker.genetic.streams import Streams
from evohedra_worker.space.keys import is_taken, keys, new_rows
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.moves import move_toward
from evohedra_worker.space.polyhedra import Region, polyhedra
from evohedra_worker.space.rounding import round_to_steps
from evohedra_worker.space.sampling import sample_inside
from evohedra_worker.space.sharing import with_shared_values
from evohedra_worker.surrogate.success import SuccessPredictor

EXPLORATION = (0.2, 4)
"""Each member has its own exploration factor in this range, from greedy to adventurous."""
SEVERAL_GOALS_FACTOR = 4
"""A front leaves each of its parts few individuals, so they get this many times the generations."""
ROBUST_SHARE = 0.35
"""The share of the generations with contexts or tolerances, where a rating takes much longer."""
ATTEMPTS = 6
ATTEMPTS_WITH_CROSSOVER = 3
"""A member is bred again until its child is new. The later attempts mutate, ever more widely."""
BREEDING_REPAIRS = 8
"""The most points at a time that a MILP mends when rounding breaks a rule, since that is slow."""
CLIMBING_REPAIR_SHARE = 0.005
"""While climbing, the share of such points that it mends."""
MIN_GAIN = 1e-4
"""A smaller gain in the log of the expected improvement is a tie.

The last bits of a prediction vary with the rows beside it, and must decide nothing.
"""


@dataclass(frozen=True)
class Members:
    """Where the offspring of one task must lie, and the points that they descend from."""

    space: Space
    islands: Islands
    signatures: Floats
    """(u, columns), of each island's polyhedron."""
    island: Ints
    """(n,)."""
    region: Region
    """The bounds and rules of each member's polyhedron."""

    @classmethod
    def of(cls, task: EvolveTask) -> "Members":
        space = with_shared_values(task.problem, task.shared)
        islands = Islands.unpacked(task.group)
        one_of_each = islands.initial.points[np.unique(islands.island, return_index=True)[1]]
        signatures = space.signatures(one_of_each)
        regions, _ = polyhedra(space, signatures)
        island = np.arange(len(islands.sizes)).repeat(islands.sizes)
        return cls(space, islands, signatures, island, regions[island])

    @property
    def position(self) -> Ints:
        """(n,). Each member's number within its island."""
        return np.asarray(np.arange(len(self.island)) - np.searchsorted(self.island, self.island))

    def starts(self) -> Population:
        """A point for each member. An island's initial points take turns, the best first."""
        order = self.islands.island.argsort(kind="stable")
        first = np.searchsorted(self.islands.island[order], self.island)
        available = np.bincount(self.islands.island)[self.island]
        return self.islands.initial[order[first + self.position % available]]

    def streams(self, seed: int, generation: int) -> Streams:
        """Each island's random numbers, which do not depend on the other islands of its task."""
        names = zip(
            keys(self.space, self.signatures).tolist(), self.islands.numbers.tolist(), strict=True
        )
        return Streams([(seed, generation, *name) for name in names], self.islands.sizes)


def evolve(task: EvolveTask, rng: Rng) -> PackedPopulation:
    members = Members.of(task)
    acquisition = Acquisition.for_search(task)
    if acquisition is None:
        return _breed_once(task, members, rng).packed()
    climbed = members.starts()
    if len(climbed):
        climbed = _climb(task, members, acquisition)
    # Island by island, so that the tasks' answers join in the same order however they are packed.
    order = np.r_[members.island, members.islands.island].argsort(kind="stable")
    offspring = Population.join([climbed, members.islands.initial])[order]
    return offspring[new_rows(members.space, offspring.points, unpack(task.taken))].packed()


def _climb(task: EvolveTask, members: Members, acquisition: Acquisition) -> Population:
    """Each member climbs with its own exploration factor, and toward its own part of the front."""
    genetic = task.problem.search.method.genetic
    space = members.space
    region = members.region.pinned(members.starts().points, space.listed)
    taken = unpack(task.taken)
    rng = members.streams(task.problem.search.seed, task.generation)
    mothers = np.arange(len(members.island))
    exploration = log_uniform(EXPLORATION, mothers.shape, rng)
    # The members of each island are spread evenly along the front.
    island_sizes = members.islands.sizes[members.island]
    along_front = (members.position + rng.random(len(mothers))) / island_sizes
    direction = (along_front * len(acquisition.utility.directions)).astype(np.int64)

    def fitness_of(points: Floats) -> Floats:
        scores = acquisition.log_expected_improvement(points, exploration, direction)[:, 0]
        return np.where(is_taken(keys(space, points), taken), -np.inf, scores)

    # Only the root of the effort, since longer climbs stop gaining sooner than more searches do.
    generations = round(genetic.inner_generations * math.sqrt(task.effort))
    if len(acquisition.utility.goals) > 1:
        generations *= SEVERAL_GOALS_FACTOR
    if task.problem.is_robust:
        generations = math.ceil(generations * ROBUST_SHARE)
    population = members.starts()
    points = population.points
    fitness = fitness_of(points)
    for _ in range(generations):
        fathers = random_mates(members.island, rng)
        # A mother is crossed only with a better father, and otherwise mutated.
        may_cross = rng.random(len(points)) < genetic.crossover / 2
        crossed = may_cross & (fitness[fathers] > fitness + MIN_GAIN)
        crosses = cross(space, region, points, points[fathers], genetic.recombination, rng)
        mutants = mutate_multiscale(space, region, points, _sigma(task), rng)
        moved = move_toward(space, region, points, np.where(crossed[:, None], crosses, mutants))
        rounded, is_allowed = _round(space, region, moved, rng)
        children = population.children(rounded, mothers, np.where(crossed, fathers, mothers))

        child_fitness = fitness_of(children.points)
        won = is_allowed & (child_fitness > fitness + MIN_GAIN)
        points[won] = children.points[won]
        population.parents[won] = children.parents[won]
        fitness[won] = child_fitness[won]
    # Each member had a fitness of its own kind, which says nothing to step 6.
    return population.with_fitness(np.zeros(len(points)))


def _round(space: Space, region: Region, points: Floats, rng: Streams) -> tuple[Floats, Bools]:
    """As `round_to_steps`, but each row's own luck decides whether it may be repaired."""
    rounded, is_allowed = round_to_steps(space, region, points)
    rows = np.flatnonzero(~is_allowed & (rng.random(len(points)) < CLIMBING_REPAIR_SHARE))
    if len(rows):
        rounded[rows], is_allowed[rows] = round_to_steps(
            space, region[rows], points[rows], len(rows)
        )
    return rounded, is_allowed


def _sigma(task: EvolveTask) -> float:
    """The usual size of a mutation, as a share of each variable's range."""
    genetic = task.problem.search.method.genetic
    return genetic.mutation * (1 - genetic.shrink * task.progress)


def _breed_once(task: EvolveTask, members: Members, rng: Rng) -> Population:
    """One generation from the measured parents.

    A child that is not new, or too likely to fail, is bred again. A polyhedron with no parents is
    sampled at random.
    """
    genetic = task.problem.search.method.genetic
    scheme = scheme_of(genetic)
    success = SuccessPredictor(space_of(task.problem), task.success)
    space = members.space
    parents = members.islands.initial
    taken = unpack(task.taken)

    offspring = []
    empty = np.arange(len(members.island))
    for attempt in range(ATTEMPTS):
        region = members.region[empty]
        wanted = np.tile(members.island[empty], 2)
        pairs = within_groups(scheme, members.islands.island, parents.fitness, wanted, rng)
        mothers, fathers = pairs.reshape(2, -1)
        crossover = genetic.crossover if attempt < ATTEMPTS_WITH_CROSSOVER else 0
        widening = 2 ** max(attempt - ATTEMPTS_WITH_CROSSOVER, 0)

        crossed = rng.random(len(empty)) < crossover
        points = parents.points[mothers]
        crosses = cross(space, region, points, parents.points[fathers], genetic.recombination, rng)
        mutants = mutate(space, region, points, _sigma(task) * widening, rng)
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
