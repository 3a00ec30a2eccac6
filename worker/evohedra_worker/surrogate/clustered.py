"""All the clusters' models as one surrogate of the outcomes.

Forecasts are in the user's units. The posterior, which the acquisition needs to be normal, is on a
model's own scale. Each model has a warp of its own, so one serves as the common scale of each
outcome: that of the model which predicts the best measured point.

Shapes: m points, k outcomes, in the order of `Surrogate.outcomes`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import Corrected, Transfer
from evohedra_schemas.messages import (
    ClusterModel,
    Fitted,
    SourceName,
    SuccessModel,
    Surrogates,
    Warp,
    outcome_names,
)
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats, Ints, Rng, row_blocks, unpack
from evohedra_worker.models.base import Model
from evohedra_worker.models.fitted import (
    CHUNK,
    FittedModel,
    Forecasts,
    StoredModel,
    WarpedModel,
    rebuild,
)
from evohedra_worker.models.global_model.blend import rebuild_blend
from evohedra_worker.models.transfer import TransferModel, rebuild_transfer
from evohedra_worker.models.warp import to_model, to_table
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.computed import ComputedOutcomes
from evohedra_worker.surrogate.corrected import CorrectedModel
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.routing import router
from evohedra_worker.surrogate.success import SuccessPredictor

MIN_STD = 1e-9
"""The acquisition divides by a standard deviation."""
SPAN = 3
"""From the worst result to the best, in units of a model's scale."""
_AS_IT_IS = Warp(offset=0, scale=1, below=0, above=0)


