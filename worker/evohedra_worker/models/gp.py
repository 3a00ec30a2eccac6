"""A Gaussian process that bends long-tailed outputs and doubts isolated wild ones."""

from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from evohedra_schemas.families import GaussianProcess
from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.models import kernel
from evohedra_worker.models.base import Model, State, TrainingSet
from evohedra_worker.models.warp import bend

# The length scales' prior: medians per root of the variables' number, and deviations of the log.
LENGTH, LABEL_LENGTH, LENGTH_SPREAD, LENGTHS_TOGETHER = 0.3, 1.3, 0.5, 0.2
# The other hyperparameters: the prior's median, then the log's deviation, least and greatest.
PRIORS = {
    "smooth": (1.0, 0.8, -6, 6),
    "fine": (0.03, 1.4, -12, 3),
    "broad pairs": (0.06, 1.8, -12, 3),
    "narrow pairs": (0.04, 1.8, -12, 3),
    "noise": (0.015, 2.8, -12, 2),
    "bend below": (0.37, 1.5, -8, 5),
    "bend above": (0.14, 1.5, -8, 5),
}
FEW = 5
"""Past this many variables, pairs grow too many to learn, and the fine term takes their part."""
WILD = 3.5
"""A result this many robust deviations from what the others predict for it is doubted."""


class Process(Model[GaussianProcess]):
    def __init__(self, architecture: GaussianProcess, state: State) -> None:
        super().__init__(architecture, state)
        self._variance = float(np.exp(state["theta"][kernel.VARIANCES]).sum())
        covariance = self._kernel(state["x"], state["x"])
        covariance += np.diag(self.noise**2 + state["extra_noise"])
        self._whiten = solve_triangular(
            cholesky(covariance, lower=True), np.eye(len(covariance)), lower=True
        )
        ones, white = self._whiten.sum(1), self._whiten @ state["y"]
        self._level = float(ones @ white / (ones @ ones))
        self._alpha = self._whiten.T @ (white - self._level * ones)

    @classmethod
    def locate(cls, y: Floats) -> tuple[float, float]:
        low, middle, high = np.quantile(y, [0.25, 0.5, 0.75]).tolist()
        # Where most results are alike, as with yields of 0, the quartiles say nothing.
        flat = high - low <= 1e-9 * np.ptp(y)
        return middle, super().locate(y)[1] if flat else (high - low) / 1.35

    @classmethod
    def train(
        cls, architecture: GaussianProcess, table: TrainingSet, folds: Ints, rng: Rng
    ) -> tuple[Self, Floats]:
        model = cls._fit(architecture, table, np.ones(len(table.y), bool))
        held_out, precision = np.zeros(folds.shape), model._whiten.T @ model._whiten
        for predictions, fold in zip(held_out, folds, strict=True):
            for rows in fold == np.unique(fold)[:, None]:
                if architecture.tune_folds and not rows.all():
                    own = cls._fit(architecture, table, ~rows, model.bends)
                    predictions[rows] = own.predict(table.x[rows])[0]
                else:  # In closed form, with the hyperparameters of all rows.
                    misfit = np.linalg.solve(precision[np.ix_(rows, rows)], model._alpha[rows])
                    predictions[rows] = model.state["y"][rows] - misfit
        return model, held_out

    @classmethod
    def most_probable(
        cls, table: TrainingSet, prior: kernel.Prior, limits: Floats
    ) -> tuple[Self, float]:
        """The process under another prior, and its log posterior density up to a constant."""
        source = np.unique(table.source, return_inverse=True)[1]
        no_doubts = np.zeros(len(table.y))
        data = table.x, table.y, source, kernel.pair_terms(table.x, table.x, source), no_doubts
        theta, cost = _tune(prior.centre.clip(*limits.T), prior, limits, data)
        return cls(GaussianProcess(), _state(table.x, table.y, source, theta, no_doubts)), -cost

    @property
    def weights(self) -> Floats:
        return self.state["theta"]

    @property
    def bends(self) -> tuple[float, float]:
        below, above = np.exp(self.state["theta"][kernel.BENDS]).tolist()
        return below, above

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, known = self._condition(x)
        return mean, np.sqrt((self._variance - np.einsum("ij,ij->i", known, known)).clip(1e-12))

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        mean, known = self._condition(x)
        covariance = self._kernel(x, x) - known @ known.T
        covariance[np.diag_indices_from(covariance)] += 1e-7 * self._variance
        return mean + rng.normal(size=(count, len(x))) @ cholesky(covariance, check_finite=False)

    def _kernel(self, a: Floats, b: Floats) -> Floats:
        return kernel.kernel(a, b, self.state["source"].astype(np.int64), self.state["theta"])

    def _condition(self, x: Floats) -> tuple[Floats, Floats]:
        cross = self._kernel(x, self.state["x"])
        return self._level + cross @ self._alpha, cross @ self._whiten.T

    @classmethod
    def _fit(
        cls,
        architecture: GaussianProcess,
        table: TrainingSet,
        rows: Bools,
        bends: tuple[float, float] | None = None,
    ) -> Self:
        source = np.unique(table.source, return_inverse=True)[1]
        x, y = table.x[rows], table.y[rows]
        prior, limits = default_prior(table)
        graded = len(np.unique(y)) > 2  # Yes or no has no tails to bend, and no wild values.
        if bends or not graded:
            limits[kernel.BENDS] = np.log(bends)[:, None] if bends else -12
        theta, extra = prior.centre.clip(*limits.T), np.zeros(len(y))
        pairs = kernel.pair_terms(x, x, source)
        for _ in range(3):
            theta, _ = _tune(theta, prior, limits, (x, y, source, pairs, extra))
            model = cls(architecture, _state(x, y, source, theta, extra))
            before, extra = extra, model._doubts() if graded else extra
            if ((before > 0) == (extra > 0)).all():
                break
        return model

    def _doubts(self) -> Floats:
        """Extra noise for each wild result: enough to make it one deviation off."""
        precision = (self._whiten**2).sum(0)
        misfit = self._alpha / precision
        scores = abs(misfit) / np.sqrt((1 / precision - self.state["extra_noise"]).clip(1e-12))
        return np.where(scores > WILD * max(1.48 * float(np.median(scores)), 0.3), misfit**2, 0.0)


