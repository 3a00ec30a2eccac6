"""A trained model in the user's units, and its passage to and from a message.

Shapes: m points, f features of a point. A model picks its own inputs from the features.
"""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evohedra_schemas.families import AnyArchitecture, Corrected
from evohedra_schemas.messages import Fitted, Warp
from evohedra_worker.arrays import Floats, Ints, Rng, pack, unpack
from evohedra_worker.models.base import Model, State, family
from evohedra_worker.models.warp import to_table

Z_95 = 1.96
"""Half of a normal distribution's 95 % interval, in standard deviations."""
CHUNK = 1024
"""The most points that are predicted at once, which bounds the size of a kernel matrix."""


class Forecasts(NamedTuple):
    """What measurements would show, noise included, in the user's units. All have one shape."""

    median: Floats
    std: Floats
    low: Floats
    high: Floats
    """From low to high is a 95 % interval."""


class WarpedModel(ABC):
    """Predicts on a scale of its own, and forecasts in the user's units."""

    warp: Warp

    @abstractmethod
    def latent(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and std (m,) of the true value at x (m, f), on the model's own scale."""

    @abstractmethod
    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        """Joint posterior samples (count, m) of the true values, on the model's own scale."""

    @abstractmethod
    def noise(self, x: Floats) -> Floats:
        """The std (m,) of a measurement about the true value, on the model's own scale."""

    def forecast(self, x: Floats) -> Forecasts:
        """For x (m, f), with each part (m,)."""
        mean, latent_std = self.latent(x)
        std = np.hypot(latent_std, self.noise(x))
        one_std_below, one_std_above = self._interval(mean, std)
        low, high = self._interval(mean, Z_95 * std)
        return Forecasts(to_table(self.warp, mean), (one_std_above - one_std_below) / 2, low, high)

    def noise_margin(self, x: Floats) -> Floats:
        """Half of a 95 % interval (m,) for the noise alone, in the user's units."""
        mean, _ = self.latent(x)
        low, high = self._interval(mean, Z_95 * self.noise(x))
        return (high - low) / 2

    def _interval(self, mean: Floats, half_width: Floats) -> tuple[Floats, Floats]:
        """Its ends in the user's units, the lower first, also if the warp is mirrored."""
        one = to_table(self.warp, mean - half_width)
        other = to_table(self.warp, mean + half_width)
        return np.minimum(one, other), np.maximum(one, other)


class StoredModel(WarpedModel):
    """One that a few plain arrays describe, so that it can be a message and a record."""

    inputs: Ints
    """Which of the features it sees."""

    @property
    @abstractmethod
    def architecture(self) -> AnyArchitecture: ...

    @property
    @abstractmethod
    def state(self) -> State: ...

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """The numbers that were learned, for the criteria that penalise them."""

    def packed(self, outcome: str) -> Fitted:
        return Fitted(
            outcome=outcome,
            architecture=self.architecture,
            inputs=tuple(self.inputs.tolist()),
            warp=self.warp,
            state={name: pack(array) for name, array in self.state.items()},
        )


@dataclass(frozen=True)
class FittedModel(StoredModel):
    """A model of one of the families."""

    model: Model[Any]
    inputs: Ints
    warp: Warp

    @property
    def architecture(self) -> AnyArchitecture:
        architecture: AnyArchitecture = self.model.architecture
        return architecture

    @property
    def state(self) -> State:
        return self.model.state

    @property
    def weights(self) -> Floats:
        return self.model.weights

    def latent(self, x: Floats) -> tuple[Floats, Floats]:
        chunks = np.array_split(x, len(x) // CHUNK + 1)
        predictions = [self.model.predict(chunk[:, self.inputs]) for chunk in chunks]
        means, stds = zip(*predictions, strict=True)
        return np.concatenate(means), np.concatenate(stds)

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        return self.model.draw(x[:, self.inputs], count, rng)

    def noise(self, x: Floats) -> Floats:
        return np.full(len(x), self.model.noise)

    def in_units(self, value: float) -> float:
        """A value of the model's own scale in the user's units."""
        return float(to_table(self.warp, np.array(value)))


def rebuild(fitted: Fitted) -> FittedModel:
    """Cached by content, since every task of a generation brings the same models."""
    cached = _cached_corrections if isinstance(fitted.architecture, Corrected) else _cached_models
    return cached(fitted.model_dump_json())


def _rebuild(text: str) -> FittedModel:
    fitted = Fitted.model_validate_json(text)
    state = {name: unpack(array) for name, array in fitted.state.items()}
    model = family(fitted.architecture)(fitted.architecture, state)
    return FittedModel(model, np.array(fitted.inputs, np.int64), fitted.warp)


_cached_models = functools.lru_cache(maxsize=32)(_rebuild)
_cached_corrections = functools.lru_cache(maxsize=128)(_rebuild)
"""Corrections are many and small, where one exact Gaussian process may take tens of megabytes."""
