"""The marginal likelihood of the Gaussian process's hyperparameters, and its gradient.

These are equations 5.8 and 5.9 of Rasmussen and Williams, Gaussian Processes for Machine Learning,
with the Jacobian of the bend.

Shapes: n rows, d inputs, h hyperparameters.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from evohedra_worker.arrays import Floats, squared_distances
from evohedra_worker.models import kernel
from evohedra_worker.models.warp import bend, stretch


class Likelihood:
    def __init__(self, x: Floats, y: Floats, extra_noise: Floats, inputs: kernel.Inputs) -> None:
        """y (n,) is not bent yet. `extra_noise` (n,) is a variance beside the common one."""
        self._x = x
        self._y = y
        self._extra_noise = extra_noise
        self._inputs = inputs
        self._fixed = kernel.fixed_terms(x, x, inputs)

    def loss(self, theta: Floats) -> float:
        """Minus the log likelihood, up to a constant."""
        factor, _ = self._factor(theta)
        whitened = solve_triangular(factor, self._centred(theta), lower=True, check_finite=False)
        return float(whitened @ whitened / 2 + self._log_volume(factor, theta))

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        x, y, inputs = self._x, self._y, self._inputs
        factor, (smooth, fine) = self._factor(theta)
        lower_precision = lapack.dpotri(factor, lower=True)[0]
        precision = lower_precision.T + lower_precision
        precision[np.diag_indices_from(precision)] /= 2
        centred = self._centred(theta)
        alpha = precision @ centred

        # d log p = tr(W dK) / 2, and the dK of a variance's logarithm is its whole term.
        w = np.outer(alpha, alpha) - precision
        traces = np.zeros(len(theta))
        traces[inputs.smooth] = np.vdot(w, smooth.correlation)
        traces[inputs.fine] = np.vdot(w, fine.correlation)
        traces[inputs.level] = w.sum()
        traces[inputs.of_fixed_terms] = np.tensordot(self._fixed, w)
        traces[kernel.NOISE] = np.trace(w)
        gradient = np.exp(theta) * traces / 2

        if inputs.teachers:
            means, stds = x[:, inputs.means], x[:, inputs.stds]
            betas, beta_covariance = inputs.betas(theta)
            of_means = (means @ beta_covariance * (w @ means)).sum(0)
            of_stds = (stds * (w * (smooth.correlation + fine.correlation) @ stds)).sum(0) / 2
            of_stds *= inputs.teacher_variances(theta)
            of_prior_mean = inputs.is_source * betas * (alpha @ means)
            by_teacher = (of_means + of_stds + of_prior_mean) / 2
            gradient[inputs.of_teachers] = np.bincount(inputs.teacher_variance, by_teacher)

        # The dK of a length scale is a slope times squared differences.
        of_smooth, of_fine = kernel.matern_variances(x, x, inputs, theta)
        slopes = w * (of_smooth * smooth.first_order + of_fine * kernel.FINE**2 * fine.first_order)
        z = self._scaled(theta)
        by_feature = (slopes.sum(1) @ (z * z) - (z * (slopes @ z)).sum(0)) / 3
        gradient[inputs.lengths] = np.bincount(inputs.variable, by_feature)

        bends = np.exp(theta[kernel.BENDS])
        stretches = stretch(y, *bends)
        by_bend = stretches**-2 - 1 - alpha * (y / stretches - bend(y, *bends))
        gradient[kernel.BENDS] = by_bend[y < 0].sum(), by_bend[y >= 0].sum()
        return float(centred @ alpha / 2 + self._log_volume(factor, theta)), -gradient

    def _factor(self, theta: Floats) -> tuple[Floats, tuple[kernel.Matern, kernel.Matern]]:
        """The lower Cholesky factor of the results' covariance, and its Matern terms."""
        z = self._scaled(theta)
        materns = kernel.matern_terms(squared_distances(z, z))
        gram = np.tensordot(np.exp(theta[self._inputs.of_fixed_terms]), self._fixed, 1)
        kernel.add_other_terms(gram, self._x, self._x, self._inputs, theta, materns)
        gram.flat[:: len(gram) + 1] += np.exp(theta[kernel.NOISE]) + self._extra_noise
        # Transposed, the matrix is in LAPACK's order and need not be copied.
        return cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False), materns

    def _scaled(self, theta: Floats) -> Floats:
        return self._x[:, self._inputs.features] * np.sqrt(self._inputs.weights(theta))

    def _centred(self, theta: Floats) -> Floats:
        bent = bend(self._y, *np.exp(theta[kernel.BENDS]))
        return bent - kernel.mean(self._x, self._inputs, theta)

    def _log_volume(self, factor: Floats, theta: Floats) -> float:
        stretches = stretch(self._y, *np.exp(theta[kernel.BENDS]))
        return float(np.log(np.diag(factor)).sum() + np.log(stretches).sum())


class JointLikelihood:
    """That of several independent sets of results, which share their hyperparameters."""

    def __init__(self, parts: Sequence[Likelihood]) -> None:
        self._parts = parts

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        losses, gradients = zip(*(one.loss_and_gradient(theta) for one in self._parts), strict=True)
        return sum(losses), np.sum(gradients, 0)