def _state(x: Floats, y: Floats, source: Ints, theta: Floats, extra_noise: Floats) -> State:
    return {
        "x": x,
        "y": bend(y, *np.exp(theta[kernel.BENDS])),
        "theta": theta,
        "source": source.astype(float),
        "noise": np.array(np.exp(theta[kernel.NOISE] / 2)),
        "extra_noise": extra_noise,
    }


def default_prior(table: TrainingSet) -> tuple[kernel.Prior, Floats]:
    """The prior of the hyperparameters, and the least and the greatest that each may be."""
    is_label = table.labels[np.unique(table.source, return_index=True)[1]]
    # More variables put points further apart, so the length scales grow with their number.
    label_length = LABEL_LENGTH * np.sqrt(max(is_label.sum(), 5))
    lengths = np.where(is_label, label_length, LENGTH * np.sqrt(len(is_label)))
    (smooth, fine, broad, narrow, *rest), spreads, _, _ = zip(*PRIORS.values(), strict=True)
    kept = min(FEW / len(lengths), 1) ** 4
    variances = smooth, fine + (1 - kept) * (broad + narrow), kept * broad, kept * narrow
    spread = np.r_[np.full(len(lengths), LENGTH_SPREAD), spreads]
    limits = np.array([(-4, 5)] * len(lengths) + [one[2:] for one in PRIORS.values()], float)
    return kernel.Prior(np.log(np.r_[lengths, variances, rest]), spread, LENGTHS_TOGETHER), limits


def _tune(
    theta: Floats,
    prior: kernel.Prior,
    limits: Floats,
    data: tuple[Floats, Floats, Ints, Floats, Floats],
) -> tuple[Floats, float]:
    def cost(scaled: Floats) -> tuple[float, Floats]:
        # In the prior's deviations the problem is better conditioned.
        trial = scaled * prior.spread
        (a, slope_a), (b, slope_b) = kernel.cost(trial, *data), prior.cost(trial)
        return a + b, (slope_a + slope_b) * prior.spread

    bounds = (limits / prior.spread[:, None]).tolist()
    best = minimize(
        cost,
        theta / prior.spread,
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"maxiter": 30, "ftol": 1e-4},
    )
    return best.x * prior.spread, float(best.fun)


MODEL = Process
