"""A sparse Gaussian process: kernels at inducing points, plus an effect of each input alone.

It is a Bayesian linear model on two kinds of basis function. The kernels are those of
`inducing`. Each input's own effect is a random walk: a sum of ramps between its quantiles, which
follows wiggles far finer than a few hundred inducing points can in many dimensions. The prior
variance of the kernels, and that of each input's ramps, is set by the evidence (MacKay, 1992).

Shapes: m inducing points, r ramps, p = m + r + 1 basis functions with the constant. The state has
`weights` (p), and `deviations` (p, SAMPLES), which are samples of the weights' posterior error.
"""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag, cho_solve, cholesky, solve_triangular

from evohedra_worker.arrays import Bools, Floats, Rng, distinct_rows
from evohedra_worker.models.base import State
from evohedra_worker.models.global_model import inducing
from evohedra_worker.models.global_model.learner import Learner, Rows, chunks

INDUCING = 512
TUNING_ROWS = 2000
TUNING_WORK = 2000 * 192**2
"""Length scales are tuned on a sample. This is its rows times the square of its inducing points."""
RAMPS = 320
MAX_RAMPS_PER_INPUT = 32
EVIDENCE_ROUNDS = 5
SCEPTICISM = 2
"""Ramps must explain this many weights' worth more than chance, or they would fit noise."""
SAMPLES = 32
"""Enough to know a standard deviation to an eighth."""


