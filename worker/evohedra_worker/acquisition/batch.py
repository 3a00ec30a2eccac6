"""The one routine that picks every batch: job after job, the best of those that may come next.

An `AcquisitionFunction` says what each job would add to the batch so far. The routine sees to all
else: the budget, the rules about batches, the risk of failure, and near-copies.

Shapes: n candidate points, f fidelities. A fidelity is a name, or None for the last.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evohedra_schemas.objectives import at_least
from evohedra_worker.arrays import Bools, Floats, Ints, Keys, Rng, preferring
from evohedra_worker.space.batch_rules import BatchLimits
from evohedra_worker.space.keys import is_taken, keys
from evohedra_worker.space.layout import Space
from evohedra_worker.surrogate.success import PROBE_SHARE, SuccessPredictor, safe_enough

LEVEL_DISTANCE = 1e6
"""Two different labels or levels are never near each other."""

Fidelity = str | None


class AcquisitionFunction(ABC):
    spacing = 0.0
    """The least distance that it wants between two jobs, in shares of the variables' ranges."""

    @abstractmethod
    def scores(self, eligible: Bools) -> Floats:
        """What each job would add, as (f, n) or for all fidelities (n,). `eligible` is (f, n)."""

    def add(self, fidelity: int, row: int) -> None:  # noqa: B027
        """Called once a job is picked, so that later scores can allow for it."""


class Budget:
    """What a batch may still cost, and the fidelities that it may use, cheapest first."""

    def __init__(self, costs: Mapping[Fidelity, float], last_cost: float, left: float) -> None:
        self.costs = costs
        self._last_cost = last_cost
        self._left = left
        self._has_cheaper = False

    @classmethod
    def unlimited(cls) -> "Budget":
        """For any number of jobs of the last fidelity."""
        return cls({None: 0}, 0, np.inf)

    def affords(self, fidelity: Fidelity) -> bool:
        """A cheaper job is of use only if one of the last fidelity can follow it."""
        reserve = self._last_cost if fidelity or self._has_cheaper else 0
        return at_least(self._left, self.costs[fidelity] + reserve)

    def spend(self, fidelity: Fidelity) -> None:
        self._left -= self.costs[fidelity]
        self._has_cheaper |= fidelity is not None


class Candidates(NamedTuple):
    space: Space
    points: Floats
    success: SuccessPredictor
    taken: Mapping[str, Keys]
    """The points that each cheaper fidelity has had."""
    limits: BatchLimits
    """They hold for jobs of the last fidelity."""


def pick_batch(
    function: AcquisitionFunction, candidates: Candidates, budget: Budget, count: int, rng: Rng
) -> tuple[Ints, list[Fidelity]]:
    """Up to `count` jobs in the order of their picking: their rows, and their fidelities."""
    space, points, success, taken, limits = candidates
    names = list(budget.costs)
    is_free = np.ones((len(names), len(points)), bool)
    for index, name in enumerate(names):
        if name:
            is_free[index] = ~is_taken(keys(space, points), taken[name])
    chances = success.chance(points)
    is_safe = safe_enough(chances, success.safe_chance, count)
    is_worth_probing = safe_enough(chances, success.probe_chance, count)
    is_apart = np.ones(len(points), bool)
    coordinates = np.where(space.discrete, points * LEVEL_DISTANCE, space.to_unit(points))

    rows: list[int] = []
    fidelities: list[Fidelity] = []
    while len(rows) < count:
        eligible = is_free & np.array([[budget.affords(name)] for name in names])
        if names[-1] is None:
            eligible[-1] &= limits.eligible()
        if not eligible.any():
            break
        may_probe = rng.random() < PROBE_SHARE
        for is_preferred in (is_worth_probing, is_safe | may_probe, is_apart):
            eligible = preferring(eligible, is_preferred)
        scores = np.where(eligible, np.nan_to_num(function.scores(eligible)), -np.inf)
        index, row = divmod(int(scores.argmax()), len(points))

        function.add(index, row)
        budget.spend(names[index])
        if names[index] is None:
            limits.add(row)
        is_free[:, row] = False
        if function.spacing:
            distances = np.linalg.norm(coordinates - coordinates[row], axis=1)
            is_apart &= distances >= function.spacing
        rows.append(row)
        fidelities.append(names[index])
    return np.array(rows, np.int64), fidelities
