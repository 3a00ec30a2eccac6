"""What one more batch is likely to gain: it is chosen as usual, and its results are sampled.

Shapes: s posterior samples, n points, k outcomes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.findings import Outlook
from evohedra_schemas.messages import PackedPopulation
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Floats, Keys, unpack
from evohedra_worker.space.points import new_rows

SAMPLES = 1000
NOTICEABLE = 0.05
"""A gain below this share of the results' standard deviation is no progress."""
AT_BEST = 0.9


def outlooks(
    acquisition: Acquisition, offspring: Sequence[PackedPopulation], taken: Keys, outcomes: Floats
) -> Iterator[Outlook]:
    """One for each goal, unless no result is likely to meet the limits yet.

    `taken` and `outcomes` (n, k) are those of the results so far.
    """
    surrogate = acquisition.surrogate
    problem = surrogate.problem
    rng = np.random.default_rng(0)
    nobody = np.empty((0, surrogate.space.size))
    points = np.vstack([nobody, *(unpack(population.points) for population in offspring)])
    points = points[new_rows(surrogate.space, points, taken)]
    if len(points) > problem.search.batch:
        points = points[acquisition.choose_batch(points, nobody, problem.search.batch, rng)]
    samples = surrogate.in_units(
        surrogate.sample(np.vstack([points, surrogate.incumbents]), SAMPLES, rng)
    )
    counts = Utility(problem).within_limits(samples)
    counts[:, : len(points)] &= rng.random((SAMPLES, 1)) < surrogate.success.chance(points)
    has_best = counts[:, len(points) :].any(1)
    for goal in problem.goals if has_best.mean() > 0.5 else ():
        column = surrogate.outcomes.index(goal.name)
        values = samples[has_best, :, column]
        values = values.clip(*goal.range) if goal.range else values
        utilities = np.where(counts[has_best], utility(goal, values), -np.inf)
        gains = utilities.max(1) - utilities[:, len(points) :].max(1)
        noticeable = NOTICEABLE * float(np.nanstd(outcomes[:, column]))
        yield Outlook(
            objective=goal.name,
            batch=len(points),
            chance=float(np.mean(gains > noticeable)),
            noticeable=noticeable,
            expected=float(gains.mean()),
            at_best=float(np.quantile(gains, AT_BEST)),
        )
