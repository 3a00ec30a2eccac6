"""The Gaussian process's kernel, and the posterior density of its hyperparameters.

k(a, b) = v0 M(r) + v1 M(FINE r) + v2 P(broad) + v3 P(narrow)

M is Matern 5/2 and r the distance in length scales: a smooth trend, and finer detail on it.
P(width) is the square of the mean, over the variables, of how near a and b are in that variable
alone. Multiplied out, it is a sum of effects of one or two variables, so a result says something
of every point that agrees with it in two variables, however far off it is in the others.

Hyperparameters are logarithms: a length scale for each variable, then the four v, the noise's
variance, and the two tails' bends.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack

from evohedra_worker.arrays import Floats, Ints, squared_distances
from evohedra_worker.models.warp import bend

FINE = 4.0
WIDTHS = (0.2, 0.04)
"""The shares of a variable's range at which nearness has fallen to a half."""
LENGTHS, VARIANCES, NOISE, BENDS = slice(-7), slice(-7, -3), -3, slice(-2, None)
_BLOCK = 2**16


def kernel(a: Floats, b: Floats, source: Ints, theta: Floats) -> Floats:
    lengths, variances = np.exp(theta[LENGTHS])[source], np.exp(theta[VARIANCES])
    radius = np.sqrt(5 * squared_distances(a / lengths, b / lengths))
    terms = _matern(radius)[0], _matern(FINE * radius)[0], *pair_terms(a, b, source)
    return _weighted(variances, terms)


def pair_terms(a: Floats, b: Floats, source: Ints) -> Floats:
    """P for each width, as (width, a, b)."""
    # A category's inputs become one number, with its labels too far apart to be near at all.
    codes = np.where(np.bincount(source)[source] > 1, 1e6 * np.arange(1, len(source) + 1), 1)
    merge = np.eye(source.max() + 1)[source] * codes[:, None]
    left, right = (a @ merge).T, np.ascontiguousarray((b @ merge).T)
    near = np.zeros((len(WIDTHS), len(a), len(b)))
    stride = max(_BLOCK // len(b), 1)  # Rows that stay in the processor's cache.
    for first in range(0, len(a), stride):
        rows = slice(first, first + stride)
        for ours, theirs in zip(left[:, rows], right, strict=True):
            # Absent components and steps repeat their values, which are worked out only once.
            values, which = np.unique(ours, return_inverse=True)
            squares = (values[:, None] - theirs) ** 2
            for total, width in zip(near[:, rows], WIDTHS, strict=True):
                total += (width**2 / (width**2 + squares))[which]
    return (near / len(left)) ** 2


@dataclass(frozen=True)
class Prior:
    """Normal. The length scales also share one common factor, whose deviation is `together`."""

    centre: Floats
    spread: Floats
    together: float

    def cost(self, theta: Floats) -> tuple[float, Floats]:
        off = theta - self.centre
        gradient = off / self.spread**2
        share = self.together**2 / (self.spread[0] ** 2 + len(theta[LENGTHS]) * self.together**2)
        gradient[LENGTHS] -= share * gradient[LENGTHS].sum()
        return float(off @ gradient / 2), gradient


def cost(
    theta: Floats, x: Floats, y: Floats, source: Ints, pairs: Floats, extra_noise: Floats
) -> tuple[float, Floats]:
    """Minus the log marginal likelihood of y, with its gradient. `pairs` are x's pair terms."""
    variances, noise = np.exp(theta[VARIANCES]), np.exp(theta[NOISE])
    below, above = np.exp(theta[BENDS])
    z = x / np.exp(theta[LENGTHS])[source]
    radius = np.sqrt(5 * squared_distances(z, z))
    (smooth, smooth_slope), (fine, fine_slope) = _matern(radius), _matern(FINE * radius)
    terms = smooth, fine, *pairs
    covariance = _weighted(variances, terms) + np.diag(noise + extra_noise)
    factor = cholesky(covariance, lower=True, check_finite=False)
    precision = lapack.dpotri(factor, lower=True)[0]
    precision = precision + np.tril(precision, -1).T

    bent = bend(y, below, above)
    centred = bent - precision.sum(0) @ bent / precision.sum()
    alpha = precision @ centred
    stretch = 1 + (np.where(y < 0, below, above) * y) ** 2  # The bend's slope is stretch ** -0.5.
    value = centred @ alpha / 2 + np.log(np.diag(factor)).sum() + np.log(stretch).sum() / 2

    # d log p = tr(W dK) / 2, and each length scale's dK is a slope times squared differences.
    w = np.outer(alpha, alpha) - precision
    m = w * (variances[0] * smooth_slope + variances[1] * FINE**2 * fine_slope)
    by_length = np.bincount(source, m.sum(1) @ (z * z) - (z * (m @ z)).sum(0))
    by_variance = np.r_[variances * [np.vdot(w, term) for term in terms], noise * np.trace(w)] / 2
    by_bend = 1 / stretch - 1 - alpha * (y / np.sqrt(stretch) - bent)
    return float(value), -np.r_[by_length, by_variance, by_bend[y < 0].sum(), by_bend[y >= 0].sum()]


def _weighted(variances: Floats, terms: tuple[Floats, ...]) -> Floats:
    return np.asarray(sum(v * term for v, term in zip(variances, terms, strict=True)))


def _matern(radius: Floats) -> tuple[Floats, Floats]:
    """The correlation, and minus twice its derivative by the squared distance."""
    # Capped, because numbers near underflow slow every later product down a hundredfold.
    decay = np.exp(-np.minimum(radius, 60))
    near = (1 + radius) * decay
    return near + radius * radius / 3 * decay, 5 / 3 * near
