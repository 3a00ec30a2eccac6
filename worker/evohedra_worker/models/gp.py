"""Exact Gaussian process regression that bends long-tailed outputs and discounts outliers.

The posterior is that of algorithm 2.1 in Rasmussen and Williams, Gaussian Processes for Machine
Learning, around a constant mean. The hyperparameters are the most probable ones, found by L-BFGS-B.
`models.kernel` has the kernel and the likelihood, and `models.hyperprior` the prior.

A result that lies far from what the others predict for it gets extra noise, and the fit is
repeated. One wild value would otherwise shorten every length scale.

Symbols: K is the covariance of the n training rows, noise included, and L its Cholesky factor.
alpha is K^-1 (y - mean). There are m points to predict, and d inputs.
"""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from evohedra_schemas.families import GaussianProcess
from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.models import kernel
from evohedra_worker.models.base import Model, State, TrainingSet
from evohedra_worker.models.hyperprior import Prior, default_prior
from evohedra_worker.models.warp import bend

IQR_PER_STD = 1.35
STD_PER_MAD = 1.48
"""A normal distribution's interquartile range and median absolute deviation, against its std."""
OUTLIER_SCORE = 3.5
"""A result this many robust standard deviations from what the others predict is an outlier."""
MIN_SCORE_STD = 0.3
"""Where nearly all results are predicted well, an ordinary error is still no outlier."""
MAX_FITS = 3
"""The fit is repeated while the set of outliers changes, up to this many times in all."""
NO_BEND = -12
"""The logarithm of a rate that bends nothing."""
JITTER = 1e-7
"""The share of the prior variance that keeps a posterior covariance positive definite."""
MIN_VARIANCE = 1e-12
"""Round-off may make a posterior variance negative."""
WARM_START_ROWS = 100
"""With fewer rows a fit is quick anyway, and a new start lets it leave a poor local optimum."""
MAX_ITERATIONS = 30
TOLERANCE = 1e-4
"""The optimiser stops early, since the hyperparameters' posterior is far wider than this."""


