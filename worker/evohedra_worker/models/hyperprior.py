"""The prior of the Gaussian process's hyperparameters, which is normal in their logarithms.

With few results the likelihood alone would dismiss a variable by chance, so the length scales get a
tight prior. It grows with the root of the number of variables, as distances do (Hvarfner, Hellsten
and Nardi, Vanilla Bayesian Optimization Performs Great in High Dimensions, ICML 2024).

The numbers are for standardised outputs. `kernel.Inputs` gives the order of the hyperparameters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import Floats
from evohedra_worker.models import kernel
from evohedra_worker.models.base import TeacherKind, TrainingSet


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
DESCRIPTOR_TREND = LogNormal(0.03, 1.5, -12, 4)
DESCRIPTOR_EFFECT = LogNormal(0.03, 1.5, -12, 4)

# The kernel's own variances. The smooth trend is expected to explain most.
LEVEL = LogNormal(2.0, 1.0, -12, 6)
SMOOTH = LogNormal(1.0, 0.8, -14, 8)
FINE = LogNormal(0.03, 1.4, -12, 3)
BROAD_PAIRS = LogNormal(0.06, 1.8, -12, 3)
NARROW_PAIRS = LogNormal(0.04, 1.8, -12, 3)
FEW_VARIABLES = 5
PAIRS_FADING_POWER = 4
"""Past a few variables, pairs grow too many to learn, and the fine term takes their part."""

BY_CONTEXT = (0.5, 0.08, 0.04, 0.1, 0.2)
"""A context's level, the shared effects of single conditions and of pairs, and its own of each."""
CONTEXT_STDS = (1.0, 0.15)
SMOOTH_BESIDE_CONTEXTS = (1.0, 0.05)
"""Both where all conditions are amounts, and where all are labels.

Between labels, a hundred results cannot tell shared effects from peculiar ones, so the prior must.
"""
NOISE_AMONG_LABELS = LogNormal(0.12, 0.4, -12, 2)
"""There, what a result has all to itself is as good as noise."""

NOISE = LogNormal(0.015, 2.8, -12, 2)
"""The noise's variance. Wide, to hold both a simulator and a laboratory."""
BEND_BELOW = LogNormal(0.37, 1.5, -8, 5)
BEND_ABOVE = LogNormal(0.14, 1.5, -8, 5)
"""The poor tail, which a warp puts below, is expected to be the longer one."""
COMMON_VARIANCE_STD = 0.5
"""The kernel's own variances share a factor, since a few results say little of their scale."""

TEACHER: dict[TeacherKind, LogNormal] = {
    "campaign": LogNormal(0.4, 1.2, -12, 8),
    "fidelity": LogNormal(0.8, 0.8, -12, 8),
    "global": LogNormal(1.0, 1.0, -12, 4),
}
"""The square of a teacher's weight. Several fidelities share the weight."""
UNEXPLAINED: dict[TeacherKind, float] = {"campaign": 0.5, "fidelity": 0.1, "global": 0.003}
"""The share of the kernel's own variances that is expected to be left beside a kind of teacher."""
UNEXPLAINED_STD = 1.3
"""How uncertain that share is. A useless teacher leaves all."""
ROUGHNESS_BESIDE_CAMPAIGNS = 6
"""Several campaigns explain the smooth trends, so the fine term has this multiple of its part."""
SHARED_LEVEL = 0.3
"""The variance of the level on the scale of a source, whose level it is likely to have."""


@dataclass(frozen=True)
class Prior:
    """Of theta, the logarithms of the h hyperparameters."""

    mean: Floats
    covariance: Floats
    bounds: Floats
    """(h, 2). The least and the greatest that each may be."""

    @cached_property
    def std(self) -> Floats:
        """(h,), of each while the others stay."""
        return np.asarray(np.diag(self._precision) ** -0.5)

    def start(self) -> Floats:
        """The likeliest theta within the bounds."""
        return np.asarray(self.mean.clip(*self.bounds.T))

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        """Minus the log density, up to a constant."""
        gradient = self._precision @ (theta - self.mean)
        return float((theta - self.mean) @ gradient / 2), gradient

    @cached_property
    def _precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariance), float)


