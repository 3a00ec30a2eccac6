"""A multilayer perceptron with sigmoid hidden layers, trained by Levenberg-Marquardt."""

import itertools

import numpy as np

from evohedra_schemas.families import Mlp
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble


class Perceptron(Ensemble[Mlp]):
    """A member's weights are one row: each layer's matrix, with its biases as the last line."""

    @classmethod
    def learn(cls, architecture: Mlp, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        from evohedra_worker.models import marquardt  # Only training needs torch.

        x, y = table.x, table.y
        sizes, starts = [x.shape[1], *architecture.hidden, 1], architecture.starts
        weights, errors = marquardt.train(
            sizes,
            initial_weights(sizes, len(rows) * starts, rng),
            x,
            y,
            rows.repeat(starts, axis=0),
            architecture.iterations,
            architecture.decay,
        )
        best = errors.reshape(-1, starts).argmin(1) + starts * np.arange(len(rows))
        return {"weights": weights[best]}

    def outputs(self, x: Floats) -> Floats:
        sizes, weights = [x.shape[1], *self.architecture.hidden, 1], self.state["weights"]
        signal = x
        for depth, layer in enumerate(layers(sizes, weights)):
            signal = (np.tanh(signal) if depth else signal) @ layer[:, :-1] + layer[:, -1:]
        return signal[..., 0]


def layers(sizes: list[int], weights: Floats) -> list[Floats]:
    shapes = [(before + 1, after) for before, after in itertools.pairwise(sizes)]
    parts = np.split(weights, np.cumsum([a * b for a, b in shapes])[:-1], axis=1)
    return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def initial_weights(sizes: list[int], count: int, rng: Rng) -> Floats:
    parts = [
        rng.normal(0, 1 / np.sqrt(before + 1), (count, (before + 1) * after))
        for before, after in itertools.pairwise(sizes)
    ]
    return np.hstack(parts)


MODEL = Perceptron
