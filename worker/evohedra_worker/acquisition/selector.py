"""Which acquisition function a batch is picked by, and among which of the candidates.

Shapes: n candidates.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from evohedra_schemas.messages import SelectTask
from evohedra_worker.acquisition import shortlist
from evohedra_worker.acquisition.batch import (
    AcquisitionFunction,
    Budget,
    Candidates,
    Fidelity,
    pick_batch,
)
from evohedra_worker.acquisition.evolution_control import InOrder, Shares
from evohedra_worker.acquisition.fidelities import GainPerCost
from evohedra_worker.acquisition.improvement import Acquisition
from evohedra_worker.acquisition.information import InformationGain
from evohedra_worker.acquisition.space_filling import space_filling
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, unpack
from evohedra_worker.space.batch_rules import BatchLimits
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.success import SuccessPredictor

LIKELY_FEASIBLE = 0.5
"""A space-filling batch takes any point that has this chance of meeting the limits."""

Strategy = Literal["space-filling", "in-order", "shares", "joint"]
"""How a batch is picked.

- "space-filling": nothing tells a better point from a worse one, and nothing was bred.
- "in-order": offspring were bred, but no model can rank them.
- "shares": the user gives each of the thesis's criteria a share of the batch.
- "joint": by what the jobs are worth together, under posterior samples.
"""

LimitsFactory = Callable[[Floats], BatchLimits]
"""Gives the limits of a batch that is picked from some points."""


class Selector:
    def __init__(self, task: SelectTask, rng: Rng) -> None:
        self._task = task
        self._rng = rng
        self._space = space_of(task.problem)
        self._control = task.problem.search.method.control
        self._success = SuccessPredictor(self._space, task.success)
        self.acquisition = None
        if task.surrogate:
            self.acquisition = Acquisition(task.problem, task.surrogate, task.success)
        self.strategy: Strategy
        if task.has_informative_models:
            self.strategy = "shares" if self._control.mix else "joint"
        else:
            self.strategy = "in-order" if task.offspring else "space-filling"

    def budget(self, fidelities: list[Fidelity]) -> Budget:
        """That of the whole batch, for jobs of these fidelities."""
        listed = self._task.problem.fidelities
        costs: dict[Fidelity, float] = {one.name: one.cost for one in listed}
        costs[None] = listed[-1].cost if listed else 1
        left = np.inf if self._task.budget_left is None else self._task.budget_left
        return Budget({name: costs[name] for name in fidelities}, costs[None], left)

    def pick(
        self, points: Floats, count: int, limits: LimitsFactory, budget: Budget
    ) -> tuple[Ints, list[Fidelity]]:
        """The rows of up to `count` of the points, and the fidelity of each."""
        if not (len(points) and count):
            return np.empty(0, np.int64), []
        rows = self._shortlist(points, count, limits)
        points = points[rows]
        taken = {name: unpack(jobs.taken) for name, jobs in self._task.cheaper.items()}
        success = self._success
        if self.strategy == "space-filling":
            # Its shortlist has weighed the risk. Weighed again, it would crowd where that is least.
            success = SuccessPredictor(self._space, None)
        candidates = Candidates(self._space, points, success, taken, limits(points))
        function = self._function(points, count, budget)
        picks, fidelities = pick_batch(function, candidates, budget, count, self._rng)
        return rows[picks], fidelities

    def _function(self, points: Floats, count: int, budget: Budget) -> AcquisitionFunction:
        match self.strategy:
            case "space-filling":
                return self._space_filling(points, count)
            case "in-order":
                return InOrder()
            case "shares":
                return self._shares(points, count)
            case "joint":
                return self._joint(points, budget)

    def _space_filling(self, points: Floats, count: int) -> AcquisitionFunction:
        # A batch of half of the candidates can hardly be more even than they are.
        if not self._control.spread or 2 * count >= shortlist.MAX_SHORTLIST:
            return InOrder()
        tried = unpack(self._task.tried)
        if self._task.problem.contexts:
            return InformationGain.of_prior(self._space, points, tried, count, self._rng)
        return space_filling(self._space, points, tried, count, self._rng)

    def _shares(self, points: Floats, count: int) -> AcquisitionFunction:
        assert self.acquisition
        surrogate = self.acquisition.robust
        means, stds = surrogate.moments(points)
        fitness = self.acquisition.fitness(means)
        uncertainty = stds[:, self.acquisition.utility.goals].sum(1)
        x = surrogate.features.encode(points)
        return Shares(self._control, x, fitness, uncertainty, count, self._rng)

    def _joint(self, points: Floats, budget: Budget) -> AcquisitionFunction:
        assert self.acquisition
        task = self._task
        if len(budget.costs) > 1:  # Each job's fidelity is chosen too.
            return GainPerCost(self.acquisition, task, points, self._rng)
        pending = unpack(task.pending)
        if task.problem.is_robust:
            tried = unpack(task.tried)
            return InformationGain.of_posterior(self.acquisition, points, pending, tried, self._rng)
        return self.acquisition.for_batch(points, pending, self._rng)

    def _shortlist(self, points: Floats, count: int, limits: LimitsFactory) -> Ints:
        """The most promising rows, with the best of every group that the limits tell apart."""
        if self.strategy == "space-filling":
            is_promising = self._are_promising(points, count)
            order = np.argsort(~is_promising, kind="stable")
            size = max(min(int(is_promising.sum()), shortlist.MAX_SHORTLIST), count)
        elif self.strategy == "joint":
            assert self.acquisition
            order = np.argsort(self.acquisition.ranks(points), kind="stable")
            order = shortlist.spread_over_cells(self._space, points, order)
            size = shortlist.shortlist_size(count, bool(self._task.problem.tolerances))
        else:
            return np.arange(len(points))
        return shortlist.best_of_each_group(order, limits(points).groups(), size)

    def _are_promising(self, points: Floats, count: int) -> Bools:
        """Which are likely to work and to meet the limits, and do not look poor in the goals."""
        chances = (self._success.chance(points) / self._success.safe_chance).clip(max=1)
        fitness = np.zeros(len(points))
        if self.acquisition:
            means, stds = self.acquisition.robust.moments(points)
            feasible = np.exp(self.acquisition.utility.log_feasibility(means, stds))
            chances *= (feasible / LIKELY_FEASIBLE).clip(max=1)
            fitness = self.acquisition.fitness(means)
        return shortlist.are_promising(chances, fitness, count)
