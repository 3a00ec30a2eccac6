"""Results that are only bounds, as a Gaussian model takes them.

A bound is replaced by a *site*: the value and the extra noise that have the same effect on the
posterior, which expectation propagation finds (Rasmussen and Williams, section 3.6). So "below
0.1" pulls a prediction of 5 down, and leaves one of 0.01 where it is.

Shapes: n rows. Everything is on the model's own scale.
"""

import numpy as np
from scipy.special import log_ndtr

from evohedra_worker.arrays import Floats

SWEEPS = 8
DAMPING = 0.5
"""All bounds are updated at once, each by this share, or many alike would overshoot together."""
MAX_NOISE = 50
"""Against the spread of the results. A bound that says nothing new gets this variance."""
MIN_VARIANCE = 1e-9


def sites(mean: Floats, variance: Floats, bounds: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """The values and variances (n,) that cut these predictions of the results off at the bounds."""
    z = (sides * (mean - bounds) / np.sqrt(variance)).clip(-30, 30)
    ratio = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
    shift = sides * ratio * np.sqrt(variance)
    shrinkage = (ratio * (ratio + z)).clip(variance / (variance + MAX_NOISE), 1 - 1e-6)
    return mean + shift / shrinkage, variance * (1 - shrinkage) / shrinkage


def joint_sites(covariance: Floats, given: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """For results (n,) with a prior mean of 0. Those that are no bounds stay as they are."""
    rows = np.flatnonzero(sides)
    values = given.copy()
    noise = 1.0 * (sides != 0)
    for _ in range(SWEEPS):
        precision = np.linalg.inv(covariance + np.diag(noise))
        # What all the other rows predict for each bound.
        mean = values[rows] - (precision @ values)[rows] / precision[rows, rows]
        variance = (1 / precision[rows, rows] - noise[rows]).clip(MIN_VARIANCE)
        new_values, new_noise = sites(mean, variance, given[rows], sides[rows])

        old_weight = (1 - DAMPING) / noise[rows]
        new_weight = DAMPING / new_noise
        noise[rows] = 1 / (old_weight + new_weight)
        values[rows] = (old_weight * values[rows] + new_weight * new_values) * noise[rows]
    return values, noise