class SparseProcess(Learner):
    @classmethod
    def train(cls, rows: Rows, held_out: Bools, rng: Rng) -> tuple[Self, Floats]:
        model, precision, moments = cls._fit(rows.where(~held_out), rng)
        predictions = model.predict(rows.x[held_out])
        more_gram, more_moments = model._sums(rows.where(held_out))
        model._solve(precision + more_gram, moments + more_moments, rng)
        return model, predictions

    @classmethod
    def _fit(cls, rows: Rows, rng: Rng) -> tuple[Self, Floats, Floats]:
        """The model of these rows, with the precision and the moments that more can be added to."""
        # A random order, in which precise rows tend to come first.
        order = np.argsort(rng.exponential(size=len(rows.y)) / rows.precision)
        sample = rows.where(order[:TUNING_ROWS])
        points = sample.x[distinct_rows(sample.x)[0]]
        few_points = points[: int((TUNING_WORK / len(sample.y)) ** 0.5)]
        lengths, ratio = inducing.tune(sample, few_points)
        model = cls({"lengths": lengths, "inducing": points[:INDUCING], **_ramps(rows.x)})
        gram, moments = model._sums(rows)
        prior, variance = model._evidence(gram, moments, rows.y * np.sqrt(rows.precision), ratio)
        model.state["noise"] = np.sqrt(np.array(variance))
        model._solve(gram + prior, moments, rng)
        return model, gram + prior, moments

    def _solve(self, precision: Floats, moments: Floats, rng: Rng) -> None:
        """Sets the weights and their deviations. `precision` is in units of the noise's."""
        factor = cholesky(precision)
        normal = rng.normal(0, self.state["noise"] / SAMPLES**0.5, (len(factor), SAMPLES))
        self.state["weights"] = cho_solve((factor, False), moments)
        self.state["deviations"] = solve_triangular(factor, normal)

    def predict(self, x: Floats) -> Floats:
        return self._combine(x, self.state["weights"])

    def posterior(self, x: Floats) -> tuple[Floats, Floats]:
        """The means (n), and deviations (n, SAMPLES) whose outer product is their covariance."""
        both = self._combine(x, np.c_[self.state["weights"], self.state["deviations"]])
        return both[:, 0], both[:, 1:]

    def _combine(self, x: Floats, weights: Floats) -> Floats:
        of_kernels, of_ramps, constant = np.split(weights, [len(self.state["inducing"]), -1])
        # Without joining the parts of the basis, which would take a third of the time.
        parts = [
            self._kernel_basis(x[rows]) @ of_kernels + self._ramp_basis(x[rows]) @ of_ramps
            for rows in chunks(len(x))
        ]
        return np.concatenate(parts) + constant

    def _basis(self, x: Floats) -> Floats:
        """(n, p)."""
        return np.hstack([self._kernel_basis(x), self._ramp_basis(x), np.ones((len(x), 1))])

    def _kernel_basis(self, x: Floats) -> Floats:
        """(n, m)."""
        return self._kernels.at(x / self.state["lengths"])

    def _ramp_basis(self, x: Floats) -> Floats:
        """(n, r), from -0.5 to 0.5."""
        ramps = x.take(self.state["ramp_inputs"].astype(int), axis=1)
        ramps -= self.state["starts"] + self.state["widths"] / 2
        ramps *= 1 / self.state["widths"]
        return ramps.clip(-0.5, 0.5, out=ramps)

    @cached_property
    def _kernels(self) -> inducing.Kernels:
        return inducing.Kernels(self.state["inducing"] / self.state["lengths"])

    def _sums(self, rows: Rows) -> tuple[Floats, Floats]:
        """The basis functions' weighted products with each other (p, p) and with y (p)."""
        gram, moments = np.zeros((1, 1)), np.zeros(1)
        roots = np.sqrt(rows.precision)
        for part in chunks(len(roots)):
            basis = self._basis(rows.x[part]) * roots[part, None]
            gram = gram + inducing.gram(basis)
            moments = moments + (rows.y * roots)[part] @ basis
        return gram, moments

    def _evidence(
        self, gram: Floats, moments: Floats, y: Floats, ratio: float
    ) -> tuple[Floats, float]:
        """The weights' prior precision (p, p) in units of the noise's, and the noise's variance."""
        points = self.state["inducing"] / self.state["lengths"]
        ramp_groups = np.unique(self.state["ramp_inputs"], return_inverse=True)[1]
        kernels = inducing.own_correlation(points)
        shape = block_diag(kernels, np.eye(len(ramp_groups) + 1))
        group = np.r_[np.zeros(len(points), int), 1 + ramp_groups, 0]
        ratios = np.r_[ratio, np.full(group.max(), 100.0)]
        for _ in range(EVIDENCE_ROUNDS):
            prior = ratios[group, None] * shape
            covariance = inducing.inverse(gram + prior)[0]
            weights = covariance @ moments
            # How many of each group's weights the data determine.
            determined = np.bincount(group, 1 - (covariance * prior).sum(1)).clip(min=1e-6)
            misfit = y @ y - 2 * weights @ moments + weights @ gram @ weights
            noise = max(float(misfit) / max(len(y) - float(determined.sum()), 1), 1e-10)
            sizes = np.bincount(group, weights * (shape @ weights)).clip(min=1e-12)
            doubted = determined + SCEPTICISM * (np.arange(len(ratios)) > 0)
            ratios = (noise * doubted / sizes).clip(1e-9 * len(y), 1e6)
        return ratios[group, None] * shape, noise


def _ramps(x: Floats) -> State:
    """For each ramp its input, and where and over what width it rises from 0 to 1."""
    graded = max(sum(len(np.unique(column)) > 2 for column in x[:TUNING_ROWS].T), 1)
    shares = np.linspace(0, 1, np.clip(RAMPS // graded, 2, MAX_RAMPS_PER_INPUT) + 1)
    # Quantiles of the distinct values, or a component that is mostly absent would get no ramps.
    knots = [np.unique(np.quantile(np.unique(column), shares, method="nearest")) for column in x.T]
    return {
        "ramp_inputs": np.arange(x.shape[1], dtype=float).repeat([len(k) - 1 for k in knots]),
        "starts": np.concatenate([k[:-1] for k in knots]),
        "widths": np.concatenate([np.diff(k) for k in knots]),
    }
