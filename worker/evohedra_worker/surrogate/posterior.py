"""The posterior of one learned outcome, whatever is known of it and however much.

A point's features are followed by what the outcome's sources predict there, and then by what its
global model does, if it has one. The model of the point's cluster picks its inputs from those. A
source has a posterior of this same kind, but many earlier campaigns share one model.

Each cluster's model has a warp of its own. That of the best point's cluster is the common scale.

Shapes: m points, f features, t sources, s samples.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from evohedra_schemas.trained import HistoryModels, PackedModels, SharedModel, SourceName, Warp
from evohedra_worker.arrays import Floats, Ints, Rng, row_blocks, unpack
from evohedra_worker.models.fitted import CHUNK, FittedModel, Forecasts, rebuild
from evohedra_worker.models.global_model.blend import Blend
from evohedra_worker.models.gp import GaussianProcessModel
from evohedra_worker.models.warp import rescaled, rewarp, rewarp_moments
from evohedra_worker.space.layout import Space
from evohedra_worker.surrogate.routing import router

MIN_STD = 1e-9
"""The acquisition divides by a standard deviation."""


class Posterior:
    """Its methods take points (m, columns) together with their features x (m, f)."""

    def __init__(
        self, space: Space, outcome: str, models: PackedModels, metric: str = "hamming"
    ) -> None:
        self.sources = Sources(space, outcome, models.sources)
        self._router = router(space, models.clusters, metric)
        self._models = [
            rebuild(fitted)
            for cluster in models.clusters
            for fitted in cluster.fitted
            if fitted.outcome == outcome
        ]
        self._blends = [Blend(one) for one in models.global_models if one.outcome == outcome]
        weighing = [one for one in models.clusters if outcome in one.source_weights]
        self.source_weights = unpack(weighing[0].source_weights[outcome]) if weighing else None
        """The means and stds (2, t) of the sources' weights, if a Gaussian process was tried."""

    def model_at(self, point: Floats, x: Floats) -> FittedModel:
        """That of the first of the points, or of the first cluster if there is none."""
        return self._models[int(self._router.route(point[:1], x[:1]).sum())]

    def moments(self, points: Floats, x: Floats, warp: Warp) -> tuple[Floats, Floats]:
        """The mean and the std (m,) of the true value, on the scale of a warp."""
        means, stds = np.zeros((2, len(points)))
        for model, rows, inputs in self._by_cluster(points, x):
            means[rows], stds[rows] = rewarp_moments(model.warp, warp, *model.moments(inputs))
        return means, stds.clip(MIN_STD)

    def sample(self, points: Floats, x: Floats, warp: Warp, factors: Floats, rng: Rng) -> Floats:
        """Joint samples (s, m) of the true values on that scale, for `error_factors` (s,)."""
        samples = np.zeros((len(factors), len(points)))
        for model, rows, inputs in self._by_cluster(points, x):
            samples[:, rows] = rewarp(model.warp, warp, model.draw(inputs, factors, rng))
        return samples

    def forecast(self, points: Floats, x: Floats, with_noise: bool) -> Forecasts:
        """With each part (m,): of one measurement, or else of the true value."""
        parts = np.zeros((len(Forecasts._fields), len(points)))
        for model, rows, inputs in self._by_cluster(points, x):
            parts[:, rows] = model.forecast(inputs, with_noise)
        return Forecasts(*parts)

    @property
    def first_model(self) -> FittedModel:
        """That of the first cluster. For a source, its scale is the common one."""
        return self._models[0]

    def _by_cluster(self, points: Floats, x: Floats) -> Iterator[tuple[FittedModel, Ints, Floats]]:
        """Each model that is needed, with its points' rows and all that it may see of them."""
        clusters = self._router.route(points, x)
        x = np.c_[x, self.sources.moments(points, x)]
        for blend in self._blends:
            x = np.column_stack([x, *blend.moments(x)])
        for cluster in np.unique(clusters).tolist():
            rows = np.flatnonzero(clusters == cluster)
            yield self._models[cluster], rows, x[rows]


class Sources:
    """Those that have results of one outcome, each on a scale where they spread by about 1."""

    def __init__(
        self, space: Space, outcome: str, models: Sequence[PackedModels | HistoryModels]
    ) -> None:
        self._parts: list[_OneSource | _ManyCampaigns] = []
        for one in models:
            if isinstance(one, HistoryModels):
                shared = (model for model in one.models if model.fitted.outcome == outcome)
                self._parts += map(_ManyCampaigns, shared)
            elif outcome in one.outcomes:
                self._parts.append(_OneSource(space, outcome, one))
        self.names = [name for part in self._parts for name in part.names]
        self.noises = np.array([part.noise for part in self._parts for _ in part.names])
        """(t,). The std of one measurement of each."""

    @property
    def warp(self) -> Warp | None:
        """That of the source which is nearest to the campaign."""
        return self._parts[-1].warp if self._parts else None

    def moments(self, points: Floats, x: Floats) -> Floats:
        """(m, 2 t): each source's mean, and then its std."""
        return np.hstack([x[:, :0], *(part.moments(points, x) for part in self._parts)])


class _OneSource:
    def __init__(self, space: Space, outcome: str, models: PackedModels) -> None:
        assert models.source
        self.names: Sequence[SourceName] = [models.source]
        self._posterior = Posterior(space, outcome, models)
        fitted = self._posterior.first_model
        spread = float(np.sqrt(np.mean(fitted.model.state["y"] ** 2))) or 1
        self.warp = rescaled(fitted.warp, spread)
        self.noise = fitted.model.noise / spread

    def moments(self, points: Floats, x: Floats) -> Floats:
        return np.column_stack(self._posterior.moments(points, x, self.warp))


class _ManyCampaigns:
    def __init__(self, shared: SharedModel) -> None:
        self.names: Sequence[SourceName] = shared.campaigns
        fitted = rebuild(shared.fitted)
        assert isinstance(fitted.model, GaussianProcessModel)
        self._process = fitted.model
        self._means = unpack(shared.means)
        self._variances = unpack(shared.variances)
        self.warp = fitted.warp
        self.noise = fitted.model.noise

    def moments(self, points: Floats, x: Floats) -> Floats:
        moments = np.empty((len(x), 2 * len(self.names)))
        for rows in row_blocks(len(x), CHUNK):
            moments[rows, ::2], unsupported = self._process.predict_each(x[rows], self._means)
            moments[rows, 1::2] = np.sqrt(unsupported[:, None] ** 2 + self._variances)
        return moments
