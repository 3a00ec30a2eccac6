"""The points that the models expect most of, measured or not."""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.messages import PackedPopulation
from evohedra_schemas.objectives import Objective
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, descending, distinct_rows, unpack
from evohedra_worker.models.fitted import Forecasts
from evohedra_worker.space.points import new_rows
from evohedra_worker.space.validator import allowed
from evohedra_worker.surrogate.clustered import Surrogate


class PredictedOptima:
    """Chooses among the best measured points, and those offspring that are likely to work."""

    def __init__(self, surrogate: Surrogate, offspring: Sequence[PackedPopulation]) -> None:
        self._surrogate = surrogate
        self._utility = Utility(surrogate.problem)
        success = surrogate.success
        bred = [unpack(population.points) for population in offspring]
        safe = [points[success.chance(points) >= success.safe_chance] for points in bred]
        points = np.vstack([surrogate.incumbents, *safe])
        points = points[allowed(surrogate.space, points)]
        self._points = points[new_rows(surrogate.space, points, np.empty(0, np.uint64))]
        self._forecasts = surrogate.forecast(self._points)

    def best(self, count: int) -> tuple[Floats, Forecasts]:
        """Up to `count` points with their forecasts, best first."""
        rows = descending(self._utility.fitness(self._forecasts.median))
        # The best of each polyhedron, or they would all be one recipe and its nearest neighbours.
        first_of_each, _ = distinct_rows(self._surrogate.space.signatures(self._points[rows]))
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

    def _best_utility(self, goal: Objective, forecasts: Forecasts) -> float | None:
        """Among the forecasts that meet the limits, and no better than can be measured."""
        feasible = forecasts.median[self._utility.within_limits(forecasts.median)]
        if not len(feasible):
            return None
        values = feasible[:, self._surrogate.outcomes.index(goal.name)]
        best = float(values[utility(goal, values).argmax()])
        return utility(goal, goal.within_range(best))
