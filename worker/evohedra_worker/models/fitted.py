"""A trained model in the units of its table, and its passage to and from a message."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from evohedra_schemas.messages import Fitted
from evohedra_worker.arrays import Floats, Ints, Rng, pack, unpack
from evohedra_worker.models.base import Model, family


@dataclass(frozen=True)
class Predictor:
    model: Model[Any]
    inputs: Ints
    offset: float
    scale: float

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, deviation = self.model.predict(x[:, self.inputs])
        return self.offset + self.scale * mean, self.scale * deviation

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        return self.offset + self.scale * self.model.draw(x[:, self.inputs], count, rng)

    @property
    def noise(self) -> float:
        return self.scale * self.model.noise

    def message(self) -> Fitted:
        return Fitted(
            architecture=self.model.architecture,
            inputs=tuple(self.inputs.tolist()),
            offset=self.offset,
            scale=self.scale,
            state={name: pack(array) for name, array in self.model.state.items()},
        )


def rebuild(fitted: Fitted) -> Predictor:
    """Cached by content, since every task of a generation brings the same models."""
    return _rebuild(fitted.model_dump_json())


@functools.lru_cache(maxsize=16)
def _rebuild(text: str) -> Predictor:
    fitted = Fitted.model_validate_json(text)
    state = {name: unpack(array) for name, array in fitted.state.items()}
    model = family(fitted.architecture)(fitted.architecture, state)
    return Predictor(model, np.array(fitted.inputs, np.int64), fitted.offset, fitted.scale)
