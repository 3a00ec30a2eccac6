"""A general regression neural network: the mean of the training values, weighted by a Gaussian."""

import numpy as np

from evohedra_schemas.families import Grnn
from evohedra_worker.arrays import Bools, Floats, Rng, squared_distances
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble

SMOOTHINGS = 0.3 * 2.0 ** np.arange(-3, 3.5, 0.5)


class KernelRegression(Ensemble[Grnn]):
    """A member is its rows and its smoothing: the given one, or the best by leave-one-out."""

    @classmethod
    def learn(cls, architecture: Grnn, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        x, y = table.x, table.y
        smoothings = [architecture.smoothing or _best_smoothing(x[own], y[own]) for own in rows]
        return {"weights": np.array(smoothings)[:, None], "x": x, "y": y, "rows": rows * 1.0}

    def outputs(self, x: Floats) -> Floats:
        squares, y = squared_distances(x, self.state["x"]), self.state["y"]
        members = zip(self.state["rows"] > 0, self.state["weights"][:, 0], strict=True)
        return np.array(
            [weighted_mean(squares[:, own], y[own], smoothing) for own, smoothing in members]
        )


def weighted_mean(squares: Floats, values: Floats, smoothing: float) -> Floats:
    """With a column of values for each class, this is a probabilistic neural network."""
    # Measured from the nearest row, or far from all of them every weight would underflow.
    weights = squares.min(1, keepdims=True) - squares
    weights *= 0.5 / smoothing**2
    np.exp(weights.clip(min=-60, out=weights), out=weights)
    means: Floats = ((weights @ values).T / weights.sum(1)).T
    return means


def _best_smoothing(x: Floats, y: Floats) -> float:
    squares = squared_distances(x, x) + 1e9 * np.eye(len(x))
    errors = [np.mean((weighted_mean(squares, y, smoothing) - y) ** 2) for smoothing in SMOOTHINGS]
    return float(SMOOTHINGS[np.argmin(errors)])


MODEL = KernelRegression
