"""The posterior of what a recipe gives over all its variants: on average, or at worst.

It is a `Surrogate` like the one of single experiments, so whatever asks that can ask this. A
point's own context then makes no difference. Variants are aggregated in the user's units.

Shapes: m points, v variants, k outcomes and s samples.
"""

from collections.abc import Callable

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.objectives import Objective
from evohedra_worker.arrays import Floats, Rng, distinct_rows
from evohedra_worker.models.fitted import HEAVY_Z_95, Forecasts
from evohedra_worker.models.warp import transform
from evohedra_worker.space.variants import Variants, serves_all
from evohedra_worker.surrogate.posterior import MIN_STD
from evohedra_worker.surrogate.surrogate import Surrogate

MAX_SAMPLED = 1000
"""Joint samples are cubic in their points, so many recipes get fewer variants each."""
FORECAST_SAMPLES = 1000
WORST_CASE_STDS = 1.5
"""The worst variant is the one that is worst when each is off by this many stds."""


def over_variants(surrogate: Surrogate, variants: Variants) -> Surrogate:
    """The robust surrogate, or the given one if a recipe is only ever one experiment."""
    is_plain = len(variants) == 1 and not surrogate.problem.contexts
    return surrogate if is_plain else RobustSurrogate(surrogate, variants)


class RobustSurrogate(Surrogate):
    def __init__(self, of_experiments: Surrogate, variants: Variants) -> None:
        vars(self).update(vars(of_experiments))  # The scales must be the same in both.
        self._of_experiments = of_experiments
        self.variants = variants
        self._objectives = self.problem.searched

    def recipes(self, points: Floats) -> Floats:
        return np.where(self.space.is_context, self.variants.contexts[0], points)

    def chance_of_success(self, points: Floats) -> Floats:
        chances = self.success.chance(self.variants.around(points).reshape(-1, self.space.size))
        return np.asarray(chances.reshape(len(points), len(self.variants)).mean(1))

    def moments(self, points: Floats) -> tuple[Floats, Floats]:
        """Rough ones, for a search: the variants' errors are taken to go together."""
        first, which = distinct_rows(recipes := self.recipes(points))
        around = self.variants.around(recipes[first])
        shape = len(first), len(self.variants), len(self.outcomes)
        means, stds = (
            one.reshape(shape)
            for one in self._of_experiments.moments(np.vstack([points[:0], *around]))
        )
        # The mean of a std to either side is Gauss and Hermite's rule for the expected value.
        expected = self.in_units(np.array([means - stds, means + stds])).mean(0)
        mean, std = self._on_scale(self._aggregated(expected)), stds.mean(1)
        ends = self.in_units(
            np.array([means - WORST_CASE_STDS * stds, means + WORST_CASE_STDS * stds])
        )
        for column, objective in enumerate(self._objectives):
            if objective.counts_worst:
                worst = _merit(objective, ends[..., column]).min(0).argmin(1)
                at = np.arange(len(first)), worst, column
                mean[:, column], std[:, column] = means[at], stds[at]
        is_forbidden = ~serves_all(self.space, recipes[first], self.variants.contexts)
        mean[is_forbidden], std[is_forbidden] = self._on_scale(self.worst), MIN_STD
        return mean[which], std[which]

    def sample(self, points: Floats, count: int, rng: Rng, with_noise: bool = False) -> Floats:
        """Always of the true values, since no one measurement shows a mean or a worst case."""
        of_recipes, _ = self._sampled(
            points, points[:0], lambda rows: self._of_experiments.sample(rows, count, rng)
        )
        return of_recipes

    def sample_beside(self, points: Floats, experiments: Floats, rng: Rng) -> tuple[Floats, Floats]:
        """Samples of the recipes (s, m, k) and of experiments (s, n, k), for their covariances."""
        return self._sampled(
            points, experiments, lambda rows: self._of_experiments.sample_exactly(rows, rng)
        )

    def _sampled(
        self, points: Floats, experiments: Floats, sample: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats]:
        first, which = distinct_rows(recipes := self.recipes(points))
        variants = self.variants.first(max(MAX_SAMPLED // max(len(first), 1) // 2 * 2, 2))
        everyone = np.vstack([experiments, *variants.around(recipes[first])])
        distinct, copy_of = distinct_rows(everyone)
        samples = sample(everyone[distinct])[:, copy_of]
        of_experiments, of_variants = np.split(samples, [len(experiments)], axis=1)
        shape = len(samples), len(first), len(variants), len(self.outcomes)
        aggregated = self._aggregated(self.in_units(of_variants).reshape(shape))
        aggregated[:, ~serves_all(self.space, recipes[first], self.variants.contexts)] = self.worst
        return self._on_scale(aggregated)[:, which], of_experiments

    def forecast(self, points: Floats, with_noise: bool = True) -> Forecasts:
        """From samples. All points get the same random numbers, so that near ones compare well."""
        parts = np.zeros((3, len(points), len(self.outcomes)))
        for row, point in enumerate(points):
            samples = self.sample(point[None], FORECAST_SAMPLES, np.random.default_rng(0))
            values = self.in_units(samples[:, 0])
            parts[:, row] = values.mean(0), *np.quantile(values, [0.025, 0.975], axis=0)
        return Forecasts.between(*parts)

    def rough_forecast(self, points: Floats, with_noise: bool = True) -> Forecasts:
        mean, std = self.moments(points)
        return Forecasts.between(*self.in_units(mean + HEAVY_Z_95 * np.array([0 * std, -std, std])))

    def _aggregated(self, values: Floats) -> Floats:
        """From (..., v, k) to (..., k), in the user's units."""
        columns = []
        for column, objective in enumerate(self._objectives):
            each = values[..., column].clip(*objective.range or (-np.inf, np.inf))
            if objective.counts_worst:
                worst = _merit(objective, each).argmin(-1)[..., None]
                columns.append(np.take_along_axis(each, worst, -1)[..., 0])
            elif objective.value is not None:  # Misses to either side must not cancel.
                misses = each - objective.value
                columns.append(objective.value + np.copysign(abs(misses).mean(-1), misses.mean(-1)))
            else:
                columns.append(each.mean(-1))
        return np.stack(columns, -1)

    def _on_scale(self, values: Floats) -> Floats:
        return np.stack([transform(warp, values[..., j]) for j, warp in enumerate(self.warps)], -1)


def _merit(objective: Objective, values: Floats) -> Floats:
    """Larger is better: by the goal, or else by the distance from the nearer limit."""
    if objective.goal:
        return utility(objective, values)
    low, high = objective.limits
    return np.minimum(values - low, high - values)
