"""The Gaussian process's kernel, and the posterior density of its hyperparameters.

k(a, b) = signal M(r) + detail M(FINE r), where M is Matern 5/2 and r the distance in length
scales. The second term lets ripples and narrow peaks ride on a smooth trend. Hyperparameters are
logarithms: a length scale for each variable, then signal, detail, noise, and the two tails' bends.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack

from evohedra_worker.arrays import Floats, Ints, squared_distances
from evohedra_worker.models.warp import bend

FINE = 4.0


def kernel(squares: Floats, signal: float, detail: float) -> Floats:
    radius = np.sqrt(5 * squares)
    smooth, fine = _matern(radius), _matern(FINE * radius)
    return signal * smooth[0] + detail * fine[0]


@dataclass(frozen=True)
class Prior:
    """Normal. The length scales also share one common factor, whose deviation is `together`."""

    centre: Floats
    spread: Floats
    together: float

    def cost(self, theta: Floats) -> tuple[float, Floats]:
        off = theta - self.centre
        gradient = off / self.spread**2
        share = self.together**2 / (self.spread[0] ** 2 + (len(theta) - 5) * self.together**2)
        gradient[:-5] -= share * gradient[:-5].sum()
        return float(off @ gradient / 2), gradient


def cost(
    theta: Floats, x: Floats, y: Floats, source: Ints, extra_noise: Floats
) -> tuple[float, Floats]:
    """Minus the log marginal likelihood of y, with its gradient."""
    signal, detail, noise, below, above = np.exp(theta[-5:])
    z = x / np.exp(theta[:-5])[source]
    radius = np.sqrt(5 * squared_distances(z, z))
    (smooth, smooth_slope), (fine, fine_slope) = _matern(radius), _matern(FINE * radius)
    covariance = signal * smooth + detail * fine + np.diag(noise + extra_noise)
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
    m = w * (signal * smooth_slope + detail * FINE**2 * fine_slope)
    by_length = np.bincount(source, m.sum(1) @ (z * z) - (z * (m @ z)).sum(0))
    by_variance = (
        np.array([signal * np.vdot(w, smooth), detail * np.vdot(w, fine), noise * np.trace(w)]) / 2
    )
    by_bend = 1 / stretch - 1 - alpha * (y / np.sqrt(stretch) - bent)
    return float(value), -np.r_[by_length, by_variance, by_bend[y < 0].sum(), by_bend[y >= 0].sum()]


def _matern(radius: Floats) -> tuple[Floats, Floats]:
    """The correlation, and minus twice its derivative by the squared distance."""
    # Capped, because numbers near underflow slow every later product down a hundredfold.
    decay = np.exp(-np.minimum(radius, 60))
    near = (1 + radius) * decay
    return near + radius * radius / 3 * decay, 5 / 3 * near
