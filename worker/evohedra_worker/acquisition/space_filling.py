"""A batch for when there is no model: new points that together stand for the whole space.

From a random pool, each pick is the point that would most reduce the variance at all the others,
under a Gaussian process with a fixed kernel (Cohn, Ghahramani and Jordan, Active Learning with
Statistical Models, JAIR 4, 1996). Unlike picks that keep as far apart as they can, these do not end
up in the corners.

With descriptors, the best label is likelier to be an extreme one than a typical one. The picks then
have the greatest expected best result under the model's prior, and so span the descriptors.
"""

import numpy as np

from evohedra_worker.acquisition.improvement import SAMPLES, Gains, greedy_batch
from evohedra_worker.arrays import Floats, Ints, Keys, Rng, squared_distances
from evohedra_worker.models import kernel
from evohedra_worker.models.gp import draw_normal, inputs_of, prior_state
from evohedra_worker.space.batch_rules import BatchLimits
from evohedra_worker.space.layout import Space
from evohedra_worker.space.sampling import find_new, sample_new
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.success import SuccessPredictor, safe_enough

POOL_PER_PICK = 20
MAX_POOL = 800
"""Each pick is quadratic in the pool. A batch of half its size is left random."""
BANDWIDTH = 2.5
"""The kernel's, as a squared distance in units of the pool's variance."""
NOISE_VARIANCE = 0.01
"""Keeps a point that is already explained from being divided by a variance of zero."""
SAFEST_SHARE = 0.25
"""Where few points are likely to work, a batch is spread over this share of the safest."""


def spread_out(space: Space, count: int, taken: Keys, rng: Rng) -> Floats:
    """`count` new points. Fewer only if the space holds no more."""
    if 2 * count < MAX_POOL:
        size = MAX_POOL if space.descriptors else min(POOL_PER_PICK * count, MAX_POOL)
        pool = sample_new(space, size, taken, rng)
        if len(pool) > count:
            return pool[spread_among(space, pool, count, rng)]
    return find_new(space, count, taken, rng)


def away_from_failures(
    space: Space, count: int, taken: Keys, success: SuccessPredictor, rng: Rng
) -> Floats:
    """As `spread_out`, among the points of the pool that are most likely to work."""
    pool = sample_new(space, max(MAX_POOL, round(count / SAFEST_SHARE)), taken, rng)
    if len(pool) <= count:
        return find_new(space, count, taken, rng)
    enough = max(count, round(SAFEST_SHARE * len(pool)))
    pool = pool[safe_enough(success.chance(pool), success.safe_chance, enough)]
    return (
        pool[_representatives(space, pool, count, None)] if 2 * count < MAX_POOL else pool[:count]
    )


def spread_among(
    space: Space, pool: Floats, count: int, rng: Rng, limits: BatchLimits | None = None
) -> Ints:
    """The rows of the pool to start with. Under limits there may be fewer than `count`."""
    if space.descriptors:
        return _most_promising(space, pool, count, rng, limits)
    return _representatives(space, pool, count, limits)


def _most_promising(
    space: Space, pool: Floats, count: int, rng: Rng, limits: BatchLimits | None
) -> Ints:
    table = Features(space).training_set(pool, np.zeros(len(pool)))
    prior = prior_state(table)
    covariance = kernel.covariance(table.x, table.x, inputs_of(prior), prior["theta"])
    covariance += NOISE_VARIANCE * np.eye(len(pool))
    samples = draw_normal(table.y, covariance, SAMPLES, rng)
    gains = Gains(samples, samples.mean(1))
    return np.array(greedy_batch(gains, np.ones(len(pool), bool), count, rng, limits), np.int64)


def _representatives(space: Space, pool: Floats, count: int, limits: BatchLimits | None) -> Ints:
    x = Features(space).encode(pool)
    bandwidth = BANDWIDTH * x.var(0).sum() or 1
    covariance = np.exp(-squared_distances(x, x) / bandwidth).astype(np.float32)
    picks: list[int] = []
    for _ in range(count):
        variances = np.diag(covariance) + NOISE_VARIANCE
        reductions = np.einsum("ij,ij->i", covariance, covariance) / variances
        reductions[picks] = -1
        if limits:
            reductions[~limits.eligible()] = -1
        pick = int(reductions.argmax())
        if reductions[pick] < 0:
            break
        if limits:
            limits.add(pick)
        picks.append(pick)
        covariance -= np.outer(covariance[pick], covariance[pick] / variances[pick])
    return np.array(picks, np.int64)
