"""The thesis's criteria for picking the offspring that get a real evaluation (3.4 and 5.5).

Each gets a share of the batch: the best by the model, the most uncertain, random ones, and
representatives of k-means clusters of the offspring.

Shapes: n offspring, f features.
"""

import warnings

import numpy as np
import scipy

from evohedra_schemas.search import ControlSettings
from evohedra_worker.acquisition.batch import AcquisitionFunction
from evohedra_worker.arrays import Bools, Floats, Rng, rank_within


class InOrder(AcquisitionFunction):
    """With no model, the first candidate that may be taken."""

    def scores(self, eligible: Bools) -> Floats:
        return -np.arange(eligible.shape[1], dtype=float)


class Shares(AcquisitionFunction):
    """One criterion after another takes its share of `count` from the offspring x (n, f)."""

    def __init__(
        self,
        control: ControlSettings,
        x: Floats,
        fitness: Floats,
        std: Floats,
        count: int,
        rng: Rng,
    ) -> None:
        shares = np.array(list(control.mix.values()))
        counts = np.diff(np.rint(count * shares.cumsum() / shares.sum()), prepend=0).astype(int)
        self._criteria: list[str] = np.repeat(list(control.mix), counts).tolist()
        self._scores = {"best": fitness, "uncertain": std, "random": rng.random(len(x))}
        self._x = x
        self._by = control.representative_by
        self._is_left = np.ones(len(x), bool)
        self._rng = rng

    def scores(self, eligible: Bools) -> Floats:
        criterion = self._criteria[0]
        if criterion not in self._scores:  # Representatives come last, and stand for the rest.
            left = self._is_left
            self._scores[criterion] = np.zeros(len(left))
            self._scores[criterion][left] = _representativeness(
                self._x[left], self._scores["best"][left], len(self._criteria), self._by, self._rng
            )
        return self._scores[criterion]

    def add(self, fidelity: int, row: int) -> None:
        self._criteria.pop(0)
        self._is_left[row] = False


def _representativeness(x: Floats, fitness: Floats, count: int, by: str, rng: Rng) -> Floats:
    """Highest for the first point of each k-means cluster, then for the second of each."""
    first_centres = x[rng.permutation(len(x))[: max(count, 1)]]
    with warnings.catch_warnings(action="ignore"):  # A centre may end up with no members.
        centres, cluster = scipy.cluster.vq.kmeans2(x, first_centres, minit="matrix")
    scores = fitness if by == "best" else -((x - centres[cluster]) ** 2).sum(1)
    return -rank_within(cluster.astype(np.int64), scores).astype(float)
