"""All the clusters' models as one, and how promising they make a point look."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import erfcx, ndtr

from evohedra_schemas.messages import ClusterModel
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.models.features import features
from evohedra_worker.models.fitted import Predictor, rebuild
from evohedra_worker.routing import route
from evohedra_worker.space.layout import space_of


class Surrogate:
    def __init__(
        self, problem: Problem, models: Sequence[ClusterModel], best: float | None = None
    ) -> None:
        self.space, self.models = space_of(problem), models
        self.best = max(model.best for model in models) if best is None else best
        self._metric = problem.search.method.clusters.metric
        self._predictors = [rebuild(model.fitted) for model in models]

    def clusters(self, points: Floats) -> Ints:
        return route(self.space, self.models, points, self._metric)

    def predict(self, points: Floats, measured: bool = False) -> tuple[Floats, Floats]:
        """The mean and deviation of the true merit, or of a measurement of it."""
        mean, deviation = np.empty((2, len(points)))
        for predictor, rows, x in self._parts(points):
            mean[rows], doubt = predictor.predict(x)
            deviation[rows] = np.hypot(doubt, predictor.noise * measured)
        return mean, deviation

    def forecast(self, points: Floats) -> tuple[Floats, Floats]:
        return self.predict(points, measured=True)

    def draw(self, points: Floats, count: int, rng: Rng) -> Floats:
        draws = np.empty((count, len(points)))
        for predictor, rows, x in self._parts(points):
            draws[:, rows] = predictor.draw(x, count, rng)
        return draws

    def promise(self, points: Floats) -> Floats:
        return log_improvement(*self.predict(points), self.best)

    def _parts(self, points: Floats) -> Iterator[tuple[Predictor, Ints, Floats]]:
        x, clusters = features(self.space, points), self.clusters(points)
        for cluster in np.unique(clusters):
            rows = np.flatnonzero(clusters == cluster)
            yield self._predictors[cluster], rows, x[rows]


def log_improvement(mean: Floats, deviation: Floats, best: Floats | float) -> Floats:
    """The logarithm of the expected improvement, which still ranks points far below the best."""
    z = ((mean - best) / deviation).clip(-1e4, 1e4)
    below, above = z.clip(max=0), z.clip(min=0)
    tail = np.log1p(below * np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2))) - below**2 / 2
    head = np.log(np.exp(-(above**2) / 2) + np.sqrt(2 * np.pi) * above * ndtr(above))
    result: Floats = np.where(z < 0, tail, head) + np.log(deviation / np.sqrt(2 * np.pi))
    return result
