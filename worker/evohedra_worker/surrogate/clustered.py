"""All the clusters' models as one.

Each model bends its outputs in its own way. Beliefs are given on one common scale for each
outcome: that of the model which speaks for the best measured point.
"""

from collections.abc import Iterator

import numpy as np

from evohedra_schemas.messages import SuccessModel, Surrogates
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats, Ints, Rng, unpack
from evohedra_worker.models.fitted import FittedModel, rebuild
from evohedra_worker.models.warp import to_model, to_table
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.features import features
from evohedra_worker.surrogate.routing import Router
from evohedra_worker.surrogate.success import SuccessPredictor


class Surrogate:
    def __init__(
        self, problem: Problem, surrogates: Surrogates, success: SuccessModel | None = None
    ) -> None:
        self.space, self.leaders = space_of(problem), unpack(surrogates.leaders)
        self.router = Router(self.space, surrogates.models, problem.search.method.clusters.metric)
        # A stored model may have one more output than there are objectives.
        self._fitted = [model.fitted[: len(problem.objectives)] for model in surrogates.models]
        self._built: dict[int, list[FittedModel]] = {}
        self.success = SuccessPredictor(self.space, success)
        self.warps = [one.warp for one in self._fitted[self.router.route(self.leaders[:1])[0]]]

    def chance_of_success(self, points: Floats) -> Floats:
        """For each point, the probability that its evaluation works, random crashes aside."""
        return self.success.chance(points)

    def forecast(self, points: Floats) -> Floats:
        """Merits in the user's units, as (value, std, low, high) by point by outcome."""
        forecasts = np.empty((4, len(points), len(self.warps)))
        for fitted_model, outcome, rows, x in self._parts(points):
            forecasts[:, rows, outcome] = fitted_model.forecast(x)
        return forecasts

    def margins(self) -> list[float]:
        """For each outcome, how far a measurement of the best point may be from its true value."""
        return [fitted_model.margin(x) for fitted_model, _, _, x in self._parts(self.leaders[:1])]

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation of each true outcome, on the common scale."""
        mean, deviation = np.empty((2, len(points), len(self.warps)))
        for fitted_model, outcome, rows, x in self._parts(points):
            middle, doubt = fitted_model.latent(x)
            low, mean[rows, outcome], high = self._common(
                fitted_model, outcome, middle + np.outer([-1, 0, 1], doubt)
            )
            deviation[rows, outcome] = ((high - low) / 2).clip(1e-9)
        return mean, deviation

    def draw(self, points: Floats, count: int, rng: Rng) -> Floats:
        draws = np.empty((count, len(points), len(self.warps)))
        for fitted_model, outcome, rows, x in self._parts(points):
            draws[:, rows, outcome] = self._common(
                fitted_model, outcome, fitted_model.draw(x, count, rng)
            )
        return draws

    def _common(self, fitted_model: FittedModel, outcome: int, values: Floats) -> Floats:
        same = fitted_model.warp == self.warps[outcome]
        return (
            values if same else to_model(self.warps[outcome], to_table(fitted_model.warp, values))
        )

    def _parts(self, points: Floats) -> Iterator[tuple[FittedModel, int, Ints, Floats]]:
        x, clusters = features(self.space, points), self.router.route(points)
        for cluster in np.unique(clusters).tolist():
            if cluster not in self._built:
                self._built[cluster] = [rebuild(fitted) for fitted in self._fitted[cluster]]
            rows = np.flatnonzero(clusters == cluster)
            for outcome, fitted_model in enumerate(self._built[cluster]):
                yield fitted_model, outcome, rows, x[rows]
