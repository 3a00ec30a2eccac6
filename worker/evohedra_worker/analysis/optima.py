"""The points that the models expect most of, measured or not.

A GA of its own looks for them. That of a generation seeks the expected improvement, which is
elsewhere, and takes several times as long because it keeps many peaks for a batch.
"""

import numpy as np

from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Keys, descending, distinct_rows, rank_within
from evohedra_worker.genetic.amounts import made_allowed
from evohedra_worker.genetic.breeding import START_REPAIRS, Variation, breed, starting_points
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import stochastic_universal
from evohedra_worker.space.points import keys, new_rows
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate.surrogate import Surrogate

RANDOM_POINTS = 300
ROUNDS = 16
CHILDREN = 160
"""With these it finds better predictions than a generation's search does."""
MATING_POOL = 40
PER_POLYHEDRON = 8
"""Of the pool, so that several polyhedra are refined and the runners-up are good too."""
CROSSOVER = 0.3
MUTATIONS = (0.7, 0.2)
SIGMAS = (0.1, 0.02)
"""From the first round to the last, fewer children change polyhedron, and their steps shrink."""
SHORTLIST = 200
"""The best points that get a full forecast."""
CAUTION = 0.6
"""This share of each side of a 95 % interval is to be within the limits: a chance of about 90 %."""
CHANCE_SAMPLES = 2000
MIN_SHARE = 0.01
"""An ingredient below this share of its upper bound does not make a recipe a different one."""

_NOTHING: Keys = np.empty(0, np.uint64)


def best_predicted(surrogate: Surrogate) -> Floats:
    """Best first, among the best measured points and those others that are likely to work.

    Each is the best of its polyhedron, or they would all be one recipe and its nearest neighbours.
    """
    space = surrogate.space
    points = np.vstack([surrogate.incumbents, _search(surrogate)])
    points = points[allowed(space, points)]
    points = points[new_rows(space, points, _NOTHING)]
    points = points[descending(_fitness(surrogate, _forecasts(surrogate, points)))]
    is_trace = space.has_flag & (points < MIN_SHARE * space.high)
    first_of_each, _ = distinct_rows(space.signatures(points * ~is_trace))
    return points[first_of_each]


def chances_of_limits(surrogate: Surrogate, points: Floats) -> dict[str, Floats]:
    """For each limited outcome, the chances (n,) that a measurement of each point is within."""
    utility = Utility(surrogate.problem)
    if not utility.is_limited.any():
        return {}
    samples = surrogate.sample(points, CHANCE_SAMPLES, np.random.default_rng(0), with_noise=True)
    values = surrogate.in_units(samples)
    chances = ((values >= utility.lower) & (values <= utility.upper)).mean(0)
    return {surrogate.outcomes[j]: chances[:, j] for j in np.flatnonzero(utility.is_limited)}


def _search(surrogate: Surrogate) -> Floats:
    """The best of all that the GA has seen."""
    space = surrogate.space
    rng = np.random.default_rng(surrogate.problem.search.seed)

    def safe(points: Floats) -> Floats:
        return points[surrogate.success.chance(points) >= surrogate.success.safe_chance]

    known = np.vstack([surrogate.incumbents, surrogate.source_best])
    known, is_allowed = made_allowed(space, known, START_REPAIRS)
    points = safe(
        np.vstack([known[is_allowed], starting_points(space, RANDOM_POINTS, _NOTHING, rng)])
    )
    forecasts = _forecasts(surrogate, points)
    rounds = ROUNDS if len(points) and not space.listed.all() else 0
    mutations = np.linspace(*MUTATIONS, rounds)
    for mutation, sigma in zip(mutations, np.geomspace(*SIGMAS, rounds), strict=True):
        pool = _fittest(surrogate, points, forecasts)[:MATING_POOL]
        pairs = stochastic_universal(pool.fitness, 2 * CHILDREN, rng)
        children = breed(space, pool, pairs, Variation(CROSSOVER, mutation, sigma), rng).points
        children = safe(children[new_rows(space, children, keys(space, points))])
        points = np.vstack([points, children])
        forecasts = np.hstack([forecasts, _forecasts(surrogate, children)])
    return _fittest(surrogate, points, forecasts).points[:SHORTLIST]


def _fittest(surrogate: Surrogate, points: Floats, forecasts: Floats) -> Population:
    """Best first, with only a few from any one polyhedron."""
    fitness = _fitness(surrogate, forecasts)
    _, polyhedron = distinct_rows(surrogate.space.signatures(points))
    rows = descending(fitness)
    rows = rows[rank_within(polyhedron, fitness)[rows] < PER_POLYHEDRON]
    return Population.without_parents(points[rows]).with_fitness(fitness[rows])


def _forecasts(surrogate: Surrogate, points: Floats) -> Floats:
    """(3, n, k): the medians, and the cautious ends below and above them."""
    median, _, low, high = surrogate.forecast(points)
    return np.array([median, median + CAUTION * (low - median), median + CAUTION * (high - median)])


def _fitness(surrogate: Surrogate, forecasts: Floats) -> Floats:
    median, low, high = forecasts
    return Utility(surrogate.problem, surrogate.ignored).fitness(median, (low, high))
