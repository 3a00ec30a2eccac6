"""Exact Gaussian process regression, averaged over its hyperparameters.

The posterior of each sample of the hyperparameters is that of algorithm 2.1 in Rasmussen and
Williams, Gaussian Processes for Machine Learning. With no rows it is the prior. The more rows there
are, the better they settle the hyperparameters, and the fewer samples are kept.

Every row has a variance of its own beside the common noise. It holds a known error, what a bound
leaves open (`models.censoring`), and the doubt in a result that lies far from what the others
predict for it. One wild value would otherwise shorten every length scale.

Symbols: K is the covariance of the n training rows, noise included, and L its Cholesky factor.
alpha is K^-1 (y - mean). There are m points to predict, d inputs and t teachers.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self, get_args

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.normal import IQR_PER_STD, STD_PER_MAD
from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.models import hyperposterior, kernel
from evohedra_worker.models.base import Model, State, TeacherKind, TrainingSet, differ
from evohedra_worker.models.censoring import joint_sites
from evohedra_worker.models.hyperprior import Prior, default_prior
from evohedra_worker.models.likelihood import Likelihood
from evohedra_worker.models.misfit import with_misfit
from evohedra_worker.models.warp import MIN_RATE, bend, unbend

MAX_SAMPLES = 8
SAMPLED_ROWS = 400
"""There are as many samples of the hyperparameters as fit into this many rows, times their own."""
MAX_TUNING_ROWS = 400
"""The hyperparameters are learned from this many rows. All rows then teach under them."""
TUNING_ROWS_BESIDE_GLOBAL = 150
"""Beside a global model the hyperparameters decide little, so these rows and one sample serve."""
WARM_START_ROWS = 100
"""With fewer rows a fit is quick anyway, and a new start lets it leave a poor local optimum."""
OUTLIER_SCORE = 3.5
"""A result this many robust standard deviations from what the others predict is an outlier."""
MIN_SCORE_STD = 0.3
"""Where nearly all results are predicted well, an ordinary error is still no outlier."""
MAX_FITS = 3
"""The fit is repeated while the rows' own variances change, up to this many times in all."""
JITTER = 1e-7
"""The share of the prior variance that keeps a posterior covariance positive definite."""
MIN_VARIANCE = 1e-12
"""Round-off may make a posterior variance negative."""
TEACHER_KINDS: tuple[TeacherKind, ...] = get_args(TeacherKind)


class _Conditioned(NamedTuple):
    """The process under one sample of the hyperparameters."""

    theta: Floats
    inverse_factor: Floats
    alpha: Floats


