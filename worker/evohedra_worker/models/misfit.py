"""How much less sure a Gaussian process must be where the search goes: among and above its best.

The kernel makes a response equally rough everywhere, but a peak is often rougher than its plain. So
the error at a point grows with the leave-one-out errors of the results that are as high as its
prediction. A rise above the best results has none to judge it by, and may be off by a share of it.

Only intervals allow for this. Batches that did so needed about 8 % more experiments.

Shapes: n results and m points. Everything is on the model's own scale, where high is good.
"""

import numpy as np

from evohedra_worker.arrays import Floats

NEIGHBOURS = 3
"""The std of the results' weights, in places of their ranking."""
PRIOR_WEIGHT = 3
"""That the process is right counts as much as this many results."""
MAX_SCORE = 10
"""An error counts as at most this many standard deviations."""
LEADERS = 10
"""A rise is measured from the last of so many best results, or from the upper quartile."""
RISE_SHARE = 0.4
MAX_RISE_STDS = 2
"""A rise's error is at most this multiple of the process's own std, so that results shrink it."""


def with_misfit(means: Floats, stds: Floats, y: Floats, scores: Floats) -> Floats:
    """The stds (m,) of predictions, given the results y (n,) and their errors in stds."""
    if not len(y):
        return stds
    order = np.argsort(y)
    steps = np.arange(-4 * NEIGHBOURS, 4 * NEIGHBOURS + 1)
    places = np.searchsorted(y[order], means)[:, None] + steps
    weights = np.exp(-((steps / NEIGHBOURS) ** 2) / 2) * (places >= 0) * (places < len(y))
    squares = scores[order].take(places, mode="clip").clip(max=MAX_SCORE) ** 2
    growth = (PRIOR_WEIGHT + (weights * squares).sum(1)) / (PRIOR_WEIGHT + weights.sum(1))

    rises = (means - y[order][-np.clip(len(y) // 4, 1, LEADERS)]).clip(min=0)
    of_rises = np.minimum(RISE_SHARE * rises, MAX_RISE_STDS * stds)
    return np.asarray(np.sqrt(growth.clip(min=1)) * np.hypot(stds, of_rises))
