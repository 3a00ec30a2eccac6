"""The family `grnn`: the mean of the training values, weighted by a Gaussian of their distance.

This is Specht's general regression neural network (1991), also known as Nadaraya-Watson kernel
regression. It has nothing to train but its smoothing, the standard deviation of that Gaussian.

Shapes: n training rows, and q points to predict.
"""

import numpy as np

from evohedra_schemas.families import Grnn
from evohedra_worker.arrays import Bools, Floats, Rng, squared_distances
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble

SMOOTHINGS = 0.3 * 2.0 ** np.arange(-3, 3.5, 0.5)
"""Those that are tried, for inputs from -1 to 1: from nearest neighbour to nearly the mean."""
LEFT_OUT = 1e9
"""A squared distance at which a row has no say."""
_MIN_EXPONENT = -60
"""Keeps the weights clear of subnormal numbers, which are slow."""


class KernelRegression(Ensemble[Grnn]):
    """A member is its rows and its smoothing: the given one, or the best by leave-one-out."""

    @classmethod
    def learn(cls, architecture: Grnn, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        smoothings = [
            architecture.smoothing or _best_smoothing(table.x[own_rows], table.y[own_rows])
            for own_rows in rows
        ]
        return {
            "weights": np.array(smoothings)[:, None],
            "x": table.x,
            "y": table.y,
            "rows": rows.astype(float),
        }

    def outputs(self, x: Floats) -> Floats:
        squares = squared_distances(x, self.state["x"])
        y = self.state["y"]
        members = zip(self.state["rows"] > 0, self.state["weights"][:, 0], strict=True)
        return np.array(
            [
                weighted_mean(squares[:, own_rows], y[own_rows], smoothing)
                for own_rows, smoothing in members
            ]
        )


def weighted_mean(squares: Floats, values: Floats, smoothing: float) -> Floats:
    """Squared distances (q, n) and values (n) give predictions (q).

    With a column of values for each class, (n, k), this is a probabilistic neural network.
    """
    return softmax_mean(squares * (-0.5 / smoothing**2), values)


def softmax_mean(log_weights: Floats, values: Floats) -> Floats:
    """The same from the logarithms of the weights (q, n), which it overwrites."""
    # Measured from the nearest row, or far from all of them every weight would underflow.
    log_weights -= log_weights.max(1, keepdims=True)
    weights = np.exp(log_weights.clip(min=_MIN_EXPONENT, out=log_weights), out=log_weights)
    totals = weights @ np.ones(len(values), weights.dtype)
    means: Floats = ((weights @ values).T / totals).T
    return means


def _best_smoothing(x: Floats, y: Floats) -> float:
    squares = squared_distances(x, x) + LEFT_OUT * np.eye(len(x))
    errors = [np.mean((weighted_mean(squares, y, smoothing) - y) ** 2) for smoothing in SMOOTHINGS]
    return float(SMOOTHINGS[np.argmin(errors)])


MODEL = KernelRegression
