"""The prior of the Gaussian process's hyperparameters, which is normal in their logarithms.

With few results the likelihood alone would dismiss a variable by chance, so the length scales get a
tight prior. It grows with the root of the number of variables, as distances do (Hvarfner, Hellsten
and Nardi, Vanilla Bayesian Optimization Performs Great in High Dimensions, ICML 2024).

The numbers are for standardised outputs. `models.kernel` gives the order of the hyperparameters.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import Floats
from evohedra_worker.models.base import TrainingSet


class LogNormal(NamedTuple):
    """The prior of one hyperparameter. All but the median are of its logarithm."""

    median: float
    std: float
    least: float
    greatest: float


AMOUNT_LENGTH = LogNormal(0.3, 0.5, -4, 5)
"""The median is multiplied by the root of the number of variables."""
LABEL_LENGTH = LogNormal(1.3, 0.5, -4, 5)
"""Long, so that results with other labels still say much. It grows with the categories' number."""
MIN_CATEGORIES = 5
"""Fewer categories get the length scale of this many."""
DESCRIPTOR_LENGTH = LogNormal(3.2, 0.5, -4, 5)
"""About as long as a label's, so that neither can overrule the other before the results do."""
COMMON_LENGTH_STD = 0.2
"""The length scales also share a factor: a response that is rough tends to be so throughout."""

# The variances of the two terms of a set of descriptors. They are wide, since some sets explain
# nearly all and others nothing.
DESCRIPTOR_TREND = LogNormal(0.08, 1.5, -12, 4)
DESCRIPTOR_EFFECT = LogNormal(0.03, 1.5, -12, 4)

# The kernel's four variances. The smooth trend is expected to explain most.
SMOOTH = LogNormal(1.0, 0.8, -6, 6)
FINE = LogNormal(0.03, 1.4, -12, 3)
BROAD_PAIRS = LogNormal(0.06, 1.8, -12, 3)
NARROW_PAIRS = LogNormal(0.04, 1.8, -12, 3)
FEW_VARIABLES = 5
PAIRS_FADING_POWER = 4
"""Past a few variables, pairs grow too many to learn, and the fine term takes their part."""

NOISE = LogNormal(0.015, 2.8, -12, 2)
"""The noise's variance. Wide, to hold both a simulator and a laboratory."""
BEND_BELOW = LogNormal(0.37, 1.5, -8, 5)
BEND_ABOVE = LogNormal(0.14, 1.5, -8, 5)
"""The poor tail, which a warp puts below, is expected to be the longer one."""


@dataclass(frozen=True)
class Prior:
    """Of theta, the logarithms of the h hyperparameters."""

    mean: Floats
    std: Floats
    lengths: slice
    """The part of theta that is the length scales."""
    common_length_std: float
    bounds: Floats
    """(h, 2). The least and the greatest that each may be."""

    def start(self) -> Floats:
        """The likeliest theta within the bounds."""
        return np.asarray(self.mean.clip(*self.bounds.T))

    def negative_log_density(self, theta: Floats) -> tuple[float, Floats]:
        """Up to a constant, with its gradient."""
        offset = theta - self.mean
        gradient = offset / self.std**2
        # The common factor adds a rank of one to the covariance: the Sherman-Morrison formula.
        common = self.common_length_std**2
        share = common / (self.std[0] ** 2 + self.lengths.stop * common)
        gradient[self.lengths] -= share * gradient[self.lengths].sum()
        return float(offset @ gradient / 2), gradient


def default_prior(table: TrainingSet) -> Prior:
    """A new one each time, so that the caller may change its arrays."""
    first_inputs = np.unique(table.source, return_index=True)[1]
    is_set = table.descriptors[first_inputs]
    is_category = table.labels[first_inputs][~is_set]
    variables = len(is_category)
    amount = _with_median(AMOUNT_LENGTH, AMOUNT_LENGTH.median * np.sqrt(variables))
    categories = max(is_category.sum(), MIN_CATEGORIES)
    label = _with_median(LABEL_LENGTH, LABEL_LENGTH.median * np.sqrt(categories))

    pairs_kept = min(FEW_VARIABLES / variables, 1) ** PAIRS_FADING_POWER
    pairs_lost = (1 - pairs_kept) * (BROAD_PAIRS.median + NARROW_PAIRS.median)
    priors = [
        *(label if category else amount for category in is_category),
        *[DESCRIPTOR_LENGTH] * is_set.sum(),
        *[DESCRIPTOR_TREND, DESCRIPTOR_EFFECT] * is_set.sum(),
        SMOOTH,
        _with_median(FINE, FINE.median + pairs_lost),
        _with_median(BROAD_PAIRS, pairs_kept * BROAD_PAIRS.median),
        _with_median(NARROW_PAIRS, pairs_kept * NARROW_PAIRS.median),
        NOISE,
        BEND_BELOW,
        BEND_ABOVE,
    ]
    return Prior(
        mean=np.log([one.median for one in priors]),
        std=np.array([one.std for one in priors]),
        lengths=slice(len(first_inputs)),
        common_length_std=COMMON_LENGTH_STD,
        bounds=np.array([(one.least, one.greatest) for one in priors], float),
    )


def _with_median(prior: LogNormal, median: float) -> LogNormal:
    return prior._replace(median=median)
