"""Chooses each job's point and fidelity together, by what the job gains for its cost.

A cheaper job reveals part of what one of the last fidelity would. So its posterior samples are
those of the last, drawn toward their mean by that part. It gains only by finding a point that
looks better than the best-looking one, as in the knowledge gradient (Frazier, Powell and Dayanik,
SIAM Journal on Control and Optimization 47, 2008). A job of the last fidelity gains in that way
too, but is credited only with what no cheaper job could reveal. It also gains by making a point
that only looks good into a result.

Shapes: n candidates, k outcomes, s posterior samples.
"""

import numpy as np

from evohedra_schemas.messages import SelectTask
from evohedra_worker.acquisition.batch import AcquisitionFunction
from evohedra_worker.acquisition.improvement import (
    NO_GAIN,
    SPACING,
    Acquisition,
    JointImprovement,
)
from evohedra_worker.arrays import Bools, Floats, Rng, unpack

CONFIRMATION_WEIGHT = 1.5
"""How much a job of the last fidelity is credited for its improvement on the results.

A point that looks good can be confirmed later, when a better one may have turned up. So this holds
once cheaper jobs have cost as much as one of the last, and it grows with the cube of their cost
until then. Growing further, it would spend such jobs where there is nothing to confirm.
"""
UNPROVEN_COST = 0.7
"""Until results bear the cheaper fidelities out, a job of the last also tests them. It then gets
its full weight once they have cost this share of its own cost, and the weight goes on growing."""


class GainPerCost(AcquisitionFunction):
    spacing = SPACING

    def __init__(
        self, acquisition: Acquisition, task: SelectTask, points: Floats, rng: Rng
    ) -> None:
        self._knowledge_gain, self._result_gain = _improvements(acquisition, task, points, rng)
        self._costs = np.array([fidelity.cost for fidelity in task.problem.fidelities])
        self._count = len(points)
        self._unconfirmed_cost = task.unconfirmed_cost
        self._is_proven = acquisition.surrogate.has_proven_fidelity

    def scores(self, eligible: Bools) -> Floats:
        gains = self._knowledge_gain.gains.reshape(eligible.shape).copy()
        unconfirmed = self._unconfirmed_cost / self._costs[-1]
        urgency = min(unconfirmed, 1) if self._is_proven else unconfirmed / UNPROVEN_COST
        gains[-1] += CONFIRMATION_WEIGHT * urgency**3 * self._result_gain.gains
        if gains[eligible].max() < NO_GAIN:  # Then a Thompson sample, at the cheapest fidelity.
            sample = self._result_gain.thompson_sample()
            gains[:] = sample - sample.min() + NO_GAIN
        return np.asarray(gains / self._costs[:, None])

    def add(self, fidelity: int, row: int) -> None:
        self._knowledge_gain.add(0, fidelity * self._count + row)
        self._unconfirmed_cost += self._costs[fidelity]
        if fidelity == len(self._costs) - 1:
            self._result_gain.add(0, row)
            self._unconfirmed_cost = 0


def _improvements(
    acquisition: Acquisition, task: SelectTask, points: Floats, rng: Rng
) -> tuple[JointImprovement, JointImprovement]:
    """The improvement on the best-looking point, and that on the best result.

    The first has n columns for each fidelity, cheapest first, and the second n for the last.
    """
    surrogate = acquisition.surrogate
    count = len(points)
    waiting = {name: unpack(jobs.pending) for name, jobs in task.cheaper.items()}
    pending = np.vstack([unpack(task.pending), *waiting.values()])
    samples, succeeds = acquisition.sample(points, pending, rng)
    mean = samples.mean(0)
    deviations = samples - mean
    # What raises all points alike, such as an unknown offset of a fidelity, changes no choice.
    goals = acquisition.utility.goals
    deviations[..., goals] -= deviations[:, :count, goals].mean(1, keepdims=True)
    variances = deviations.var(0)

    def seen(columns: slice, shares: Floats | float) -> Floats:
        """The utilities once these shares (n, k) of the variances are revealed."""
        outcomes = mean[columns] + deviations[:, columns] * np.sqrt(shares)
        return acquisition.utility.of_samples(outcomes, succeeds[:, columns])

    candidates = slice(count)
    end = count + len(surrogate.incumbents) + task.pending.shape[0]
    results = seen(slice(count, end), 1).max(1, initial=acquisition.lowest_bar)
    known = [results, seen(candidates, 0).max(1)]
    for name, jobs in waiting.items():
        if len(jobs):
            columns = slice(end, end + len(jobs))
            known.append(seen(columns, surrogate.revealed(jobs, name, variances[columns])).max(1))
            end = columns.stop

    shares = [surrogate.revealed(points, name, variances[candidates]) for name in waiting]
    cheaper = [seen(candidates, share) for share in shares]
    exact = seen(candidates, 1 - np.max(shares, 0))
    return (
        JointImprovement(np.hstack([*cheaper, exact]), np.max(known, 0)),
        JointImprovement(exact, results),
    )
