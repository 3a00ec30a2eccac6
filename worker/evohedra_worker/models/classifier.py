"""A Gaussian process classifier for where evaluations work, by expectation propagation (EP).

A point lies in the working region where PRIOR_MEAN + f(x) + blur is positive, and f is a Gaussian
process. Outside that region every evaluation fails. Inside it, one may still crash at random:

    p(success | f)    = (1 - rate) inside(f)
    p(crash | f)      = rate inside(f) + 1 - inside(f)
    p(unmakeable | f) = 1 - inside(f)

`inside` is almost a step, so that the edge is as sharp as the evaluations on both sides allow.
EP puts a Gaussian "site" in the place of each of these terms. The method is that of section 3.6 of
Rasmussen and Williams, Gaussian Processes for Machine Learning, with all sites updated at once.

Shapes: n evaluations, m points to predict, d inputs. The inputs are centred, and scaled so that a
random point's squared norm is about 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import betaln, log_ndtr, ndtr, xlog1py, xlogy

from evohedra_worker.arrays import Bools, Floats, squared_distances
from evohedra_worker.models.kernel import MAX_RADIUS

PRIOR_MEAN = 0.7
LEVEL_VARIANCE = 0.5
"""With these two, about 70 % of a space is expected to work, and any share is possible."""
BLUR_VARIANCE = 1e-4
"""Blurs the edge by about 0.3 % of a range, so that contradictory evaluations can be fitted."""
RATE_PRIOR = (1.0, 5.0)
"""The beta prior of the rate of random crashes: as if one had been seen in six evaluations."""
DAMPING = 0.6
"""The share of its update that a site takes. Sites that all move at once would overshoot."""
MAX_SWEEPS = 25
"""Bounds the work where contradictory evaluations keep EP from settling."""
TOLERANCE = 0.03
"""EP stops when no mean moves by more than this many of its standard deviations."""


@dataclass(frozen=True)
class Sites:
    """What EP found. `precisions` and `coefficients` are (n,)."""

    precisions: Floats
    coefficients: Floats
    """The posterior mean of f at a point is its covariance with the evaluations times these."""
    log_evidence: float


def covariance(a: Floats, b: Floats, length: float | None) -> Floats:
    """The prior covariance of f between the rows of a and of b.

    With no length it is linear, and the edge is a plane. Otherwise it is Matern 5/2.
    """
    if length is None:
        return LEVEL_VARIANCE + a @ b.T
    radius = np.sqrt(5 * squared_distances(a, b) / length**2).clip(max=MAX_RADIUS)
    return np.asarray(LEVEL_VARIANCE + (1 + radius + radius**2 / 3) * np.exp(-radius))


def fit(prior: Floats, succeeded: Bools, maybe_random: Bools) -> Sites:
    """Runs EP for the prior covariance (n, n), and learns the rate of random crashes with it.

    Only the failures that `maybe_random` marks can be random. With none marked, the rate is 0.
    """
    sign = np.where(succeeded, 1.0, -1.0)
    precisions = np.zeros(len(sign))
    shifts = np.zeros(len(sign))
    mean = np.zeros(len(sign))
    variance = np.diag(prior)
    random_crashes = maybe_random.sum() / 2
    for _ in range(MAX_SWEEPS):
        rate = _rate(random_crashes, succeeded.sum())
        rates = np.where(maybe_random, rate, 0.0)
        cavity_mean, cavity_variance = _cavity(mean, variance, precisions, shifts)
        _, wanted_mean, wanted_variance, share_random = _tilted(
            cavity_mean, cavity_variance, sign, rates
        )
        random_crashes = share_random.sum()
        # A crash that may be random can widen the posterior, which no Gaussian site can do.
        wanted_precisions = (1 / wanted_variance - 1 / cavity_variance).clip(min=0)
        wanted_shifts = (
            wanted_mean * (wanted_precisions + 1 / cavity_variance) - cavity_mean / cavity_variance
        )
        precisions = precisions + DAMPING * (wanted_precisions - precisions)
        shifts = shifts + DAMPING * (wanted_shifts - shifts)

        factor = _factor(prior, precisions)
        explained = _explained(factor, precisions, prior)
        previous_mean = mean
        mean = prior @ shifts - explained.T @ (explained @ shifts)
        variance = np.diag(prior) - (explained**2).sum(0)
        if (abs(mean - previous_mean) < TOLERANCE * np.sqrt(variance)).all():
            break

    cavity_mean, cavity_variance = _cavity(mean, variance, precisions, shifts)
    log_likelihoods = _tilted(cavity_mean, cavity_variance, sign, rates)[0]
    site_terms = (
        np.log(cavity_variance / variance) + cavity_mean**2 / cavity_variance - mean**2 / variance
    )
    log_evidence = (
        log_likelihoods.sum()
        + (site_terms.sum() + shifts @ mean) / 2
        - np.log(np.diag(factor)).sum()
    )
    if maybe_random.any():
        # The likelihoods hold the random crashes at one rate. Put the average over rates there.
        log_evidence += log_evidence_of_chance(random_crashes, succeeded.sum())
        log_evidence -= xlogy(random_crashes, rate)
    return Sites(precisions, shifts - precisions * mean, float(log_evidence))


def log_evidence_of_chance(crashes: float, successes: float) -> float:
    """The log probability of these outcomes if crashes come at one unknown rate everywhere."""
    prior_crashes, prior_successes = RATE_PRIOR
    return float(betaln(prior_crashes + crashes, prior_successes + successes) - betaln(*RATE_PRIOR))


class Classifier:
    """The posterior of f, rebuilt from the evaluations' inputs (n, d) and their sites."""

    def __init__(
        self, x: Floats, length: float | None, precisions: Floats, coefficients: Floats
    ) -> None:
        self._x = x
        self._length = length
        self._precisions = precisions
        self._coefficients = coefficients
        self._factor = _factor(covariance(x, x, length), precisions)

    def chance(self, x: Floats) -> Floats:
        """The probability (m,) that each row of x (m, d) lies in the working region."""
        cross = covariance(self._x, x, self._length)
        own = (x**2).sum(1) if self._length is None else 1
        explained = (_explained(self._factor, self._precisions, cross) ** 2).sum(0)
        variance = (LEVEL_VARIANCE + own - explained).clip(min=0) + BLUR_VARIANCE
        return np.asarray(ndtr((PRIOR_MEAN + self._coefficients @ cross) / np.sqrt(variance)))


