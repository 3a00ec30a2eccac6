"""Which acquisition function a batch is picked by, and among which of the candidates.

Shapes: n candidates.
"""

from collections.abc import Callable

import numpy as np

from evohedra_schemas.messages import SelectTask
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
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, distinct_rows, rank_within, unpack
from evohedra_worker.space.batch_rules import BatchLimits
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.success import SuccessPredictor, safe_enough

SHORTLIST = 800
MIN_SHORTLIST = 300
SHORTLIST_PER_JOB = 50
"""The candidates that are weighed jointly, which is cubic in their number."""
CELL = 0.05
"""The best candidate of each cell of this share of the ranges comes before any second."""
LIKELY = 0.5
LIKELIEST_SHARE = 0.4
"""A batch that fills the space keeps to what is likely to work, or else to the likeliest share."""
POOREST_SHARE = 0.25
"""It also leaves out this share, where a few results or a small source look poorest."""

Limits = Callable[[Floats], BatchLimits]
"""Those of a batch that is picked from some points."""


class Selector:
    def __init__(self, task: SelectTask, rng: Rng) -> None:
        self._task = task
        self._rng = rng
        self._space = space_of(task.problem)
        self._control = task.problem.search.method.control
        self._success = SuccessPredictor(self._space, task.success)
        self.acquisition = None
        if task.surrogates:
            self.acquisition = Acquisition(task.problem, task.surrogates, task.success)
        self.has_guide = bool(task.surrogates and task.surrogates.is_informative)
        """Whether there are models that can tell a better point from a worse one."""
        self.weighs_jointly = self.has_guide and not self._control.mix
        self.fills_space = not (self.has_guide or task.offspring)

    def budget(self, fidelities: list[Fidelity]) -> Budget:
        """That of the whole batch, for jobs of these fidelities."""
        listed = self._task.problem.fidelities
        costs: dict[Fidelity, float] = {one.name: one.cost for one in listed}
        costs[None] = listed[-1].cost if listed else 1
        left = np.inf if self._task.budget_left is None else self._task.budget_left
        return Budget({name: costs[name] for name in fidelities}, costs[None], left)

    def pick(
        self, points: Floats, count: int, limits: Limits, budget: Budget
    ) -> tuple[Ints, list[Fidelity]]:
        """The rows of up to `count` of the points, and the fidelity of each."""
        if not (len(points) and count):
            return np.empty(0, np.int64), []
        rows = self._shortlist(points, count, limits)
        shortlist = points[rows]
        taken = {name: unpack(jobs.taken) for name, jobs in self._task.cheaper.items()}
        # A shortlist to fill the space has weighed the risk. More would crowd where it is least.
        success = SuccessPredictor(self._space, None) if self.fills_space else self._success
        candidates = Candidates(self._space, shortlist, success, taken, limits(shortlist))
        function = self._function(shortlist, count, len(budget.costs) > 1)
        picks, fidelities = pick_batch(function, candidates, budget, count, self._rng)
        return rows[picks], fidelities

    def _function(self, points: Floats, count: int, has_choice: bool) -> AcquisitionFunction:
        """`has_choice` says whether a job can have one of several fidelities."""
        task = self._task
        if not (self.acquisition and self.has_guide):
            # A batch of half of the candidates can hardly be more even than they are.
            if self.fills_space and self._control.spread and 2 * count < SHORTLIST:
                tried = unpack(task.tried)
                if task.problem.contexts:
                    return InformationGain.of_prior(self._space, points, tried, count, self._rng)
                return space_filling(self._space, points, tried, count, self._rng)
            return InOrder()
        if self._control.mix:
            surrogate = self.acquisition.overall
            utility = Utility(task.problem, surrogate.ignored)
            means, stds = surrogate.moments(points)
            fitness = utility.fitness(surrogate.in_units(means))
            x = surrogate.features.encode(points)
            return Shares(
                self._control, x, fitness, stds[:, utility.goals].sum(1), count, self._rng
            )
        if has_choice:
            return GainPerCost(self.acquisition, task, points, self._rng)
        if task.problem.is_robust:
            pending, tried = unpack(task.pending), unpack(task.tried)
            return InformationGain.of_posterior(self.acquisition, points, pending, tried, self._rng)
        return self.acquisition.for_batch(points, unpack(task.pending), self._rng)

    def _shortlist(self, points: Floats, count: int, limits: Limits) -> Ints:
        """The most promising rows, with the best of every group that the limits tell apart."""
        most = MIN_SHORTLIST if self._task.problem.tolerances else SHORTLIST
        size = max(np.clip(SHORTLIST_PER_JOB * count, MIN_SHORTLIST, most), 2 * count)
        if self.fills_space:
            places = np.where(self._are_promising(points, count), 0, len(points))
            size = min(SHORTLIST, int(np.count_nonzero(places == 0)))
        elif self.acquisition and self.weighs_jointly:
            places = self.acquisition.places(points)
        else:
            return np.arange(len(points))
        order = np.argsort(places, kind="stable")
        if not self.fills_space:  # The offspring crowd on a few peaks, and a batch needs more.
            cells = np.floor(self._space.to_unit(points[order]) / CELL)
            cells = np.where(self._space.discrete, points[order], cells)
            order = order[np.argsort(_turns(distinct_rows(cells)[1]), kind="stable")]
        turn = _turns(limits(points).groups()[order])
        return order[np.sort(np.argsort(turn, kind="stable")[: max(size, count)])]

    def _are_promising(self, points: Floats, count: int) -> Bools:
        """Which are likely to work and to meet the limits, and do not look poor in the goals."""
        chances = (self._success.chance(points) / self._success.safe_chance).clip(max=1)
        fitness = np.zeros(len(points))
        if self.acquisition:
            surrogate = self.acquisition.overall
            means, stds = surrogate.moments(points)
            feasible = np.exp(self.acquisition.utility.log_feasibility(means, stds))
            chances *= (feasible / LIKELY).clip(max=1)
            fitness = Utility(self._task.problem, surrogate.ignored).fitness(
                surrogate.in_units(means)
            )
        is_likely = safe_enough(chances, 1, max(count, round(LIKELIEST_SHARE * len(points))))
        least = np.quantile(fitness[is_likely], POOREST_SHARE, method="lower")
        is_promising = is_likely & (fitness >= least)
        return is_promising if is_promising.sum() >= count else is_likely


def _turns(groups: Ints) -> Ints:
    """For each row, how many of its group come before it."""
    return rank_within(groups, -np.arange(len(groups), dtype=float))
