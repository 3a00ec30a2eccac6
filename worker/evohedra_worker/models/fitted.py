"""A trained model in the units of its table, and its passage to and from a message."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from evohedra_schemas.messages import Fitted, Warp
from evohedra_worker.arrays import Floats, Ints, Rng, pack, unpack
from evohedra_worker.models.base import Model, family
from evohedra_worker.models.warp import to_table

_CHUNK = 1024


@dataclass(frozen=True)
class FittedModel:
    model: Model[Any]
    inputs: Ints
    warp: Warp

    def latent(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation of the true value, on the model's own scale."""
        parts = [
            self.model.predict(part[:, self.inputs])
            for part in np.array_split(x, len(x) // _CHUNK + 1)
        ]
        return np.concatenate([mean for mean, _ in parts]), np.concatenate(
            [std for _, std in parts]
        )

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        return self.model.draw(x[:, self.inputs], count, rng)

    def forecast(self, x: Floats) -> Floats:
        """What a measurement would show, in the table's units: rows of value, std, low and high.

        The value is the median, and low to high is a 95 % interval.
        """
        mean, deviation = self.latent(x)
        spread = np.hypot(deviation, self.model.noise)
        value, down, up, low, high = to_table(
            self.warp, mean + np.outer([0, -1, 1, -1.96, 1.96], spread)
        )
        return np.array([value, (up - down) / 2, low, high])

    def margin(self, x: Floats) -> float:
        """Half of a 95 % interval for the noise alone, at the first point."""
        low, high = to_table(
            self.warp, self.latent(x)[0][0] + np.array([-1.96, 1.96]) * self.model.noise
        )
        return float(high - low) / 2

    def in_units(self, value: float) -> float:
        return float(to_table(self.warp, np.array(value)))

    def message(self) -> Fitted:
        return Fitted(
            architecture=self.model.architecture,
            inputs=tuple(self.inputs.tolist()),
            warp=self.warp,
            state={name: pack(array) for name, array in self.model.state.items()},
        )


def rebuild(fitted: Fitted) -> FittedModel:
    """Cached by content, since every task of a generation brings the same models."""
    return _rebuild(fitted.model_dump_json())


@functools.lru_cache(maxsize=32)
def _rebuild(text: str) -> FittedModel:
    fitted = Fitted.model_validate_json(text)
    state = {name: unpack(array) for name, array in fitted.state.items()}
    model = family(fitted.architecture)(fitted.architecture, state)
    return FittedModel(model, np.array(fitted.inputs, np.int64), fitted.warp)
