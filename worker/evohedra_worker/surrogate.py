"""All the clusters' models as one.

Each model bends its outputs in its own way. Beliefs are given on one common scale for each
outcome: that of the model which speaks for the best measured point.
"""

from collections.abc import Iterator

import numpy as np

from evohedra_schemas.messages import Beliefs, SuccessModel
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats, Ints, Rng, unpack
from evohedra_worker.models.features import features
from evohedra_worker.models.fitted import Predictor, rebuild
from evohedra_worker.models.warp import to_model, to_table
from evohedra_worker.routing import Router
from evohedra_worker.space.layout import space_of
from evohedra_worker.success import SuccessPredictor


class Surrogate:
    def __init__(
        self, problem: Problem, beliefs: Beliefs, success: SuccessModel | None = None
    ) -> None:
        self.space, self.leaders = space_of(problem), unpack(beliefs.leaders)
        self.router = Router(self.space, beliefs.models, problem.search.method.clusters.metric)
        # A stored model may have one more output than there are objectives.
        self._fitted = [model.fitted[: len(problem.objectives)] for model in beliefs.models]
        self._built: dict[int, list[Predictor]] = {}
        self.success = SuccessPredictor(self.space, success)
        self.warps = [one.warp for one in self._fitted[self.router.route(self.leaders[:1])[0]]]

    def chance_of_success(self, points: Floats) -> Floats:
        """For each point, the probability that its evaluation works, random crashes aside."""
        return self.success.chance(points)

    def forecast(self, points: Floats) -> Floats:
        """Merits in the user's units, as (value, std, low, high) by point by outcome."""
        forecasts = np.empty((4, len(points), len(self.warps)))
        for predictor, outcome, rows, x in self._parts(points):
            forecasts[:, rows, outcome] = predictor.forecast(x)
        return forecasts

    def margins(self) -> list[float]:
        """For each outcome, how far a measurement of the best point may be from its true value."""
        return [predictor.margin(x) for predictor, _, _, x in self._parts(self.leaders[:1])]

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation of each true outcome, on the common scale."""
        mean, deviation = np.empty((2, len(points), len(self.warps)))
        for predictor, outcome, rows, x in self._parts(points):
            middle, doubt = predictor.latent(x)
            low, mean[rows, outcome], high = self._common(
                predictor, outcome, middle + np.outer([-1, 0, 1], doubt)
            )
            deviation[rows, outcome] = ((high - low) / 2).clip(1e-9)
        return mean, deviation

    def draw(self, points: Floats, count: int, rng: Rng) -> Floats:
        draws = np.empty((count, len(points), len(self.warps)))
        for predictor, outcome, rows, x in self._parts(points):
            draws[:, rows, outcome] = self._common(
                predictor, outcome, predictor.draw(x, count, rng)
            )
        return draws

    def _common(self, predictor: Predictor, outcome: int, values: Floats) -> Floats:
        same = predictor.warp == self.warps[outcome]
        return values if same else to_model(self.warps[outcome], to_table(predictor.warp, values))

    def _parts(self, points: Floats) -> Iterator[tuple[Predictor, int, Ints, Floats]]:
        x, clusters = features(self.space, points), self.router.route(points)
        for cluster in np.unique(clusters).tolist():
            if cluster not in self._built:
                self._built[cluster] = [rebuild(fitted) for fitted in self._fitted[cluster]]
            rows = np.flatnonzero(clusters == cluster)
            for outcome, predictor in enumerate(self._built[cluster]):
                yield predictor, outcome, rows, x[rows]
