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
from evohedra_schemas.objectives import at_least
from evohedra_worker.acquisition.improvement import NO_GAIN, Acquisition, Gains
from evohedra_worker.arrays import Floats, Ints, Rng, unpack
from evohedra_worker.space.batch_rules import BatchLimits
from evohedra_worker.space.points import is_taken, keys
from evohedra_worker.surrogate.success import PROBE_SHARE

CONFIRMATION_WEIGHT = 3.0
"""How much a job of the last fidelity is credited for its improvement on the results.

A point that looks good can be confirmed later, when a better one may have turned up. So this holds
once cheaper jobs have cost as much as one of the last, and it grows with the cube of their cost.
"""


class Budget:
    """What a batch may still cost. A fidelity is a name, or None for the last."""

    def __init__(self, task: SelectTask) -> None:
        fidelities = task.problem.fidelities
        self.costs: dict[str | None, float] = {one.name: one.cost for one in fidelities[:-1]}
        self.costs[None] = fidelities[-1].cost if fidelities else 1
        self.cheapest = next(iter(self.costs))
        self._left = np.inf if task.budget_left is None else task.budget_left
        self._has_cheaper = False
        self.unconfirmed = task.unconfirmed_cost

    def affords(self, fidelity: str | None) -> bool:
        """A cheaper job is of use only if one of the last fidelity can follow it."""
        reserve = self.costs[None] if fidelity or self._has_cheaper else 0
        return at_least(self._left, self.costs[fidelity] + reserve)

    def spend(self, fidelity: str | None) -> None:
        self._left -= self.costs[fidelity]
        self._has_cheaper |= fidelity is not None
        self.unconfirmed = self.unconfirmed + self.costs[fidelity] if fidelity else 0

    def spend_blindly(self, count: int) -> list[str | None]:
        """The fidelity of up to `count` jobs that no model chose: the cheapest that is of use."""
        fidelity = self.cheapest if self.affords(self.cheapest) else None
        fidelities: list[str | None] = []
        while len(fidelities) < count and self.affords(fidelity):
            self.spend(fidelity)
            fidelities.append(fidelity)
        return fidelities


def choose_jobs(
    acquisition: Acquisition,
    task: SelectTask,
    points: Floats,
    budget: Budget,
    rng: Rng,
    limits: BatchLimits | None = None,
) -> tuple[Ints, list[str | None]]:
    """The rows of the points, and the fidelity of each, in the order in which they were picked.

    The points are a shortlist. The `limits` hold for jobs of the last fidelity.
    """
    of_knowledge, of_results = _gains(acquisition, task, points, rng)
    point_keys = keys(acquisition.surrogate.space, points)
    is_free = np.array(
        [
            ~is_taken(point_keys, unpack(task.cheaper[name].taken if name else task.taken))
            for name in budget.costs
        ]
    )
    is_safe = acquisition.is_safe(points, task.count)
    names = list(budget.costs)
    costs = np.array(list(budget.costs.values()))[:, None]

    picks: list[int] = []
    fidelities: list[str | None] = []
    while len(picks) < task.count:
        is_affordable = np.array([budget.affords(name) for name in names])[:, None]
        eligible = is_free & is_affordable & (is_safe | (rng.random() < PROBE_SHARE))
        if limits:
            eligible[-1] &= limits.eligible()
        gains = of_knowledge.values.reshape(len(names), -1).copy()
        urgency = CONFIRMATION_WEIGHT * (budget.unconfirmed / budget.costs[None]) ** 3
        gains[-1] += urgency * of_results.values
        if not eligible.any():
            break
        if gains[eligible].max() < NO_GAIN:  # Thompson sampling, as cheaply as can be.
            sample = of_results.utilities[len(picks) % len(of_results.utilities)]
            gains = np.tile(sample - sample.min() + NO_GAIN, (len(names), 1))
        column = int(np.where(eligible, gains / costs, -np.inf).argmax())
        fidelity, pick = divmod(column, len(points))
        of_knowledge.add(of_knowledge.utilities[:, column])
        if names[fidelity] is None:
            of_results.add(of_results.utilities[:, pick])
            if limits:
                limits.add(pick)
        budget.spend(names[fidelity])
        is_free[:, pick] = False
        picks.append(pick)
        fidelities.append(names[fidelity])
    return np.array(picks, np.int64), fidelities


def _gains(
    acquisition: Acquisition, task: SelectTask, points: Floats, rng: Rng
) -> tuple[Gains, Gains]:
    """Over the best-looking point, for each fidelity's n jobs in turn, and over the results."""
    surrogate = acquisition.surrogate
    count = len(points)
    waiting = {name: unpack(jobs.pending) for name, jobs in task.cheaper.items()}
    pending = np.vstack([unpack(task.pending), *waiting.values()])
    samples, succeeds = acquisition.sample(points, pending, rng)
    mean = samples.mean(0)

    def seen(columns: slice, shares: Floats | float) -> Floats:
        """The utilities once these shares (n, k) of the variances are revealed."""
        outcomes = mean[columns] + (samples[:, columns] - mean[columns]) * np.sqrt(shares)
        return acquisition.utility.of_samples(outcomes, succeeds[:, columns])

    candidates = slice(count)
    end = count + len(surrogate.incumbents) + task.pending.shape[0]
    results = seen(slice(count, end), 1).max(1, initial=acquisition.nothing)
    known = [results, seen(candidates, 0).max(1)]
    for name, jobs in waiting.items():
        if len(jobs):
            known.append(seen(slice(end, end + len(jobs)), surrogate.revealed(jobs, name)).max(1))
            end += len(jobs)

    shares = [surrogate.revealed(points, name) for name in task.problem.cheaper_fidelities]
    cheaper = [seen(candidates, share) for share in shares]
    exact = seen(candidates, 1 - np.max(shares, 0))
    return Gains(np.hstack([*cheaper, exact]), np.max(known, 0)), Gains(exact, results)