class GaussianProcessModel(Model[GaussianProcess]):
    def __init__(self, architecture: GaussianProcess, state: State) -> None:
        super().__init__(architecture, state)
        self._prior_variance = float(np.exp(state["theta"][kernel.VARIANCES]).sum())
        gram = self._covariance(state["x"], state["x"])
        gram += np.diag(self.noise**2 + state["extra_noise"])
        factor = cholesky(gram, lower=True)
        self._inverse_factor = solve_triangular(factor, np.eye(len(gram)), lower=True)

        whitened_ones = self._inverse_factor.sum(1)
        whitened_y = self._inverse_factor @ state["y"]
        self._mean = float(whitened_ones @ whitened_y / (whitened_ones @ whitened_ones))
        self._alpha = self._inverse_factor.T @ (whitened_y - self._mean * whitened_ones)

    @classmethod
    def standardization(cls, y: Floats) -> tuple[float, float]:
        """By the quartiles, which a long tail does not move."""
        low, median, high = np.quantile(y, [0.25, 0.5, 0.75]).tolist()
        # Where most results are alike, as with yields of 0, the quartiles say nothing.
        if high - low <= 1e-9 * np.ptp(y):
            return median, super().standardization(y)[1]
        return median, (high - low) / IQR_PER_STD

    @classmethod
    def train(
        cls, architecture: GaussianProcess, table: TrainingSet, folds: Ints, rng: Rng
    ) -> tuple[Self, Floats]:
        model = cls._fit(architecture, table, np.ones(len(table.y), bool))
        precision = model._inverse_factor.T @ model._inverse_factor
        held_out = np.zeros(folds.shape)
        for predictions, fold in zip(held_out, folds, strict=True):
            for rows in fold == np.unique(fold)[:, None]:
                if architecture.tune_folds and not rows.all():
                    of_the_rest = cls._fit(architecture, table, ~rows, model.bends)
                    predictions[rows] = of_the_rest.predict(table.x[rows])[0]
                else:  # In closed form, with the hyperparameters of all rows.
                    residuals = np.linalg.solve(precision[np.ix_(rows, rows)], model._alpha[rows])
                    predictions[rows] = model.state["y"][rows] - residuals
        return model, held_out

    @classmethod
    def most_probable(cls, table: TrainingSet, prior: Prior) -> tuple[Self, float]:
        """The process under another prior, and its log posterior density up to a constant."""
        data = _data(table, slice(None))
        theta, log_posterior = _maximize_posterior(prior.start(), prior, data)
        return cls(GaussianProcess(), _state(data, theta)), log_posterior

    @property
    def weights(self) -> Floats:
        return self.state["theta"]

    @property
    def hyperparameters(self) -> Floats:
        return self.state["theta"]

    @property
    def bends(self) -> tuple[float, float]:
        below, above = np.exp(self.state["theta"][kernel.BENDS]).tolist()
        return below, above

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, explained = self._condition(x)
        variance = self._prior_variance - np.einsum("ij,ij->i", explained, explained)
        return mean, np.sqrt(variance.clip(MIN_VARIANCE))

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        mean, explained = self._condition(x)
        covariance = self._covariance(x, x) - explained @ explained.T
        covariance[np.diag_indices_from(covariance)] += JITTER * self._prior_variance
        return mean + rng.normal(size=(count, len(x))) @ cholesky(covariance, check_finite=False)

    def _covariance(self, a: Floats, b: Floats) -> Floats:
        source = self.state["source"].astype(np.int64)
        return kernel.covariance(a, b, source, self.state["labels"] > 0, self.state["theta"])

    def _condition(self, x: Floats) -> tuple[Floats, Floats]:
        """The posterior mean (m,), and E (m, n), where the results take E E^T off the prior."""
        cross = self._covariance(x, self.state["x"])
        return self._mean + cross @ self._alpha, cross @ self._inverse_factor.T

    @classmethod
    def _fit(
        cls,
        architecture: GaussianProcess,
        table: TrainingSet,
        rows: Bools,
        bends: tuple[float, float] | None = None,
    ) -> Self:
        """The process of the marked rows. With `bends`, those are not learned."""
        data = _data(table, rows)
        prior = default_prior(table)
        is_binary = len(np.unique(data.y)) <= 2  # Yes or no has no tails, and no outliers.
        if bends:
            prior.bounds[kernel.BENDS] = np.log(bends)[:, None]
        elif is_binary:
            prior.bounds[kernel.BENDS] = NO_BEND

        theta = prior.start()
        # A fold may not start from hyperparameters that have seen its held-out rows.
        may_resume = rows.all() and len(data.y) > WARM_START_ROWS
        if may_resume and table.start is not None and table.start.shape == theta.shape:
            theta = table.start.clip(*prior.bounds.T)
        for _ in range(MAX_FITS):
            theta, _ = _maximize_posterior(theta, prior, data)
            model = cls(architecture, _state(data, theta))
            if is_binary:
                break
            extra_noise = model._outlier_noise()
            if ((extra_noise > 0) == (data.extra_noise > 0)).all():
                break
            data = replace(data, extra_noise=extra_noise)
        return model

    def _outlier_noise(self) -> Floats:
        """An extra variance (n,) for each outlier: enough to make it one std off.

        The leave-one-out residuals are those of equation 5.12 in Rasmussen and Williams.
        """
        precision = (self._inverse_factor**2).sum(0)
        residuals = self._alpha / precision
        variance = (1 / precision - self.state["extra_noise"]).clip(MIN_VARIANCE)
        scores = abs(residuals) / np.sqrt(variance)
        score_std = max(STD_PER_MAD * float(np.median(scores)), MIN_SCORE_STD)
        return np.where(scores > OUTLIER_SCORE * score_std, residuals**2, 0.0)


def _data(table: TrainingSet, rows: Bools | slice) -> kernel.Data:
    source_from_zero = np.unique(table.source, return_inverse=True)[1]
    return kernel.Data.of(table.x[rows], table.y[rows], source_from_zero, table.labels)


def _state(data: kernel.Data, theta: Floats) -> State:
    return {
        "x": data.x,
        "y": bend(data.y, *np.exp(theta[kernel.BENDS])),
        "theta": theta,
        "source": data.source.astype(float),
        "labels": data.labels.astype(float),
        "noise": np.array(np.exp(theta[kernel.NOISE] / 2)),
        "extra_noise": data.extra_noise,
    }


def _maximize_posterior(start: Floats, prior: Prior, data: kernel.Data) -> tuple[Floats, float]:
    """The most probable theta, and its log posterior density up to a constant."""

    # In units of the prior's standard deviations, the problem is better conditioned.
    def loss(scaled: Floats) -> tuple[float, Floats]:
        theta = scaled * prior.std
        of_data, data_gradient = kernel.negative_log_likelihood(theta, data)
        of_prior, prior_gradient = prior.negative_log_density(theta)
        return of_data + of_prior, (data_gradient + prior_gradient) * prior.std

    best = minimize(
        loss,
        start / prior.std,
        method="L-BFGS-B",
        jac=True,
        bounds=(prior.bounds / prior.std[:, None]).tolist(),
        options={"maxiter": MAX_ITERATIONS, "ftol": TOLERANCE},
    )
    return best.x * prior.std, -float(best.fun)


MODEL = GaussianProcessModel
