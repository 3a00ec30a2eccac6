"""The points that the models expect most of, measured or not.

A GA of its own looks for them. That of a generation seeks the expected improvement, which is
elsewhere, and takes several times as long because it keeps many peaks for a batch.
"""

import numpy as np

from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Keys, descending, distinct_rows, rank_within
from evohedra_worker.genetic.amounts import nearest_allowed
from evohedra_worker.genetic.breeding import START_REPAIRS, Variation, breed, starting_points
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import stochastic_universal
from evohedra_worker.models.fitted import Forecasts
from evohedra_worker.space.keys import keys, new_rows
from evohedra_worker.space.layout import Space
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate.surrogate import Surrogate

RANDOM_POINTS = 300
ROUNDS = 16
EXACT_ROUNDS = 5
"""The last ones ask about all variants, since a recipe at a limit may miss it in a further one."""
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
SAMPLED = 16
"""With contexts or tolerances, so many of those are told apart by samples."""
CAUTION = 0.6
"""This share of each side of a 95 % interval is to be within the limits: a chance of about 90 %."""
CHANCE_SAMPLES = 2000
MIN_SHARE = 0.01
"""An ingredient below this share of its upper bound does not make a recipe a different one."""

_NOTHING: Keys = np.empty(0, np.uint64)


def best_predicted(surrogate: Surrogate, space: Space, rough: Surrogate) -> Floats:
    """Best first, among the best measured points and those others that are likely to work.

    Each is the best of its polyhedron, or they would all be one recipe and its nearest neighbours.
    They lie in the `space`. Most of the search asks `rough`, which may have fewer variants.
    """
    points = np.vstack([surrogate.incumbents, _search(surrogate, rough, space)])
    points = points[allowed(space, points)]
    points = points[new_rows(space, surrogate.recipes(points), _NOTHING)]
    points = points[descending(_fitness(surrogate, _cautious(surrogate.rough_forecast(points))))]
    if surrogate.problem.is_robust:
        points = points[:SAMPLED]
        points = points[descending(_fitness(surrogate, _cautious(surrogate.forecast(points))))]
    is_trace = space.has_flag & (points < MIN_SHARE * space.high)
    first_of_each, _ = distinct_rows(space.signatures(surrogate.recipes(points) * ~is_trace))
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


def _search(exact: Surrogate, rough: Surrogate, space: Space) -> Floats:
    """The best of all that the GA has seen."""
    surrogate = rough
    rng = np.random.default_rng(surrogate.problem.search.seed)

    def safe(points: Floats) -> Floats:
        return points[surrogate.chance_of_success(points) >= surrogate.success.safe_chance]

    known = np.vstack([surrogate.incumbents, surrogate.source_best])
    known, is_allowed = nearest_allowed(space, known, START_REPAIRS)
    points = safe(
        np.vstack([known[is_allowed], starting_points(space, RANDOM_POINTS, _NOTHING, rng)])
    )
    forecasts = _cautious(surrogate.rough_forecast(points))
    rounds = ROUNDS if len(points) and not space.listed.all() else 0
    mutations = np.linspace(*MUTATIONS, rounds)
    for number, sigma in enumerate(np.geomspace(*SIGMAS, rounds)):
        if number == rounds - EXACT_ROUNDS and exact is not rough:
            points = points[descending(_fitness(rough, forecasts))[:SHORTLIST]]
            surrogate, forecasts = exact, _cautious(exact.rough_forecast(points))
        pool = _fittest(surrogate, points, forecasts)[:MATING_POOL]
        pairs = stochastic_universal(pool.fitness, 2 * CHILDREN, rng)
        variation = Variation(CROSSOVER, mutations[number], sigma)
        children = breed(space, pool, pairs, variation, rng).points
        children = safe(children[new_rows(space, children, keys(space, points))])
        points = np.vstack([points, children])
        forecasts = np.hstack([forecasts, _cautious(surrogate.rough_forecast(children))])
    return _fittest(surrogate, points, forecasts).points[:SHORTLIST]


def _fittest(surrogate: Surrogate, points: Floats, forecasts: Floats) -> Population:
    """Best first, with only a few from any one polyhedron."""
    fitness = _fitness(surrogate, forecasts)
    recipes = surrogate.recipes(points)
    rows = descending(fitness)
    rows = rows[distinct_rows(recipes[rows])[0]]
    _, polyhedron = distinct_rows(surrogate.space.signatures(recipes[rows]))
    rows = rows[rank_within(polyhedron, fitness[rows]) < PER_POLYHEDRON]
    return Population.without_parents(points[rows]).with_fitness(fitness[rows])


def _cautious(forecasts: Forecasts) -> Floats:
    """(3, n, k): the medians, and the cautious ends below and above them."""
    median, _, low, high = forecasts
    return np.array([median, median + CAUTION * (low - median), median + CAUTION * (high - median)])


def _fitness(surrogate: Surrogate, forecasts: Floats) -> Floats:
    median, low, high = forecasts
    return Utility(surrogate.problem, surrogate.ignored).fitness(median, (low, high))