def _rate(crashes: float, successes: float) -> float:
    return float((RATE_PRIOR[0] + crashes) / (sum(RATE_PRIOR) + crashes + successes))


def _factor(prior: Floats, precisions: Floats) -> Floats:
    """The Cholesky factor of I + S K S, where S has the roots of the sites' precisions."""
    roots = np.sqrt(precisions)
    scaled = np.eye(len(roots)) + roots[:, None] * prior * roots
    return cholesky(scaled, lower=True, check_finite=False)


def _explained(factor: Floats, precisions: Floats, cross: Floats) -> Floats:
    """(n, m). A column's sum of squares is the variance that the evaluations take away."""
    scaled = np.sqrt(precisions)[:, None] * cross
    return solve_triangular(factor, scaled, lower=True, check_finite=False)


def _cavity(
    mean: Floats, variance: Floats, precisions: Floats, shifts: Floats
) -> tuple[Floats, Floats]:
    """The mean and variance of f at each evaluation, given all the others."""
    cavity_variance = 1 / (1 / variance - precisions).clip(min=1e-9)
    return (mean / variance - shifts) * cavity_variance, cavity_variance


def _tilted(
    mean: Floats, variance: Floats, sign: Floats, rate: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Multiplies each cavity by its true likelihood, rate + (1 - rate) inside(sign f).

    Returns the log of the product's mass, its mean, its variance, and the share of it that is a
    random crash. A success's factor 1 - rate does not depend on f, and is left out.
    """
    std = np.sqrt(variance + BLUR_VARIANCE)
    z = sign * (PRIOR_MEAN + mean) / std
    log_rate = xlogy(1, rate)
    log_mass = np.logaddexp(log_rate, xlog1py(1, -rate) + log_ndtr(z))
    slope = (1 - rate) * np.exp(-(z**2) / 2 - log_mass) / np.sqrt(2 * np.pi)
    shrinkage = (variance / std**2 * slope * (z + slope)).clip(max=1 - 1e-6)
    return (
        log_mass,
        mean + sign * variance * slope / std,
        variance * (1 - shrinkage),
        np.exp(log_rate + log_ndtr(-z) - log_mass),
    )
