"""Exact Gaussian process regression that bends long-tailed outputs and discounts outliers.

The posterior is that of algorithm 2.1 in Rasmussen and Williams, Gaussian Processes for Machine
Learning, around a constant mean. The hyperparameters are the most probable ones, found by L-BFGS-B.
`models.kernel` has the kernel and the likelihood, and `models.hyperprior` the prior.

A result that lies far from what the others predict for it gets extra noise, and the fit is
repeated. One wild value would otherwise shorten every length scale. `models.readings` allows for
known errors, and for results that are only bounds.

Symbols: K is the covariance of the n training rows, noise included, and L its Cholesky factor.
alpha is K^-1 (y - mean). There are m points to predict, and d inputs.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky
from scipy.optimize import minimize

from evohedra_schemas.families import GaussianProcess
from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.models import kernel
from evohedra_worker.models.base import Model, State, TrainingSet
from evohedra_worker.models.hyperprior import Prior, default_prior
from evohedra_worker.models.readings import Readings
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


class Posterior(NamedTuple):
    """At m points. It is kept so that their covariance with others takes no second solve."""

    x: Floats
    mean: Floats
    explained: Floats
    """E (m, n), where the results take E E^T off the prior covariance."""


class GaussianProcessModel(Model[GaussianProcess]):
    def __init__(self, architecture: GaussianProcess, state: State) -> None:
        super().__init__(architecture, state)
        self.inputs = inputs_of(state)
        gram = self._covariance(state["x"], state["x"])
        gram += np.diag(self.noise**2 + state["extra_noise"])
        self._inverse_factor = kernel.inverse_cholesky(gram)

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
        held_out = model.state["y"] - fold_residuals(model._inverse_factor, model._alpha, folds)
        for predictions, fold in zip(held_out, folds, strict=True):
            for rows in fold == np.unique(fold)[:, None]:
                if architecture.tune_folds and not rows.all():
                    of_the_rest = cls._fit(architecture, table, ~rows, model.bends)
                    predictions[rows] = of_the_rest.predict(table.x[rows])[0]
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
        posterior = self.posterior(x)
        return posterior.mean, np.sqrt(self.variance(posterior))

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        posterior = self.posterior(x)
        jitter = JITTER * kernel.variance(x, self.inputs, self.state["theta"])
        covariance = self.covariance(posterior, posterior) + np.diag(jitter)
        return draw_normal(posterior.mean, covariance, count, rng)

    def posterior(self, x: Floats) -> Posterior:
        cross = self._covariance(x, self.state["x"])
        return Posterior(x, self._mean + cross @ self._alpha, cross @ self._inverse_factor.T)

    def variance(self, at: Posterior) -> Floats:
        """(m,), of the true values."""
        prior = kernel.variance(at.x, self.inputs, self.state["theta"])
        explained = np.einsum("ij,ij->i", at.explained, at.explained)
        return np.asarray((prior - explained).clip(MIN_VARIANCE))

    def covariance(self, a: Posterior, b: Posterior) -> Floats:
        """Of the true values at two sets of points."""
        return self._covariance(a.x, b.x) - a.explained @ b.explained.T

    def _covariance(self, a: Floats, b: Floats) -> Floats:
        return kernel.covariance(a, b, self.inputs, self.state["theta"])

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
        readings = Readings(table, rows)
        outlier_noise = np.zeros(len(data.y))
        for _ in range(MAX_FITS):
            data = readings.as_data(data, theta, outlier_noise)
            theta, _ = _maximize_posterior(theta, prior, data)
            model = cls(architecture, _state(data, theta))
            found = model._outlier_noise(outlier_noise) * (readings.sides == 0) * (not is_binary)
            if readings.are_plain and ((found > 0) == (outlier_noise > 0)).all():
                break
            outlier_noise = found
        return model

    def _outlier_noise(self, given: Floats) -> Floats:
        """An extra variance (n,) for each outlier, in place of the `given`: to make it one std off.

        The leave-one-out residuals are those of equation 5.12 in Rasmussen and Williams.
        """
        precision = (self._inverse_factor**2).sum(0)
        residuals = self._alpha / precision
        variance = (1 / precision - given).clip(MIN_VARIANCE)
        scores = abs(residuals) / np.sqrt(variance)
        score_std = max(STD_PER_MAD * float(np.median(scores)), MIN_SCORE_STD)
        return np.where(scores > OUTLIER_SCORE * score_std, residuals**2, 0.0)


def fold_residuals(inverse_factor: Floats, alpha: Floats, folds: Ints) -> Floats:
    """Each result less its held-out prediction, in closed form: the hyperparameters stay."""
    precision = inverse_factor.T @ inverse_factor
    residuals = np.zeros(folds.shape)
    for of_repeat, fold in zip(residuals, folds, strict=True):
        for rows in fold == np.unique(fold)[:, None]:
            of_repeat[rows] = np.linalg.solve(precision[np.ix_(rows, rows)], alpha[rows])
    return residuals


def draw_normal(mean: Floats, covariance: Floats, count: int, rng: Rng) -> Floats:
    return mean + rng.normal(size=(count, len(mean))) @ cholesky(covariance, check_finite=False)


def inputs_of(state: State) -> kernel.Inputs:
    """The state of a process with no descriptors does not mention them."""
    descriptors = state.get("descriptors", 0 * state["labels"])
    return kernel.Inputs(state["source"].astype(np.int64), state["labels"] > 0, descriptors > 0)


def prior_state(table: TrainingSet) -> State:
    """That of a process which has seen no results, and has the likeliest hyperparameters."""
    inputs = kernel.Inputs(table.source, table.labels, table.descriptors)
    nothing = kernel.Data(table.x[:0], table.y[:0], inputs, [], np.empty(0), np.empty(0))
    return _state(nothing, default_prior(table).start())


def _data(table: TrainingSet, rows: Bools | slice) -> kernel.Data:
    inputs = kernel.Inputs(table.source, table.labels, table.descriptors)
    return kernel.Data.of(table.x[rows], table.y[rows], inputs)


def _state(data: kernel.Data, theta: Floats) -> State:
    descriptors = data.inputs.descriptors
    return {
        "x": data.x,
        "y": bend(data.y, *np.exp(theta[kernel.BENDS])),
        "theta": theta,
        "source": data.inputs.source.astype(float),
        "labels": data.inputs.labels.astype(float),
        **({"descriptors": descriptors.astype(float)} if descriptors.any() else {}),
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
