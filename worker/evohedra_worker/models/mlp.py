"""The family `mlp`: a multilayer perceptron with tanh hidden layers and a linear output.

It is trained by Levenberg-Marquardt (see `marquardt`), from several random starts because its error
has many local minima. Prediction needs only numpy.

Shapes: b networks of p weights, and n rows. `sizes` lists the widths of all layers, from the inputs
to the output.
"""

import itertools

import numpy as np

from evohedra_schemas.families import Layered, Mlp
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble


class Perceptron(Ensemble[Mlp]):
    """A member's weights are one row: each layer's matrix, with its biases as the last row."""

    @classmethod
    def learn(cls, architecture: Mlp, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        from evohedra_worker.models import marquardt  # Only training needs torch.

        sizes = layer_sizes(architecture, table.x)
        starts = architecture.starts
        first_weights = initial_weights(sizes, len(rows) * starts, rng)
        # MSEREG compares means, and the training compares sums.
        rows_per_weight = rows.sum(1).mean() / first_weights.shape[1]
        regularisation = (1 - architecture.ratio) / architecture.ratio * rows_per_weight
        weights, errors = marquardt.train(
            sizes,
            first_weights,
            table.x,
            table.y,
            rows.repeat(starts, axis=0),
            architecture.iterations,
            architecture.decay + regularisation,
        )
        best_start = errors.reshape(-1, starts).argmin(1)
        return {"weights": weights[starts * np.arange(len(rows)) + best_start]}

    def outputs(self, x: Floats) -> Floats:
        *hidden, last = layers(layer_sizes(self.architecture, x), self.state["weights"])
        signal = x
        for layer in hidden:
            signal = np.tanh(signal @ layer[:, :-1] + layer[:, -1:])
        output: Floats = signal @ last[:, :-1] + last[:, -1:]
        return output[..., 0]


def layer_sizes(architecture: Layered, x: Floats) -> list[int]:
    return [x.shape[1], *architecture.hidden, 1]


def layers(sizes: list[int], weights: Floats) -> list[Floats]:
    """Weights (b, p) as a matrix for each layer, (b, its inputs + 1, its neurons)."""
    shapes = [(before + 1, after) for before, after in itertools.pairwise(sizes)]
    parts = np.split(weights, np.cumsum([a * b for a, b in shapes])[:-1], axis=1)
    return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def initial_weights(sizes: list[int], count: int, rng: Rng) -> Floats:
    """Random weights (count, p), scaled so that no neuron starts out saturated."""
    parts = [
        rng.normal(0, 1 / np.sqrt(before + 1), (count, (before + 1) * after))
        for before, after in itertools.pairwise(sizes)
    ]
    return np.hstack(parts)


MODEL = Perceptron
