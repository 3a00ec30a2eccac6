"""The posteriors of all outcomes, both learned and computed, as one surrogate.

Forecasts are in the user's units. Moments and samples, which the acquisition needs to be about
normal, are on each outcome's common scale.

Shapes: m points, k outcomes, in the order of `Surrogate.outcomes`, and s samples.
"""

import copy
import threading
from collections.abc import Callable
from typing import Self

import cachetools
import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.messages import PackedSurrogate, PlateSpread, outcome_names
from evohedra_schemas.normal import Z_95
from evohedra_schemas.parts import digest
from evohedra_schemas.problem import Problem
from evohedra_schemas.trained import PackedModels, SourceName, SuccessModel, Warp
from evohedra_worker.arrays import Floats, Rng, Uncorrelated, row_blocks, unpack
from evohedra_worker.models.fitted import CHUNK, Forecasts, error_factors
from evohedra_worker.models.warp import transform, untransform
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.surrogate.computed import ComputedOutcomes
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.posterior import MIN_STD, Posterior
from evohedra_worker.surrogate.success import SuccessPredictor

COMPUTED_SPAN = 3
"""A computed outcome's scale has this distance from the worst result to the best."""
LEAST_WEIGHT = 0.3
"""A fidelity whose weight, less its error, is below this explains so little that it is given up."""
_IDENTITY = Warp(offset=0, scale=1, below=0, above=0)

MIN_EXACT_SAMPLES = 512


