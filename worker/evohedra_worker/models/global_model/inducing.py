"""Gaussian-process regression through inducing points, as a subset of regressors.

The function is a weighted sum of Gaussian kernels at m inducing points, so that n rows cost
n m^2 and not n^3 (Quinonero-Candela and Rasmussen, JMLR 6, 2005). Few Gaussian kernels stand for
many better than Matern kernels do. With C the correlations, and `ratio` the noise's variance over
the signal's:

    A = ratio Cmm + Cmn Cnm,    weights = A^-1 Cmn y,    S = |y - Cnm weights|^2 + the prior's part

With the noise's variance at its best, S / n, minus twice the log likelihood is
n log S + log |A| - log |Cmm| - m log ratio.
"""

import numpy as np
import scipy
from scipy.linalg import cholesky, lapack

from evohedra_worker.arrays import Floats, distance_factor, with_norms
from evohedra_worker.models.global_model.learner import Rows

JITTER = 1e-6
ROUND_OFF = 1e-14
"""Long kernels are nearly alike, and their sum's least eigenvalues drown in this share of it."""
LENGTH = 0.3
"""The prior's median of a length scale, per root of the number of inputs."""
LENGTH_SPREAD = 3
"""The prior's deviation of its logarithm. It is wide, because there are hundreds of rows."""
LOG_LENGTHS = (-4, 7)
LOG_RATIOS = (-11, 5)
TUNING_STEPS = 40


class Kernels:
    """Those at some points (m, d). All points are already divided by their length scales."""

    def __init__(self, points: Floats) -> None:
        self._factor = distance_factor(points) / -2

    def at(self, x: Floats) -> Floats:
        """(n, m), for x (n, d)."""
        exponents = with_norms(x) @ self._factor
        # Capped, because numbers near underflow slow every later product down a hundredfold.
        return np.exp(exponents.clip(-60, 0, out=exponents), out=exponents)


def correlation(a: Floats, b: Floats) -> Floats:
    """(a, b), for points that are already divided by their length scales."""
    return Kernels(b).at(a)


def own_correlation(points: Floats) -> Floats:
    """Positive definite, however close the points are."""
    matrix = correlation(points, points)
    matrix[np.diag_indices_from(matrix)] += JITTER
    return matrix


def gram(basis: Floats) -> Floats:
    """The products (m, m) of a basis (n, m) with itself, positive definite despite round-off."""
    products = basis.T @ basis
    products[np.diag_indices_from(products)] += ROUND_OFF * np.trace(products)
    return products


def inverse(matrix: Floats) -> tuple[Floats, float]:
    """The inverse of a positive definite matrix, and the logarithm of its determinant."""
    factor = cholesky(matrix, lower=True, check_finite=False)
    lower = lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, 2 * float(np.log(np.diag(factor)).sum())


def tune(rows: Rows, inducing: Floats) -> tuple[Floats, float]:
    """The most probable length scale of each input, and ratio of noise to signal."""
    x, y, precision = rows
    centred = Rows(x, y - np.average(y, weights=precision), precision)
    centre = np.log(LENGTH * np.sqrt(x.shape[1]))

    def posterior_cost(theta: Floats) -> tuple[float, Floats]:
        value, gradient = cost(theta, centred, inducing)
        off = np.r_[theta[:-1] - centre, 0] / LENGTH_SPREAD
        # L-BFGS-B's first step is the gradient itself, so it has to be small.
        return (value + off @ off / 2) / len(y), (gradient + off / LENGTH_SPREAD) / len(y)

    best = scipy.optimize.minimize(
        posterior_cost,
        np.r_[np.full(x.shape[1], centre), np.log(0.05)],
        method="L-BFGS-B",
        jac=True,
        bounds=[LOG_LENGTHS] * x.shape[1] + [LOG_RATIOS],
        options={"maxfun": TUNING_STEPS, "ftol": 2e-5},
    )
    return np.exp(best.x[:-1]), float(np.exp(best.x[-1]))


def cost(theta: Floats, weighted: Rows, inducing: Floats) -> tuple[float, Floats]:
    """Minus the log likelihood, with its gradient by the log length scales and the log ratio."""
    x = weighted.x / np.exp(theta[:-1])
    inducing = inducing / np.exp(theta[:-1])
    ratio = np.exp(theta[-1])
    rows, count = len(x), len(inducing)
    roots = np.sqrt(weighted.precision)
    y = weighted.y * roots
    cross = correlation(x, inducing) * roots[:, None]
    own = own_correlation(inducing)

    own_inverse, own_determinant = inverse(own)
    posterior, determinant = inverse(ratio * own + gram(cross))
    weights = posterior @ (y @ cross)
    errors = y - cross @ weights
    penalty = ratio * weights @ own @ weights
    precision = rows / (errors @ errors + penalty + 1e-12)
    value = (determinant - own_determinant - count * theta[-1] - rows * np.log(precision)) / 2

    by_cross = cross @ posterior - np.outer(precision * errors, weights)
    by_own = (ratio * (posterior + precision * np.outer(weights, weights)) - own_inverse) / 2
    by_length = _by_length(by_cross * cross, x, inducing)
    by_length += _by_length(by_own * own, inducing, inducing)
    by_ratio = (ratio * np.vdot(posterior, own) - count + precision * penalty) / 2
    return float(value), np.r_[by_length, by_ratio]


def _by_length(slopes: Floats, a: Floats, b: Floats) -> Floats:
    """For each input, the sum over all pairs of their slope times their squared difference."""
    return np.asarray(slopes.sum(1) @ a**2 + slopes.sum(0) @ b**2 - 2 * (a * (slopes @ b)).sum(0))
