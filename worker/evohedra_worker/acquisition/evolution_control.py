"""The thesis's ways to pick the offspring that get a real evaluation (3.4 and 5.5).

Each way gets a share of the batch: the best by the model, the most uncertain, random ones, and
representatives of k-means clusters of the offspring.

Shapes: n offspring, f features.
"""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from evohedra_schemas.search import ControlSettings
from evohedra_worker.arrays import Floats, Ints, Rng, descending, rank_within


def by_mix(
    control: ControlSettings, x: Floats, fitness: Floats, std: Floats, count: int, rng: Rng
) -> Ints:
    """`count` rows of x (n, f). Each way takes its share from what the ways before it left."""
    shares = np.array(list(control.mix.values()))
    counts = np.diff(np.rint(count * shares.cumsum() / shares.sum()), prepend=0).astype(int)
    left = np.arange(len(x))
    picks = []
    for way, wanted in zip(control.mix, counts, strict=True):
        if way == "representative":
            by = control.representative_by
            scores = _representativeness(x[left], fitness[left], wanted, by, rng)
        else:
            scores = {"best": fitness, "uncertain": std, "random": rng.random(len(x))}[way][left]
        order = left[descending(scores)]
        picks.append(order[:wanted])
        left = np.sort(order[wanted:])
    return np.concatenate(picks)


def _representativeness(x: Floats, fitness: Floats, count: int, by: str, rng: Rng) -> Floats:
    """Highest for the first point of each k-means cluster, then for the second of each."""
    first_centres = x[rng.permutation(len(x))[: max(count, 1)]]
    with warnings.catch_warnings(action="ignore"):  # A centre may end up with no members.
        centres, cluster = kmeans2(x, first_centres, minit="matrix")
    scores = fitness if by == "best" else -((x - centres[cluster]) ** 2).sum(1)
    return -rank_within(cluster.astype(np.int64), scores).astype(float)
