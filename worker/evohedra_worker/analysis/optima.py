"""The points that the models expect most of, measured or not.

A GA of its own looks for them. That of a generation seeks the expected improvement, which is
elsewhere, and takes several times as long because it keeps many peaks for a batch.
"""

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.objectives import Objective
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Keys, Rng, descending, distinct_rows, rank_within
from evohedra_worker.genetic.amounts import made_allowed
from evohedra_worker.genetic.breeding import START_REPAIRS, Variation, breed, starting_points
from evohedra_worker.genetic.population import Population
from evohedra_worker.genetic.selection import stochastic_universal
from evohedra_worker.models.fitted import Forecasts
from evohedra_worker.space.points import keys, new_rows
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate.clustered import Surrogate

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
MIN_SHARE = 0.01
"""An ingredient below this share of its upper bound does not make a recipe a different one."""

_NOTHING: Keys = np.empty(0, np.uint64)


class PredictedOptima:
    """Chooses among the best measured points, and those others that are likely to work."""

    def __init__(self, surrogate: Surrogate) -> None:
        self._surrogate = surrogate
        self._space = surrogate.space
        self._utility = Utility(surrogate.problem)
        found = self._search(np.random.default_rng(surrogate.problem.search.seed))
        points = np.vstack([surrogate.incumbents, found])
        points = points[allowed(self._space, points)]
        self._points = points[new_rows(self._space, points, _NOTHING)]
        self._forecasts = surrogate.forecast(self._points)

    def best(self, count: int) -> tuple[Floats, Forecasts]:
        """Up to `count` points with their forecasts, best first."""
        rows = descending(self._utility.fitness(self._forecasts.median))
        # The best of each polyhedron, or they would all be one recipe and its nearest neighbours.
        space = self._space
        is_trace = space.has_flag & (self._points < MIN_SHARE * space.high)
        first_of_each, _ = distinct_rows(space.signatures(self._points * ~is_trace)[rows])
        rows = rows[first_of_each[:count]]
        return self._points[rows], Forecasts(*(part[rows] for part in self._forecasts))

    def expected_gain(self, goal: Objective) -> float | None:
        """How much better in one goal the best of the points is than the best measured one.

        Both are predictions, so that a lucky measurement hides nothing. It is None unless there
        are points of both kinds that are predicted to meet the limits.
        """
        anywhere = self._best_utility(goal, self._forecasts)
        measured = self._best_utility(goal, self._surrogate.forecast(self._surrogate.incumbents))
        if anywhere is None or measured is None:
            return None
        return max(anywhere - measured, 0)

    def _search(self, rng: Rng) -> Floats:
        """The best of all that the GA has seen."""
        space = self._space
        known = np.vstack([self._surrogate.incumbents, self._surrogate.source_best])
        known, is_allowed = made_allowed(space, known, START_REPAIRS)
        random = starting_points(space, RANDOM_POINTS, _NOTHING, rng)
        points = self._safe(np.vstack([known[is_allowed], random]))
        outcomes = self._predicted(points)
        rounds = ROUNDS if len(points) and not space.listed.all() else 0
        mutations = np.linspace(*MUTATIONS, rounds)
        for mutation, sigma in zip(mutations, np.geomspace(*SIGMAS, rounds), strict=True):
            pool = self._fittest(points, outcomes)[:MATING_POOL]
            pairs = stochastic_universal(pool.fitness, 2 * CHILDREN, rng)
            children = breed(space, pool, pairs, Variation(CROSSOVER, mutation, sigma), rng).points
            children = self._safe(children[new_rows(space, children, keys(space, points))])
            points = np.vstack([points, children])
            outcomes = np.vstack([outcomes, self._predicted(children)])
        return self._fittest(points, outcomes).points[:SHORTLIST]

    def _fittest(self, points: Floats, outcomes: Floats) -> Population:
        """Best first, with only a few from any one polyhedron."""
        fitness = self._utility.fitness(outcomes)
        _, polyhedron = distinct_rows(self._space.signatures(points))
        rows = descending(fitness)
        rows = rows[rank_within(polyhedron, fitness)[rows] < PER_POLYHEDRON]
        return Population.without_parents(points[rows]).with_fitness(fitness[rows])

    def _safe(self, points: Floats) -> Floats:
        success = self._surrogate.success
        return points[success.chance(points) >= success.safe_chance]

    def _predicted(self, points: Floats) -> Floats:
        """The medians (n, k). For speed, a formula is applied to those of its results."""
        return self._surrogate.in_units(self._surrogate.posterior(points)[0])

    def _best_utility(self, goal: Objective, forecasts: Forecasts) -> float | None:
        """Among the forecasts that meet the limits, and no better than can be measured."""
        feasible = forecasts.median[self._utility.within_limits(forecasts.median)]
        if not len(feasible):
            return None
        values = feasible[:, self._surrogate.outcomes.index(goal.name)]
        best = float(values[utility(goal, values).argmax()])
        return utility(goal, goal.within_range(best))
