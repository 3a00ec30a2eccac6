"""A Gaussian process: Matern 5/2, a length scale for each variable, log-normal priors."""

from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import minimize

from evohedra_schemas.families import GaussianProcess
from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.models.base import Model, State, Table


class Process(Model[GaussianProcess]):
    def __init__(self, architecture: GaussianProcess, state: State) -> None:
        super().__init__(architecture, state)
        self._z, self._signal = state["x"] / state["lengths"], float(state["signal"])
        covariance = self._signal * _matern(self._z, self._z)[0]
        covariance[np.diag_indices_from(covariance)] += self.noise**2
        factor = cholesky(covariance, lower=True)
        self._whiten = solve_triangular(factor, np.eye(len(factor)), lower=True)
        self._precision = self._whiten.T @ self._whiten
        self._level = float(self._precision.sum(0) @ state["y"] / self._precision.sum())
        self._alpha = self._precision @ (state["y"] - self._level)

    @classmethod
    def train(
        cls, architecture: GaussianProcess, table: Table, folds: Ints, rng: Rng
    ) -> tuple[Self, Floats]:
        source = np.unique(table.source, return_inverse=True)[1]
        count = source.max() + 1
        centre = np.r_[np.full(count, np.log(0.3 * np.sqrt(count))), 0, -4]
        spread = np.r_[np.full(count, 0.8), 1, 2]
        best = minimize(
            _cost,
            centre,
            (table.x, table.y, source, centre, spread),
            "L-BFGS-B",
            True,
            bounds=[(-4, 5)] * count + [(-4, 5), (-12, 1)],
            options={"maxiter": 40, "ftol": 1e-5},
        ).x
        state = {
            "x": table.x,
            "y": table.y,
            "lengths": np.exp(best[:-2])[source],
            "signal": np.array(np.exp(best[-2])),
            "noise": np.array(np.exp(best[-1] / 2)),
        }
        model = cls(architecture, state)
        held_out = np.empty(folds.shape)
        for repeat, fold in enumerate(folds):
            for k in np.unique(fold):
                rows = np.flatnonzero(fold == k)
                held_out[repeat, rows] = table.y[rows] - np.linalg.solve(
                    model._precision[np.ix_(rows, rows)], model._alpha[rows]
                )
        return model, held_out

    @property
    def weights(self) -> Floats:
        return np.log(self.state["lengths"])

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        cross = self._signal * _matern(x / self.state["lengths"], self._z)[0]
        known = cross @ self._whiten.T
        variance = self._signal - np.einsum("ij,ij->i", known, known)
        return self._level + cross @ self._alpha, np.sqrt(variance.clip(1e-12))

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        z = x / self.state["lengths"]
        cross = self._signal * _matern(z, self._z)[0]
        known = cross @ self._whiten.T
        covariance = self._signal * _matern(z, z)[0] - known @ known.T
        covariance[np.diag_indices_from(covariance)] += 1e-7 * self._signal
        return (
            self._level
            + cross @ self._alpha
            + rng.normal(size=(count, len(x))) @ cholesky(covariance)
        )


def _matern(a, b):
    r = np.sqrt(5 * ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(0))
    decay = np.exp(-r)
    near = (1 + r) * decay
    return near + r * r / 3 * decay, 5 / 3 * near


def _cost(theta, x, y, source, centre, spread):
    z, signal, noise = x / np.exp(theta[:-2])[source], np.exp(theta[-2]), np.exp(theta[-1])
    shape, slope = _matern(z, z)
    covariance = signal * shape + noise * np.eye(len(y))
    factor = cholesky(covariance, lower=True, check_finite=False)
    precision = lapack.dpotri(factor, lower=True)[0]
    precision = precision + np.tril(precision, -1).T
    centred = y - precision.sum(0) @ y / precision.sum()
    alpha = precision @ centred
    w = np.outer(alpha, alpha) - precision
    m = w * slope * signal
    by_input = m.sum(1) @ (z * z) - (z * (m @ z)).sum(0)
    gradient = np.r_[
        np.bincount(source, by_input), signal * (w * shape).sum() / 2, noise * np.trace(w) / 2
    ]
    off = (theta - centre) / spread
    return centred @ alpha / 2 + np.log(
        np.diag(factor)
    ).sum() + off @ off / 2, off / spread - gradient


MODEL = Process