class Surrogate:
    def __init__(
        self, problem: Problem, packed: PackedSurrogate, success: SuccessModel | None = None
    ) -> None:
        self.problem = problem
        self.outcomes = outcome_names(problem)
        self.ignored = packed.ignored
        self.worst = unpack(packed.worst)
        self.space = space_of(problem)
        self.features = Features(self.space)
        self.incumbents = unpack(packed.incumbents)
        """The best measured points, best first."""
        self.source_best = unpack(packed.source_best)
        self.best_known = self.incumbents if len(self.incumbents) else self.source_best
        """The best points that are known: the incumbents, or else those of the sources."""
        self.success = SuccessPredictor(self.space, success)
        self._computed = ComputedOutcomes(problem, self.space, self.worst)
        metric = problem.search.method.clusters.metric
        by_name = _rebuild(self.space, metric, packed.models)
        self.posteriors = {self.outcomes.index(name): one for name, one in by_name.items()}
        """By the column of each learned outcome."""
        self._tried_sources = {name for one in by_name.values() for name in one.sources.names}

        self.warps = [_IDENTITY] * len(self.outcomes)
        """For each outcome, its common scale."""
        self.noises = np.zeros(len(self.outcomes))
        """On that scale, the std of one measurement of each learned outcome."""
        self._plate_spreads = packed.plate_spreads
        best = self.best_known[:1]
        for column, posterior in self.posteriors.items():
            model = posterior.model_at(best, self.features.encode(best))
            self.warps[column] = model.warp
            self.noises[column] = model.model.noise
        if self._computed.columns:
            self._scale_computed()

    def forecast(self, points: Floats, with_noise: bool = True) -> Forecasts:
        """With each part (m, k): what one measurement would show, or else the true values."""
        parts = np.zeros((len(Forecasts._fields), len(points), len(self.outcomes)))
        x = self.features.encode(points)
        for column, posterior in self.posteriors.items():
            objective = self.problem.searched[column]
            # What is told in grades has no true value apart from what is seen.
            found = posterior.forecast(points, x, with_noise or bool(objective.levels))
            spread = self._plate_spreads.get(objective.name)
            parts[..., column] = _on_any_plate(found, spread) if spread and with_noise else found
        if columns := self._computed.columns:
            for block in row_blocks(len(points), CHUNK):
                learned = Forecasts(*parts[:, block])
                parts[:, block, columns] = self._computed.forecasts(points[block], learned)
        return Forecasts(*parts)

    def rough_forecast(self, points: Floats, with_noise: bool = True) -> Forecasts:
        """One that is quick enough for a search."""
        return self.forecast(points, with_noise)

    def of_limits(self) -> Self:
        """A quicker one, whose forecasts are 0 for the outcomes that no limit depends on."""
        limited = copy.copy(self)
        limited.posteriors = {
            column: posterior
            for column, posterior in self.posteriors.items()
            if self._computed.columns or np.isfinite(self.problem.searched[column].limits).any()
        }
        return limited

    def recipes(self, points: Floats) -> Floats:
        """The points, made the same where they differ only in what this surrogate ignores."""
        return points

    def chance_of_success(self, points: Floats) -> Floats:
        return self.success.chance(points)

    def median(self, points: Floats, name: str) -> Floats:
        """(m,), of one outcome's forecast. Only a formula needs the models of the others."""
        column = self.outcomes.index(name)
        if column in self._computed.columns:
            return self.forecast(points).median[:, column]
        return self.posteriors[column].forecast(points, self.features.encode(points), False).median

    def noise_margin(self, name: str) -> float | None:
        """How far one measurement of the best point may be from its true value, 95 times in 100."""
        column = self.outcomes.index(name)
        if column not in self.posteriors or not len(self.best_known):
            return None
        mean = self.moments(self.best_known[:1])[0][0, column]
        ends = untransform(
            self.warps[column], mean + Z_95 * self.noises[column] * np.array([-1, 1])
        )
        return float(np.ptp(ends) / 2)

    def moments(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the std (m, k) of the true outcomes, on the common scale."""
        mean, std = np.zeros((2, len(points), len(self.outcomes)))
        x = self.features.encode(points)
        for column, posterior in self.posteriors.items():
            mean[:, column], std[:, column] = posterior.moments(points, x, self.warps[column])
        if columns := self._computed.columns:
            bands = self.in_units(np.array([mean - std, mean, mean + std]))
            values, stds = self._computed.moments(points, bands)
            mean[:, columns] = self._on_computed_scale(values)
            std[:, columns] = (stds / [abs(self.warps[j].scale) for j in columns]).clip(MIN_STD)
        return mean, std

    def sample(self, points: Floats, count: int, rng: Rng, with_noise: bool = False) -> Floats:
        """Joint samples (s, m, k) on the common scale: of the true outcomes, or of measurements."""
        return self._draw(points, count, error_factors, rng, with_noise)

    def sample_exactly(self, points: Floats, rng: Rng) -> Floats:
        """Samples whose covariances are those of the models, with no error of sampling."""
        count = max(len(points) + 1, MIN_EXACT_SAMPLES)
        return self._draw(points, count, lambda *_: np.ones(count), Uncorrelated(rng.bit_generator))

    def _draw(
        self,
        points: Floats,
        count: int,
        factors_of: Callable[[int, Rng], Floats],
        rng: Rng,
        with_noise: bool = False,
    ) -> Floats:
        samples = np.zeros((count, len(points), len(self.outcomes)))
        x = self.features.encode(points)
        for column, posterior in self.posteriors.items():
            factors = factors_of(count, rng)
            samples[..., column] = posterior.sample(points, x, self.warps[column], factors, rng)
        if with_noise:
            samples += self.noises * rng.standard_normal(samples.shape)
        if columns := self._computed.columns:
            values = self._computed.values(points, self.in_units(samples))
            samples[..., columns] = self._on_computed_scale(values)
        return samples

    def revealed(self, points: Floats, fidelity: str, variances: Floats) -> Floats:
        """The share (m, k) of these variances (m, k) that a cheaper job at each point removes."""
        name = SourceName(kind="fidelity", name=fidelity)
        # A fidelity that has taught nothing yet may reveal all.
        shares = np.full(variances.shape, float(name not in self._tried_sources))
        x = self.features.encode(points)
        for column, posterior in self.posteriors.items():
            sources = posterior.sources
            if name in sources.names and posterior.source_weights is not None:
                index = sources.names.index(name)
                unknown = sources.moments(points, x)[:, 2 * index + 1] ** 2
                learned = unknown**2 / (unknown + sources.noises[index] ** 2)
                weight, error = posterior.source_weights[:, index]
                removed = weight**2 * learned * (weight**2 - error**2 > LEAST_WEIGHT**2)
                shares[:, column] = (removed / variances[:, column].clip(MIN_STD**2)).clip(max=1)
        shares[:, self._computed.columns] = shares[:, self._computed.learned].mean(1, keepdims=True)
        return shares

    @property
    def has_proven_fidelity(self) -> bool:
        """Whether, for each outcome, results show some cheaper fidelity to be of use."""

        def is_proven(posterior: Posterior) -> bool:
            if posterior.source_weights is None:
                return False
            weights, errors = posterior.source_weights
            is_fidelity = [name.kind == "fidelity" for name in posterior.sources.names]
            return bool((weights - Z_95 * errors > LEAST_WEIGHT)[is_fidelity].any())

        return all(map(is_proven, self.posteriors.values()))

    def in_units(self, outcomes: Floats) -> Floats:
        columns = [untransform(warp, outcomes[..., j]) for j, warp in enumerate(self.warps)]
        return np.stack(columns, -1)

    def _scale_computed(self) -> None:
        """A computed outcome's scale is straight, and spans about as much as a learned one's."""
        values, _ = self.moments(self.best_known)
        for column in self._computed.columns:
            known = np.r_[values[:, column], self.worst[column]]
            scale = float(np.ptp(known) / COMPUTED_SPAN or abs(known[0]) or 1)
            sign = -1 if lower_is_better(self.problem.searched[column]) else 1
            self.warps[column] = Warp(offset=known[0], scale=sign * scale, below=0, above=0)

    def _on_computed_scale(self, values: Floats) -> Floats:
        warps = enumerate(self.warps[column] for column in self._computed.columns)
        return np.stack([transform(warp, values[..., index]) for index, warp in warps], -1)


def _on_any_plate(forecasts: Forecasts, spread: PlateSpread) -> Forecasts:
    median, _, low, high = forecasts
    of_plate = Z_95 * np.hypot(spread.offset, spread.factor * median)
    below, above = np.hypot([median - low, high - median], of_plate)
    return Forecasts.between(median, median - below, median + above)


@cachetools.cached(
    cachetools.LRUCache(4),
    key=lambda space, metric, models: (space, metric, digest(models)),
    lock=threading.Lock(),
)
def _rebuild(space: Space, metric: str, models: PackedModels) -> dict[str, Posterior]:
    """Cached by content, since every task of a generation brings the same models."""
    names = [str(fitted.outcome) for fitted in models.clusters[0].fitted]
    return {name: Posterior(space, name, models, metric) for name in names}