class GaussianProcessModel(Model[GaussianProcess]):
    def __init__(self, architecture: GaussianProcess, state: State) -> None:
        super().__init__(architecture, state)
        self.inputs = kernel.Inputs(
            state["variable"].astype(np.int64),
            state["labels"] > 0,
            state["descriptors"] > 0,
            [TEACHER_KINDS[int(number)] for number in state["teachers"]],
            state["contexts"] > 0 if "contexts" in state else None,
        )
        x = state["x"]
        self._samples = []
        for theta, gram in zip(state["thetas"], self._prior_covariances(x, x), strict=True):
            gram.flat[:: len(x) + 1] += np.exp(theta[kernel.NOISE]) + state["extra_noise"]
            factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
            inverse = lapack.dtrtri(factor, lower=True)[0] if len(x) else factor
            centred = state["y"] - kernel.mean(x, self.inputs, theta)
            self._samples.append(_Conditioned(theta, inverse, inverse.T @ (inverse @ centred)))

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
        held_out = np.zeros(folds.shape)
        precisions = [one.inverse_factor.T @ one.inverse_factor for one in model._samples]
        for predictions, fold in zip(held_out, folds, strict=True):
            for rows in fold == np.unique(fold)[:, None]:
                if architecture.tune_folds and not rows.all():
                    of_the_rest = cls._fit(architecture, table, ~rows, model.bends)
                    predictions[rows] = of_the_rest.predict(table.x[rows])[0]
                    continue
                residuals = [
                    np.linalg.solve(precision[np.ix_(rows, rows)], one.alpha[rows])
                    for precision, one in zip(precisions, model._samples, strict=True)
                ]
                predictions[rows] = model.state["y"][rows] - np.mean(residuals, 0)
        return model, held_out

    @classmethod
    def likeliest_prior(cls, nothing: TrainingSet) -> Self:
        """The process of a table with no rows, under the likeliest hyperparameters alone."""
        theta = default_prior(nothing, inputs_of(nothing)).start()
        return cls(GaussianProcess(), state_of(nothing, nothing.y, nothing.y, theta, theta[None]))

    @property
    def weights(self) -> Floats:
        return self.state["mode"]

    @property
    def hyperparameters(self) -> Floats:
        return self.state["mode"]

    @property
    def bends(self) -> tuple[float, float]:
        below, above = np.exp(self.state["mode"][kernel.BENDS]).tolist()
        return below, above

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        means, variances, _ = self._moments(x)
        return means.mean(0), np.sqrt(variances.mean(0) + means.var(0))

    def predict_each(self, x: Floats, ys: Floats) -> tuple[Floats, Floats]:
        """The means (m, c) if the rows had each column of ys (n, c), and their one std (m,).

        They are those of the likeliest hyperparameters, with no teachers.
        """
        _, variances, explained = self._moments(x)
        return explained @ (self._samples[-1].inverse_factor @ ys), np.sqrt(variances[-1])

    def with_misfit(self, means: Floats, stds: Floats) -> Floats:
        if self.inputs.has_global:  # Its rows are that model's true errors, and lack the best.
            return super().with_misfit(means, stds)
        return with_misfit(means, stds, self.state["y"], self.state["scores"])

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        """Each sample of theta has its own means and stds. For speed, all correlate as the mode."""
        means, variances, explained = self._moments(x)
        (covariance,) = kernel.covariances(x, x, self.inputs, self.state["thetas"][-1:])
        covariance.flat[:: len(x) + 1] *= 1 + JITTER
        covariance -= explained @ explained.T
        stds = np.sqrt(np.diag(covariance))
        factor = cholesky(covariance.T, overwrite_a=True, check_finite=False) / stds
        which = np.arange(count) % len(means)
        deviations = rng.standard_normal((count, len(x))) @ factor
        return np.asarray(means[which] + np.sqrt(variances)[which] * deviations)

    def teacher_weights(self) -> tuple[Floats, Floats]:
        """The posterior means and stds (t,) of the teachers' betas."""
        means, variances = [], []
        for theta, inverse_factor, alpha in self._samples:
            prior_mean, prior_covariance = self.inputs.betas(theta)
            cross = self.state["x"][:, self.inputs.means] @ prior_covariance
            means.append(prior_mean + alpha @ cross)
            variances.append(np.diag(prior_covariance) - ((inverse_factor @ cross) ** 2).sum(0))
        variance = np.mean(variances, 0).clip(MIN_VARIANCE) + np.var(means, 0)
        return np.mean(means, 0), np.sqrt(variance)

    def _prior_covariances(self, a: Floats, b: Floats) -> Iterator[Floats]:
        return kernel.covariances(a, b, self.inputs, self.state["thetas"])

    def _moments(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Each sample's means and variances (samples, m), and E (m, n) of the last, the mode.

        The rows take E E^T off the prior covariance.
        """
        variances = kernel.variances(x, self.inputs, self.state["thetas"])
        means = np.zeros(variances.shape)
        crosses = self._prior_covariances(x, self.state["x"])
        for row, (sample, cross) in enumerate(zip(self._samples, crosses, strict=True)):
            means[row] = kernel.mean(x, self.inputs, sample.theta) + cross @ sample.alpha
            if cross.size:
                cross = blas.dtrmm(1, sample.inverse_factor, cross.T, lower=1, overwrite_b=1).T
            variances[row] -= np.einsum("ij,ij->i", cross, cross)
        return means, variances.clip(MIN_VARIANCE), cross

    @classmethod
    def _fit(
        cls,
        architecture: GaussianProcess,
        table: TrainingSet,
        rows: Bools,
        bends: tuple[float, float] | None = None,
    ) -> Self:
        """The process of the marked rows. With `bends`, those are not learned."""
        inputs = inputs_of(table)
        prior = default_prior(table, inputs)
        theta = prior.start()
        # A fold may not start from hyperparameters that have seen its held-out rows.
        may_resume = rows.all() and len(rows) > WARM_START_ROWS
        if may_resume and table.start is not None and table.start.shape == theta.shape:
            theta = table.start
        table = table.rows(rows)
        # Yes or no has no tails, and no outliers either. With contexts, the few large results
        # make up the mean that is sought, and must not be played down.
        has_tails = len(np.unique(table.y)) > 2 and not (table.is_graded or inputs.has_contexts)
        if bends or table.warp or not has_tails:
            prior.bounds[kernel.BENDS] = np.log(np.clip(bends or 0, MIN_RATE, None)).reshape(-1, 1)
        theta = theta.clip(*prior.bounds.T)

        # Its own generator, so that the same results always give the same posterior.
        rng = np.random.default_rng(0)
        count = int(np.clip(SAMPLED_ROWS // max(len(table.y), 1), 1, MAX_SAMPLES))
        tuning_rows = MAX_TUNING_ROWS
        if inputs.has_global:
            count, tuning_rows = 1, TUNING_ROWS_BESIDE_GLOBAL
        outlier_noise = np.zeros(len(table.y))
        if not differ(table.y, table.sides):
            # Equal results would shrink every variance to nothing, although the next may differ.
            y, noise = as_sites(table, inputs, theta, outlier_noise)
            thetas = _from_prior(prior, theta, count, rng)
            return cls(architecture, state_of(table, y, noise, theta, thetas))

        tuning = np.sort(rng.permutation(len(table.y))[:tuning_rows])
        for _ in range(MAX_FITS):
            y, noise = as_sites(table, inputs, theta, outlier_noise)
            likelihood = Likelihood(table.x[tuning], y[tuning], noise[tuning], inputs)
            theta, _ = hyperposterior.mode(likelihood, prior, theta)
            model = cls(architecture, state_of(table, y, noise, theta, theta[None]))
            residuals, scores = model._left_out(outlier_noise)
            found = _outlier_noise(residuals, scores) * (table.sides == 0) * has_tails
            is_settled = not (table.stds.any() or table.sides.any())
            if is_settled and ((found > 0) == (outlier_noise > 0)).all():
                break
            outlier_noise = found
        if count > 1:
            others = hyperposterior.samples(likelihood, prior, theta, count - 1, rng)
            model = cls(architecture, state_of(table, y, noise, theta, np.r_[others, [theta]]))
        model.state["scores"] = scores
        return model

    def _left_out(self, outlier_noise: Floats) -> tuple[Floats, Floats]:
        """The leave-one-out residuals (n,), and their sizes in stds without the outliers' noise.

        They are those of equation 5.12 in Rasmussen and Williams.
        """
        ((_, inverse_factor, alpha),) = self._samples
        precision = (inverse_factor**2).sum(0)
        residuals = alpha / precision
        variance = (1 / precision - outlier_noise).clip(MIN_VARIANCE)
        return residuals, abs(residuals) / np.sqrt(variance)


def _outlier_noise(residuals: Floats, scores: Floats) -> Floats:
    """An extra variance (n,) for each outlier, which makes it one std off."""
    score_std = max(STD_PER_MAD * float(np.median(scores)), MIN_SCORE_STD)
    return np.where(scores > OUTLIER_SCORE * score_std, residuals**2, 0.0)


def inputs_of(table: TrainingSet) -> kernel.Inputs:
    return kernel.Inputs(
        table.variable, table.labels, table.descriptors, table.teachers, table.contexts
    )


def as_sites(
    table: TrainingSet, inputs: kernel.Inputs, theta: Floats, outlier_noise: Floats
) -> tuple[Floats, Floats]:
    """Each row's value before the bend and its own variance (n,), under these hyperparameters."""
    bends = np.exp(theta[kernel.BENDS])
    # A large error reaches to where the bend is flatter, so its slope at the result would not do.
    low, middle, high = bend(table.y + np.outer([-2, 0, 2], table.stds), *bends)
    noise = outlier_noise + (np.maximum(middle - low, high - middle) / 2) ** 2
    if not table.sides.any():
        return table.y, noise
    (covariance,) = kernel.covariances(table.x, table.x, inputs, theta[None])
    covariance += np.diag(np.exp(theta[kernel.NOISE]) + noise)
    mean = kernel.mean(table.x, inputs, theta)
    values, site_noise = joint_sites(covariance, bend(table.y, *bends) - mean, table.sides)
    return unbend(mean + values, *bends), noise + site_noise


def _from_prior(prior: Prior, start: Floats, count: int, rng: Rng) -> Floats:
    """Samples in opposite pairs with the bends of the start, and then the start itself."""
    steps = rng.multivariate_normal(0 * start, prior.covariance, count // 2, method="cholesky")
    steps[:, kernel.BENDS] = 0
    return np.asarray(np.r_[start + steps, start - steps, [start]][-count:].clip(*prior.bounds.T))


def state_of(table: TrainingSet, y: Floats, noise: Floats, mode: Floats, thetas: Floats) -> State:
    return {
        "x": table.x,
        "y": bend(y, *np.exp(mode[kernel.BENDS])),
        "extra_noise": noise,
        "scores": np.zeros(len(y)),
        "mode": mode,
        "thetas": thetas,
        "noise": np.sqrt(np.array(np.exp(thetas[:, kernel.NOISE]).mean())),
        "variable": table.variable.astype(float),
        "labels": table.labels.astype(float),
        "descriptors": table.descriptors.astype(float),
        "teachers": np.array([TEACHER_KINDS.index(kind) for kind in table.teachers], float),
    } | ({"contexts": table.contexts.astype(float)} if table.contexts.any() else {})


MODEL = GaussianProcessModel
