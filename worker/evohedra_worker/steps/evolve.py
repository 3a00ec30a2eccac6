"""Step 5: the continuous GA of each polyhedron. Those of one parcel run as one array."""

import numpy as np

from evohedra_schemas.messages import EvolveTask, PackedPopulation
from evohedra_schemas.search import GeneticSettings
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.arrays import Floats, Ints, Keys, Rng, log_uniform, unpack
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

REPAIRS = 8
BOLDNESS = (0.2, 4)


def evolve(task: EvolveTask, rng: Rng) -> PackedPopulation:
    space, genetic = (
        with_shared_values(task.problem, task.shared),
        task.problem.search.method.genetic,
    )
    founders, taken = Population.of(task.parcel.founders), unpack(task.taken)
    home, shares = unpack(task.parcel.polyhedron), unpack(task.parcel.shares)
    leaders = founders.points[np.unique(home, return_index=True)[1]]
    polyhedron = np.arange(len(shares)).repeat(shares)
    region = polyhedra(space, space.signatures(leaders))[0][polyhedron]
    if not task.surrogates or not genetic.inner_generations:
        spread = genetic.mutation * (1 - genetic.shrink * task.progress)
        genetic = genetic.model_copy(update={"mutation": spread})
        success = SuccessPredictor(space_of(task.problem), task.success)
        brood = _breed(space, region, genetic, success, founders, home, polyhedron, taken, rng)
        return brood.message()

    # Founders take the places of their polyhedron in turn, the best first.
    place = np.arange(len(polyhedron)) - np.searchsorted(polyhedron, polyhedron)
    order = home.argsort(kind="stable")
    start = order[np.searchsorted(home[order], polyhedron) + place % np.bincount(home)[polyhedron]]
    acquisition = Acquisition(task.problem, task.surrogates, task.success)
    climbers = _climb(space, acquisition, region, founders[start], polyhedron, genetic, taken, rng)
    offspring = Population.join([climbers, founders])
    return offspring[new_rows(space, offspring.points, taken)].message()


def _climb(
    space: Space,
    acquisition: Acquisition,
    region: Region,
    population: Population,
    polyhedron: Ints,
    genetic: GeneticSettings,
    taken: Keys,
    rng: Rng,
) -> Population:
    """A child competes only with its mother, so the population keeps many peaks.

    Each place also has its own taste for uncertainty, from little to much, and with several
    goals its own part of the front.
    """
    everyone, boldness = np.arange(len(population)), log_uniform(BOLDNESS, (len(population),), rng)

    rays = everyone % len(acquisition.goals.rays)

    def appeal(points: Floats) -> Floats:
        promise = acquisition.promise(points, boldness)[everyone, rays]
        return np.where(np.isin(keys(space, points), taken), -np.inf, promise)

    points, parents, scores = (
        population.points.copy(),
        population.parents.copy(),
        appeal(population.points),
    )
    # A front leaves each of its parts few climbers, so they get longer.
    generations = genetic.inner_generations * (1 if len(acquisition.goals.aims) == 1 else 4)
    for _ in range(generations if region.free.any() else 0):
        fathers = random_mates(polyhedron, rng)
        crossed = (rng.random(len(points)) < genetic.crossover / 2) & (scores[fathers] > scores)
        targets = np.where(
            crossed[:, None],
            variation.line(points, points[fathers], rng),
            mutate_multiscale(space, region, points, rng),
        )
        children, good = round_to_steps(
            space, region, move_toward(space, region, points, targets), repairs=2
        )
        trial = appeal(children)
        won = good & (trial > scores)
        lines = Population(points, scores, parents).children(
            children, everyone, np.where(crossed, fathers, everyone)
        )
        points[won], parents[won], scores[won] = children[won], lines.parents[won], trial[won]
    return Population(points, np.zeros(len(points)), parents)


def _breed(
    space: Space,
    region: Region,
    genetic: GeneticSettings,
    success: SuccessPredictor,
    founders: Population,
    home: Ints,
    polyhedron: Ints,
    taken: Keys,
    rng: Rng,
) -> Population:
    """One generation from the measured parents.

    A child that is not new, or too likely to fail, is bred again. A polyhedron with no parents is
    sampled at random.
    """
    brood, slots, scheme = [], np.arange(len(polyhedron)), scheme_of(genetic)
    for attempt in range(6):
        wanted, inside = polyhedron[slots], region[slots]
        mothers, fathers = within_groups(
            scheme, home, founders.merits, np.tile(wanted, 2), rng
        ).reshape(2, -1)
        crossed = rng.random(len(slots)) < genetic.crossover * (attempt < 3)
        points = founders.points[mothers]
        targets = np.where(
            crossed[:, None],
            cross(space, inside, points, founders.points[fathers], genetic.recombination, rng),
            mutate(space, inside, points, genetic.mutation * 2 ** max(attempt - 3, 0), rng),
        )
        children = move_toward(space, inside, points, targets)
        orphaned = founders.parents[mothers, 0] < 0
        children[orphaned] = sample_inside(space, inside[orphaned], rng)
        children, good = round_to_steps(space, inside, children, REPAIRS)
        good &= success.accepts(children, rng)
        new = np.flatnonzero(good)[new_rows(space, children[good], taken)]
        brood.append(founders.children(children, mothers, np.where(crossed, fathers, mothers))[new])
        taken, slots = np.r_[taken, keys(space, children[new])], np.delete(slots, new)
        if not len(slots):
            break
    return Population.join(brood)
