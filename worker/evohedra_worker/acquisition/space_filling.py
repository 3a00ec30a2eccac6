"""A batch for when nothing tells a better recipe from a worse: it stands for all that is untried.

Each pick is the point that would most reduce the variance at all the candidates, under a Gaussian
process with a fixed kernel that has seen the points tried so far (Cohn, Ghahramani and Jordan,
Active Learning with Statistical Models, JAIR 4, 1996). Unlike picks that keep as far apart as they
can, these do not end up in the corners.

With descriptors, the best label is likelier to be an extreme one than a typical one. So it is with
a list, since each of its points was thought worth making. The picks then have the greatest expected
best result under the model's prior, and so span the descriptors or the list.

Shapes: n candidates, f features.
"""

import numpy as np

from evohedra_worker.acquisition.batch import AcquisitionFunction
from evohedra_worker.acquisition.improvement import SAMPLES, JointImprovement
from evohedra_worker.arrays import Bools, Floats, Rng, squared_distances
from evohedra_worker.models.gp import GaussianProcessModel
from evohedra_worker.space.layout import Space
from evohedra_worker.surrogate.features import Features

BANDWIDTH = 2.5
"""The kernel's for a first batch, as a squared distance in units of the candidates' variance."""
NOISE_VARIANCE = 0.01
"""Keeps a point that is already explained from being divided by a variance of zero."""


def space_filling(
    space: Space, points: Floats, tried: Floats, count: int, rng: Rng
) -> AcquisitionFunction:
    features = Features(space)
    x = features.encode(np.vstack([points, tried]))
    if space.descriptors or space.listed.all():
        nothing = features.training_set(points[:0], np.empty(0))
        prior = GaussianProcessModel.likeliest_prior(nothing)
        new, old = np.split(prior.draw(x, SAMPLES, rng), [len(points)], axis=1)
        return JointImprovement(new, np.c_[new.mean(1), old].max(1))
    # The more has been tried, the finer are the gaps.
    fineness = (count / (count + len(tried))) ** (2 / space.size)
    bandwidth = BANDWIDTH * fineness * x[: len(points)].var(0).sum() or 1
    return VarianceReduction(np.exp(-squared_distances(x, x) / bandwidth), len(points))


class VarianceReduction(AcquisitionFunction):
    def __init__(self, covariance: Floats, count: int) -> None:
        """The covariance is that of `count` candidates, and then of the points that were tried."""
        cross, of_tried = np.split(covariance[:, count:], [count])
        explained = cross @ np.linalg.solve(
            of_tried + NOISE_VARIANCE * np.eye(len(of_tried)), cross.T
        )
        self._covariance = (covariance[:count, :count] - explained).astype(np.float32)

    def scores(self, eligible: Bools) -> Floats:
        squares = np.einsum("ij,ij->i", self._covariance, self._covariance)
        return np.asarray(squares / (np.diag(self._covariance) + NOISE_VARIANCE), float)

    def add(self, fidelity: int, row: int) -> None:
        picked = self._covariance[row]
        self._covariance -= np.outer(picked, picked / (picked[row] + NOISE_VARIANCE))
