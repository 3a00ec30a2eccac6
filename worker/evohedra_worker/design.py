"""A batch for when there is no model: new points that together stand for the whole space."""

import numpy as np

from evohedra_worker.arrays import Floats, Keys, Rng, squared_distances
from evohedra_worker.models.features import features
from evohedra_worker.space.layout import Space
from evohedra_worker.space.sampling import at_random, unused

POOL = 800
REACH = 2.5
"""How far a point speaks for others, as a squared distance in units of the pool's variance."""


def spread_out(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """From a random pool, each pick is the point that would tell most about all the others.

    Unlike picks that keep as far apart as they can, these do not end up in the corners.
    """
    pool = at_random(space, min(20 * count, POOL), taken, rng) if 2 * count < POOL else np.empty(0)
    if len(pool) <= count:
        return unused(space, count, taken, rng)
    x = features(space, pool)
    covariance, picks = (
        np.exp(-squared_distances(x, x) / (REACH * x.var(0).sum())).astype(np.float32),
        list[int](),
    )
    for _ in range(count):
        gains = np.einsum("ij,ij->i", covariance, covariance) / (np.diag(covariance) + 0.01)
        gains[picks] = -1
        picks.append(pick := int(gains.argmax()))
        covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + 0.01))
    return pool[picks]
