"""The objectives that are formulas, from the predictions of those that are learned.

Shapes: m points, k outcomes, both learned and computed. Outcomes are in the user's units here.
"""

import numpy as np
from scipy.special import ndtri

from evohedra_schemas.normal import Z_95
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats
from evohedra_worker.models.fitted import Forecasts
from evohedra_worker.space.layout import Space

DRAWS = 400
"""The quantiles of a formula of several results are those of this many fixed combinations."""
QUANTILES = (0.5, 0.025, 0.975)


class ComputedOutcomes:
    def __init__(self, problem: Problem, space: Space, worst: Floats) -> None:
        """Where a formula is undefined for a predicted result, it counts as the `worst` (k,)."""
        self._space = space
        self._objectives = problem.searched
        self._worst = worst
        self.columns = [j for j, one in enumerate(self._objectives) if one.formula]
        self.learned = [j for j, one in enumerate(self._objectives) if not one.formula]

    def values(self, points: Floats, outcomes: Floats) -> Floats:
        """The computed columns (..., m, c), from the learned ones of outcomes (..., m, k)."""
        results = {}
        for column in self.learned:
            objective = self._objectives[column]
            results[objective.name] = outcomes[..., column].clip(
                *objective.range or (-np.inf, np.inf)
            )
        computed = np.empty((*outcomes.shape[:-1], len(self.columns)))
        for index, column in enumerate(self.columns):
            values = self._space.evaluate(self._objectives[column].name, points, results)
            computed[..., index] = np.where(np.isnan(values), self._worst[column], values)
        return computed

    def moments(self, points: Floats, bands: Floats) -> tuple[Floats, Floats]:
        """Their values and stds (m, c), to first order.

        `bands` (3, m, k) has the learned outcomes one std below their medians, at them, and above.
        """
        variance = np.zeros((len(points), len(self.columns)))
        for column in self.learned:
            moved = bands[[1, 1]]
            moved[:, :, column] = bands[[0, 2], :, column]
            below, above = self.values(points, moved)
            variance += ((above - below) / 2) ** 2
        return self.values(points, bands[1]), np.sqrt(variance)

    def forecasts(self, points: Floats, learned: Forecasts) -> Forecasts:
        """With each part (m, c). The learned outcomes are taken to err independently."""
        scores = ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
        rng = np.random.default_rng(0)
        z = np.column_stack([rng.permutation(scores) for _ in self._objectives])[:, None]
        sides = np.where(z < 0, learned.median - learned.low, learned.high - learned.median)
        values = self.values(points, learned.median + z * sides / Z_95)
        return Forecasts.between(*np.quantile(values, QUANTILES, axis=0))
