"""A cluster's Gaussian process of what the global model leaves.

It learns from all of the cluster's rows through inducing points, as in `inducing`. Its inputs are
already divided by the global model's length scales, so two hyperparameters remain: one factor on
those, and the ratio of noise to signal. Both are the likeliest on a grid. Where the global model
leaves only noise, the ratio is large and the correction is next to nothing.

The exact covariance would need m^2 stored numbers. It is taken to be that of a process that has
measured each inducing point as often as there are rows nearest to it, which needs m.

Shapes: n rows, of which the first m are the inducing points.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, eigh

from evohedra_schemas.families import Corrected
from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.models.base import Model, State, TrainingSet
from evohedra_worker.models.global_model.inducing import Kernels, correlation, gram, own_correlation
from evohedra_worker.models.kernel import inverse_cholesky

INDUCING = 192
LENGTH_FACTORS = (1, 0.45, 0.2)
"""What is left is finer than what was learned."""
RATIOS = np.geomspace(1e-5, 1e5, 41)
EVIDENCE_NEEDED = 4
"""The deviance that a correction must save against the greatest ratio, which corrects nothing."""
MAX_RATIO_OF_VARIANCE = 100
"""Even with nothing to correct some variance is left, so that the search visits empty regions."""
MIN_NOISE = 1e-6


class _Fit(NamedTuple):
    deviance: float
    length: float
    ratio: float
    noise: float
    basis: Floats


class Correction(Model[Corrected]):
    def __init__(self, architecture: Corrected, state: State) -> None:
        super().__init__(architecture, state)
        self._points = state["inducing"] / state["length"]
        self._prior_std = self.noise / float(np.sqrt(state["ratio"]))
        measured = own_correlation(self._points) + np.diag(state["ratio"] / state["counts"])
        self._inverse_factor = inverse_cholesky(measured)
        self._kernels = Kernels(self._points)

    @classmethod
    def train(
        cls, architecture: Corrected, table: TrainingSet, folds: Ints, rng: Rng
    ) -> tuple[Self, Floats]:
        x, y = table.x, table.y
        points = x[:INDUCING].astype(np.float32).astype(float)  # These pack into half the space.
        fits = (_likeliest(x, y, points, length) for length in LENGTH_FACTORS)
        _, length, ratio, noise, basis = min(fits, key=lambda fit: fit.deviance)
        precision = gram(basis) + ratio * own_correlation(points / length)
        moments = y @ basis
        state = {
            "inducing": points,
            "length": np.array(length, float),
            "ratio": np.array(min(ratio, MAX_RATIO_OF_VARIANCE), float),
            "noise": np.array(noise),
            "weights": np.linalg.solve(precision, moments),
            "counts": np.bincount(basis.argmax(1), minlength=len(points)).clip(min=1) * 1.0,
        }

        held_out = np.zeros(folds.shape)
        for predictions, fold in zip(held_out, folds, strict=True):
            for rows in fold == np.unique(fold)[:, None]:
                part = basis[rows]
                weights = np.linalg.solve(precision - part.T @ part, moments - y[rows] @ part)
                predictions[rows] = part @ weights
        return cls(architecture, state), held_out

    @property
    def weights(self) -> Floats:
        return np.array([self.state["length"], self.state["ratio"]])

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, explained = self._condition(x)
        left = 1 - np.einsum("ij,ij->i", explained, explained)
        return mean, self._prior_std * np.sqrt(left.clip(min=0))

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        mean, explained = self._condition(x)
        left = own_correlation(x / self.state["length"]) - explained @ explained.T
        return mean + self._prior_std * rng.normal(size=(count, len(x))) @ cholesky(left)

    def _condition(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean, and E, where the results take E E^T off the prior correlation."""
        cross = self._kernels.at(x / self.state["length"])
        return cross @ self.state["weights"], cross @ self._inverse_factor.T


def _likeliest(x: Floats, y: Floats, points: Floats, length: float) -> _Fit:
    """For one length. In the basis that makes both matrices diagonal, every ratio is cheap."""
    basis = correlation(x / length, points / length)
    spectrum, vectors = eigh(gram(basis), own_correlation(points / length), check_finite=False)
    damped = spectrum.clip(min=0) + RATIOS[:, None]
    explained = ((y @ basis @ vectors) ** 2 / damped).sum(1)
    variances = ((y @ y - explained) / len(y)).clip(min=MIN_NOISE**2)
    deviances = len(y) * np.log(variances) + np.log(damped / RATIOS[:, None]).sum(1)
    deviances[:-1] += EVIDENCE_NEEDED
    best = deviances.argmin()
    return _Fit(deviances[best], length, RATIOS[best], np.sqrt(variances[best]), basis)


MODEL = Correction