def default_prior(table: TrainingSet, inputs: kernel.Inputs) -> Prior:
    """A new one each time, so that the caller may change its arrays."""
    first_inputs = np.unique(inputs.variable, return_index=True)[1]
    is_category = inputs.labels[first_inputs][~inputs.descriptors[first_inputs]]
    variables = len(is_category)
    amount = _times(AMOUNT_LENGTH, np.sqrt(variables))
    label = _times(LABEL_LENGTH, np.sqrt(max(is_category.sum(), MIN_CATEGORIES)))

    pairs_kept = min(FEW_VARIABLES / variables, 1) ** PAIRS_FADING_POWER * inputs.has_pairs
    pairs_lost = (1 - pairs_kept) * (BROAD_PAIRS.median + NARROW_PAIRS.median)
    pairs = [_times(BROAD_PAIRS, pairs_kept), _times(NARROW_PAIRS, pairs_kept)] * inputs.has_pairs
    smooth, fine, noise = SMOOTH, FINE._replace(median=FINE.median + pairs_lost), NOISE
    described = [DESCRIPTOR_TREND, DESCRIPTOR_EFFECT]
    if inputs.has_contexts:
        share = inputs.labels[first_inputs][inputs.conditions[first_inputs]].mean()
        std, kept = (
            np.interp(share, (0, 1), ends) for ends in (CONTEXT_STDS, SMOOTH_BESIDE_CONTEXTS)
        )
        pairs = [LogNormal(median, std, -12, 3) for median in BY_CONTEXT]
        smooth = _times(SMOOTH, kept)
        described = [_times(one, np.sqrt(kept)) for one in described]
        if share == 1:
            fine, noise = _times(FINE, kept), NOISE_AMONG_LABELS
    teachers = inputs.variance_kinds
    priors = [
        *(label if category else amount for category in is_category),
        *[DESCRIPTOR_LENGTH] * len(inputs.sets),
        smooth,
        fine,
        LEVEL,
        *(_times(TEACHER[kind], teachers.count(kind) ** -1.6) for kind in teachers),
        *described * len(inputs.sets),
        *pairs,
        noise,
        BEND_BELOW,
        BEND_ABOVE,
    ]
    mean = np.log([one.median for one in priors])
    is_length, is_own = np.zeros((2, len(priors)), bool)
    is_length[inputs.lengths] = True
    is_own[[inputs.smooth, inputs.fine]] = is_own[inputs.of_fixed_terms] = True
    mean[is_own] += np.log(min((UNEXPLAINED[kind] for kind in teachers), default=1))
    if table.teachers.count("campaign") > 1:
        mean[inputs.fine] += np.log(ROUGHNESS_BESIDE_CAMPAIGNS)
    if table.warp:
        mean[inputs.level] = np.log(SHARED_LEVEL)
    if inputs.has_global:
        # All that is left to learn is a small part of the global model's errors.
        errors = table.y - table.x[:, inputs.means][:, -1]
        log_variance = np.log(np.median(errors**2) / 0.45 + 1e-12)
        mean[inputs.level] = mean[inputs.smooth]
        is_own[inputs.level] = True
        mean[is_own] += log_variance
        mean[kernel.NOISE] = log_variance

    covariance = np.diag([one.std**2 for one in priors])
    covariance += COMMON_LENGTH_STD**2 * np.outer(is_length, is_length)
    common_std = UNEXPLAINED_STD if teachers else COMMON_VARIANCE_STD
    covariance += common_std**2 * np.outer(is_own, is_own)
    return Prior(mean, covariance, np.array([(one.least, one.greatest) for one in priors], float))


def _times(prior: LogNormal, factor: float) -> LogNormal:
    return prior._replace(median=prior.median * factor)
