"""The global model: a weighted mean of the learners, by stacking (Breiman, 1996).

The weights are those that best predict rows which no learner had seen, neither to fit nor to tune.
Its uncertainty is the sparse Gaussian process's, plus the learners' disagreement. Where the results
were dealt into parts, it is the mean of the parts' models.

Shapes: n points, f features, h held-out rows.
"""

import itertools
from collections.abc import Mapping

import numpy as np
import scipy

from evohedra_schemas.trained import GlobalModel, LearnerName
from evohedra_worker.arrays import Floats, unpack
from evohedra_worker.models.base import State
from evohedra_worker.models.global_model.learner import Learner
from evohedra_worker.models.global_model.network import Network
from evohedra_worker.models.global_model.process import SparseProcess
from evohedra_worker.models.global_model.trees import Trees
from evohedra_worker.models.warp import rewarp_moments

LEARNERS: dict[LearnerName, type[Learner]] = {
    "sparse-gp": SparseProcess,
    "network": Network,
    "trees": Trees,
}
LEARNER_PENALTY = 3
"""The deviance that one more learner must save. A useless one saves that once in 25 times."""


class Blend:
    """Predicts on the scale of the global model's warp."""

    def __init__(self, model: GlobalModel) -> None:
        states: dict[LearnerName, State] = {
            name: {key: unpack(array) for key, array in state.items()}
            for name, state in model.states.items()
        }
        self.warp = model.warp
        self.inputs = list(model.inputs)
        self._weights = model.weights
        self._process = SparseProcess(states.pop("sparse-gp"))
        self._learners = {name: LEARNERS[name](state) for name, state in states.items()}
        self._other_parts = [Blend(one) for one in model.others]

    def moments(self, features: Floats) -> tuple[Floats, Floats]:
        """The mean and the std (n,) of the true value."""
        parts = (self, *self._other_parts)
        each = [rewarp_moments(one.warp, self.warp, *one._of_part(features)) for one in parts]
        # Their errors are largely the same ones, so the mean is taken to be no surer than a part.
        means, stds = np.mean(each, 0)
        return means, stds

    def _of_part(self, features: Floats) -> tuple[Floats, Floats]:
        x = features[:, self.inputs]
        by_learner = {name: learner.predict(x) for name, learner in self._learners.items()}
        by_learner["sparse-gp"], deviations = self._process.posterior(x)
        means = np.column_stack([by_learner[name] for name in self._weights])
        weights = np.array(list(self._weights.values()))
        mean = means @ weights
        disagreement = (means - mean[:, None]) * np.sqrt(weights)
        return mean, np.linalg.norm(np.hstack([deviations, disagreement]), axis=1)


def stack(errors_of: Mapping[LearnerName, Floats]) -> dict[LearnerName, float]:
    """The weights that sum to 1 and leave the least error, from each learner's errors (h,).

    Of all the sets of learners, that with the least information criterion is used.
    """
    sizes = range(1, len(errors_of) + 1)
    options = []
    for names in (names for size in sizes for names in itertools.combinations(errors_of, size)):
        errors = np.column_stack([errors_of[name] for name in names])
        # The last row asks for a sum of 1. Its pull changes the weights' scale, not their ratios.
        weights = scipy.optimize.nnls(
            np.vstack([errors, np.ones(len(names))]), np.r_[0 * errors[:, 0], 1]
        )[0]
        weights /= weights.sum()
        deviance = len(errors) * np.log(np.mean((errors @ weights) ** 2) + 1e-300)
        by_name = dict(zip(names, weights.tolist(), strict=True))
        options.append((deviance + LEARNER_PENALTY * len(names), by_name))
    return min(options, key=lambda option: option[0])[1]