class Surrogate:
    def __init__(
        self, problem: Problem, surrogates: Surrogates, success: SuccessModel | None = None
    ) -> None:
        self.problem = problem
        self.outcomes = outcome_names(problem)
        self.space = space_of(problem)
        self.features = Features(self.space)
        self.incumbents = unpack(surrogates.incumbents)
        """The best measured points, best first."""
        self.source_best = unpack(surrogates.source_best)
        self.leaders = self.incumbents if len(self.incumbents) else self.source_best
        """The best points that are known: the incumbents, or else those of the sources."""
        self._sources = surrogates.sources
        self._computed = ComputedOutcomes(problem, self.space, unpack(surrogates.worst))
        self.success = SuccessPredictor(self.space, success)
        self._router = router(self.space, surrogates.models, problem.search.method.clusters.metric)
        self._fitted = [self._by_outcome(model) for model in surrogates.models]
        self._rebuilt: dict[int, list[StoredModel]] = {}
        self._blends = {one.outcome: rebuild_blend(one) for one in surrogates.global_models}
        warps = {outcome: one.warp for one, outcome, *_ in self._assignments(self.leaders[:1])}
        self.warps = [warps.get(outcome, _AS_IT_IS) for outcome in range(len(self.outcomes))]
        """For each outcome, its common scale."""
        if self._computed.columns:
            self._scale_computed(unpack(surrogates.worst))

    def forecast(self, points: Floats) -> Forecasts:
        """What measuring the points would show, with each part (m, k)."""
        parts = np.zeros((len(Forecasts._fields), len(points), len(self.outcomes)))
        for model, outcome, rows, x in self._assignments(points):
            parts[:, rows, outcome] = model.forecast(x)
        for block in row_blocks(len(points), CHUNK) if self._computed.columns else ():
            computed = self._computed.forecasts(points[block], Forecasts(*parts[:, block]))
            parts[:, block, self._computed.columns] = computed
        return Forecasts(*parts)

    def median(self, points: Floats, name: str) -> Floats:
        """(m,), of one outcome's forecast. Only a formula needs the models of the others."""
        column = self.outcomes.index(name)
        if column in self._computed.columns:
            return self.forecast(points).median[:, column]
        medians = np.zeros(len(points))
        for model, outcome, rows, x in self._assignments(points):
            if outcome == column:
                medians[rows] = model.forecast(x).median
        return medians

    def noise_margins(self) -> dict[str, float]:
        """For each outcome, how far a measurement of the best point may be from its true value."""
        return {
            self.outcomes[outcome]: float(model.noise_margin(x)[0])
            for model, outcome, _, x in self._assignments(self.leaders[:1])
        }

    def posterior(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the std (m, k) of the true outcomes, on the common scale."""
        mean = np.zeros((len(points), len(self.outcomes)))
        std = np.zeros_like(mean)
        for model, outcome, rows, x in self._assignments(points):
            own_mean, own_std = model.latent(x)
            own_band = own_mean + np.outer([-1, 0, 1], own_std)
            low, middle, high = self._to_common_scale(model, outcome, own_band)
            mean[rows, outcome] = middle
            std[rows, outcome] = ((high - low) / 2).clip(MIN_STD)
        if columns := self._computed.columns:
            bands = self.in_units(np.array([mean - std, mean, mean + std]))
            values, stds = self._computed.moments(points, bands)
            mean[:, columns] = self._on_computed_scale(values)
            std[:, columns] = (stds / [abs(self.warps[j].scale) for j in columns]).clip(MIN_STD)
        return mean, std

    def sample(self, points: Floats, count: int, rng: Rng) -> Floats:
        """Joint posterior samples (count, m, k) of the true outcomes, on the common scale."""
        samples = np.zeros((count, len(points), len(self.outcomes)))
        for model, outcome, rows, x in self._assignments(points):
            own = model.draw(x, count, rng)
            samples[:, rows, outcome] = self._to_common_scale(model, outcome, own)
        if columns := self._computed.columns:
            values = self._computed.values(points, self.in_units(samples))
            samples[..., columns] = self._on_computed_scale(values)
        return samples

    def revealed(self, points: Floats, fidelity: str) -> Floats:
        """The share (m, k) of each posterior variance that a cheaper job there would remove."""
        name = SourceName(kind="fidelity", name=fidelity)
        # A model that does not build on sources has no use for more of their results.
        is_tried = any(one.source == name for one in self._sources)
        shares = np.full((len(points), len(self.outcomes)), 0.0 if is_tried else 1.0)
        for model, outcome, rows, x in self._assignments(points):
            if is_tried and isinstance(model, TransferModel):
                shares[rows, outcome] = model.revealed(x, name)
        shares[:, self._computed.columns] = shares[:, self._computed.learned].mean(1, keepdims=True)
        return shares

    def transfer_model(self, outcome: str) -> TransferModel | None:
        """The model of the best point, if it builds on sources."""
        for model, column, *_ in self._assignments(self.leaders[:1]):
            if self.outcomes[column] == outcome and isinstance(model, TransferModel):
                return model
        return None

    def _scale_computed(self, worst: Floats) -> None:
        """A computed outcome's scale is straight, and spans about as much as a learned one's."""
        values, _ = self.posterior(self.leaders)
        for column in self._computed.columns:
            known = np.r_[values[:, column], worst[column]]
            scale = float(np.ptp(known) / SPAN or abs(known[0]) or 1)
            sign = -1 if lower_is_better(self.problem.searched[column]) else 1
            self.warps[column] = Warp(offset=known[0], scale=sign * scale, below=0, above=0)

    def in_units(self, outcomes: Floats) -> Floats:
        return np.stack([to_table(warp, outcomes[..., j]) for j, warp in enumerate(self.warps)], -1)

    def _on_computed_scale(self, values: Floats) -> Floats:
        warps = [self.warps[column] for column in self._computed.columns]
        return np.asarray((values - [one.offset for one in warps]) / [one.scale for one in warps])

    def _rebuild(self, fitted: Fitted) -> StoredModel:
        if isinstance(fitted.architecture, Transfer):
            return rebuild_transfer(fitted, self._sources)
        return rebuild(fitted)

    def _by_outcome(self, model: ClusterModel) -> list[Fitted]:
        by_name = {fitted.outcome: fitted for fitted in model.fitted}
        return [by_name[objective.name] for objective in self.problem.learned]

    def _to_common_scale(self, model: WarpedModel, outcome: int, values: Floats) -> Floats:
        if model.warp == self.warps[outcome]:
            return values
        return to_model(self.warps[outcome], to_table(model.warp, values))

    def _assignments(self, points: Floats) -> Iterator[tuple[WarpedModel, int, Ints, Floats]]:
        """Each model that is needed, with its outcome, and its points' rows and features."""
        x = self.features.encode(points)
        clusters = self._router.route(points)
        corrections: list[dict[int, Model[Any]]] = [{} for _ in self.outcomes]
        for cluster in np.unique(clusters).tolist():
            if cluster not in self._rebuilt:
                self._rebuilt[cluster] = [self._rebuild(one) for one in self._fitted[cluster]]
            rows = np.flatnonzero(clusters == cluster)
            for outcome, model in zip(self._computed.learned, self._rebuilt[cluster], strict=True):
                if isinstance(model, FittedModel) and isinstance(model.architecture, Corrected):
                    corrections[outcome][cluster] = model.model
                else:
                    yield model, outcome, rows, x[rows]
        for outcome, by_cluster in enumerate(corrections):
            if by_cluster:
                blend = self._blends[self.outcomes[outcome]]
                rows = np.flatnonzero(np.isin(clusters, list(by_cluster)))
                yield CorrectedModel(blend, by_cluster, clusters[rows]), outcome, rows, x[rows]
