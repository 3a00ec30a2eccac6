"""Results with a known error, and results that are only bounds, as a Gaussian process takes them.

A known error is extra noise. A bound is replaced by the value and the noise that have the same
effect on the posterior, which expectation propagation finds (Rasmussen and Williams, section 3.6).
So "below 0.1" pulls a prediction of 5 down, and leaves one of 0.01 where it is.

Shapes: n rows.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from evohedra_schemas import messages
from evohedra_worker.arrays import Bools, Floats, Ints, unpack
from evohedra_worker.models import kernel
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.warp import bend, unbend

SWEEPS = 8
DAMPING = 0.5
"""All bounds are updated at once, each by this share, or many alike would overshoot together."""
MAX_NOISE = 50
"""Against the spread of the results. A bound that says nothing new gets this variance."""
MIN_VARIANCE = 1e-9


class Readings:
    def __init__(self, table: TrainingSet, rows: Bools) -> None:
        self._y = table.y[rows]
        none = np.zeros(len(self._y))
        self._stds = none if table.stds is None else table.stds[rows]
        self.sides = none if table.sides is None else table.sides[rows]
        self.are_plain = not (self._stds.any() or self.sides.any())

    def as_data(self, data: kernel.Data, theta: Floats, outlier_noise: Floats) -> kernel.Data:
        """The data with the values and the extra noise that suit these hyperparameters."""
        if self.are_plain:
            return replace(data, extra_noise=outlier_noise)
        bends = np.exp(theta[kernel.BENDS])
        low, given, high = (bend(self._y + k * self._stds, *bends) for k in (-1, 0, 1))
        noise = outlier_noise + ((high - low) / 2) ** 2
        if not self.sides.any():
            return replace(data, extra_noise=noise)
        covariance = kernel.covariance(data.x, data.x, data.inputs, theta)
        covariance += np.diag(np.exp(theta[kernel.NOISE]) + noise)
        values, site_noise = _sites(covariance, given, self.sides)
        return replace(data, y=unbend(values, *bends), extra_noise=noise + site_noise)


def with_readings(table: TrainingSet, sent: messages.Readings, rows: Ints) -> TrainingSet:
    """The table of these rows of a message, with their known errors and their bounds."""
    stds, sides = (None if one is None else unpack(one)[rows] for one in (sent.stds, sent.sides))
    return replace(table, stds=stds, sides=sides)


def _sites(covariance: Floats, given: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """The value and the extra variance (n,) that stand for each bound; 0 for the other rows."""
    rows = np.flatnonzero(sides)
    values = given.copy()
    noise = 1.0 * (sides != 0)
    for _ in range(SWEEPS):
        precision = np.linalg.inv(covariance + np.diag(noise))
        alpha = precision @ (values - precision.sum(0) @ values / precision.sum())
        # What all the other rows predict for each bound, and that prediction cut off at the bound.
        mean = values[rows] - alpha[rows] / precision[rows, rows]
        variance = (1 / precision[rows, rows] - noise[rows]).clip(MIN_VARIANCE)
        z = (sides[rows] * (mean - given[rows]) / np.sqrt(variance)).clip(-30, 30)
        ratio = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        shift = sides[rows] * ratio * np.sqrt(variance)
        shrinkage = (ratio * (ratio + z)).clip(variance / (variance + MAX_NOISE), 1 - 1e-6)

        new_precision = shrinkage / (variance * (1 - shrinkage))
        old_weight = (1 - DAMPING) / noise[rows]
        new_weight = DAMPING * new_precision
        weighted = old_weight * values[rows] + new_weight * (mean + shift / shrinkage)
        noise[rows] = 1 / (old_weight + new_weight)
        values[rows] = weighted * noise[rows]
    return values, noise
