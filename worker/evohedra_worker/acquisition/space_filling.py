"""A batch for when there is no model: new points that together stand for the whole space."""

import numpy as np

from evohedra_worker.arrays import Floats, Keys, Rng, squared_distances
from evohedra_worker.space.layout import Space
from evohedra_worker.space.sampling import find_new, sample_new
from evohedra_worker.surrogate.features import features
from evohedra_worker.surrogate.success import SuccessPredictor, at_least

POOL = 800
REACH = 2.5
"""How far a point speaks for others, as a squared distance in units of the pool's variance."""
SAFEST_SHARE = 0.25
"""Where few points are likely to work, a batch is spread over this share of the safest."""


def spread_out(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """From a random pool, each pick is the point that would tell most about all the others.

    Unlike picks that keep as far apart as they can, these do not end up in the corners.
    """
    pool = sample_new(space, min(20 * count, POOL), taken, rng) if 2 * count < POOL else np.empty(0)
    if len(pool) <= count:
        return find_new(space, count, taken, rng)
    return _representatives(space, pool, count)


def away_from_failures(
    space: Space, count: int, taken: Keys, success: SuccessPredictor, rng: Rng
) -> Floats:
    """As `spread_out`, among the points of the pool that are most likely to work."""
    pool = sample_new(space, max(POOL, round(count / SAFEST_SHARE)), taken, rng)
    if len(pool) <= count:
        return find_new(space, count, taken, rng)
    enough = max(count, round(SAFEST_SHARE * len(pool)))
    pool = pool[at_least(success.chance(pool), success.likely, enough)]
    return _representatives(space, pool, count) if 2 * count < POOL else pool[:count]


def _representatives(space: Space, pool: Floats, count: int) -> Floats:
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
