"""A trained model in the user's units, and its passage to and from a message.

No model is right about how rough a response is everywhere, and a search goes where its model is
most wrong. So the size of a model's errors is itself uncertain: every deviation from the posterior
mean is multiplied by an unknown factor, which gives the posterior heavy tails.

Shapes: m points, f features of a point. A model picks its own inputs from the features.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from evohedra_schemas.families import AnyArchitecture
from evohedra_schemas.normal import Z_95
from evohedra_schemas.trained import Fitted, Warp
from evohedra_worker.arrays import Floats, Ints, Rng, log_uniform, pack, unpack
from evohedra_worker.models.base import Model, family
from evohedra_worker.models.warp import untransform

ERROR_FACTORS = (0.4, 2.0)
"""The unknown factor lies between these, evenly in its logarithm."""
CHUNK = 1024
"""The most points that are predicted at once, which bounds the size of a kernel matrix."""

_FACTORS = np.geomspace(*ERROR_FACTORS, 33)[1::2]
_WIDTHS = np.linspace(0, 3 * max(ERROR_FACTORS), 200)
HEAVY_Z_95 = float(np.interp(0.975, ndtr(_WIDTHS[:, None] / _FACTORS).mean(1), _WIDTHS))
"""As `Z_95`, with the unknown factor."""


class Forecasts(NamedTuple):
    """What measurements would show, or the true values, in the user's units. All have one shape."""

    median: Floats
    std: Floats
    low: Floats
    high: Floats
    """From low to high is a 95 % interval, which a normal distribution of that std would have."""

    @classmethod
    def between(cls, median: Floats, one_end: Floats, other_end: Floats) -> "Forecasts":
        low, high = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
        return cls(median, (high - low) / (2 * Z_95), low, high)


def chance_between(forecasts: Forecasts, lower: Floats | float, upper: Floats | float) -> Floats:
    """With each side of the median as a normal distribution that has the forecast's end."""
    median, _, low, high = forecasts

    def chance_below(limit: Floats | float) -> Floats:
        side = np.where(limit < median, median - low, high - median).clip(1e-300)
        with np.errstate(over="ignore"):
            return np.asarray(ndtr(Z_95 * (limit - median) / side))

    return chance_below(upper) - chance_below(lower)


@dataclass(frozen=True)
class FittedModel:
    """A model of one of the families. It predicts on a scale of its own."""

    model: Model[Any]
    inputs: Ints
    """Which of the features it sees."""
    warp: Warp

    def moments(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and std (m,) of the true value at x (m, f), on the model's own scale."""
        chunks = np.array_split(x, len(x) // CHUNK + 1)
        predictions = [self.model.predict(chunk[:, self.inputs]) for chunk in chunks]
        means, stds = zip(*predictions, strict=True)
        return np.concatenate(means), np.concatenate(stds)

    def draw(self, x: Floats, factors: Floats, rng: Rng) -> Floats:
        """Joint samples (s, m) of the true values on that scale, for `error_factors` (s,)."""
        draws = self.model.draw(x[:, self.inputs], len(factors), rng)
        mean = draws.mean(0)
        return np.asarray(mean + (draws - mean) * factors[:, None])

    def forecast(self, x: Floats, with_noise: bool = True) -> Forecasts:
        """For x (m, f), with each part (m,): of one measurement, or else of the true value."""
        mean, std = self.moments(x)
        stds = self.model.with_misfit(mean, std)
        below, above = np.hypot(HEAVY_Z_95 * stds, Z_95 * self.model.noise * with_noise)
        bands = np.array([mean, mean - below, mean + above])
        return Forecasts.between(*untransform(self.warp, bands))

    def in_units(self, value: float) -> float:
        """A value of the model's own scale in the user's units."""
        return float(untransform(self.warp, np.array(value)))

    def packed(self, outcome: str, architecture: AnyArchitecture) -> Fitted:
        return Fitted(
            outcome=outcome,
            architecture=architecture,
            inputs=tuple(self.inputs.tolist()),
            warp=self.warp,
            state={name: pack(array) for name, array in self.model.state.items()},
        )


def error_factors(count: int, rng: Rng) -> Floats:
    """(count,). The unknown factor, once for each posterior sample."""
    return log_uniform(ERROR_FACTORS, (count,), rng)


def rebuild(fitted: Fitted) -> FittedModel:
    state = {name: unpack(array) for name, array in fitted.state.items()}
    model = family(fitted.architecture)(fitted.architecture, state)
    return FittedModel(model, np.array(fitted.inputs, np.int64), fitted.warp)
