"""The one place that turns outcomes into "larger is better": goals, limits and failures.

`Utility` ranks outcomes in the user's units, measured or forecast. `posterior_utility` builds on it
for a surrogate's posterior, on the models' own scale.

Several goals are combined by the hypervolume scalarization: how far a point reaches from a poor
reference point along a direction, which is a Chebyshev scalarization. The g-th power of the
furthest reach in a set, averaged over directions, is proportional to the set's hypervolume (Golovin
and Zhang, Random Hypervolume Scalarizations for Provable Multi-Objective Black Box Optimization,
ICML 2020).

Shapes: n points, k outcomes, g goals, r directions (one for a single goal).
"""

from collections.abc import Collection

import numpy as np

from evohedra_schemas.direction import utility
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Bools, Floats

DIRECTIONS = 64
"""Enough to cover a front more finely than a batch can."""
MIN_WEIGHT = 0.02
"""Keeps a random direction off the axes, where the scalarization would divide by zero."""
REFERENCE_MARGIN = 0.1
"""How far the reference point lies beyond the worst results, in shares of their range."""


class Utility:
    """Outcomes are in the user's units, with NaN where one is missing."""

    def __init__(self, problem: Problem, ignored: Collection[str] = ()) -> None:
        """The goals and limits of the `ignored` outcomes neither help nor harm."""
        unwanted = {"goal": None, "value": None, "min": None, "max": None}
        self.objectives = [
            one.model_copy(update=unwanted) if one.name in ignored else one
            for one in problem.searched
        ]
        self.goals = [column for column, one in enumerate(self.objectives) if one.goal]
        """The outcomes that have a goal."""
        self.lower, self.upper = np.array([one.limits for one in self.objectives]).T
        self.is_limited = np.isfinite(self.lower) | np.isfinite(self.upper)
        self.directions = _directions(max(len(self.goals), 1))

    def of_each(self, outcomes: Floats) -> Floats:
        """Outcomes (..., k), each on a scale where larger is better."""
        columns = [utility(one, outcomes[..., j]) for j, one in enumerate(self.objectives)]
        return np.stack(columns, -1)

    def worst(self, outcomes: Floats) -> Floats:
        """The worst value (k,) of each column of outcomes (n, k); 0 for one that has no values."""
        worst = np.zeros(len(self.objectives))
        for column, objective in enumerate(self.objectives):
            known = outcomes[~np.isnan(outcomes[:, column]), column]
            if len(known):
                worst[column] = known[utility(objective, known).argmin()]
        return worst

    def within_limits(self, outcomes: Floats) -> Bools:
        """For outcomes (..., k), whether all of a row meet their limits."""
        return between(outcomes, self.lower, self.upper)

    def scalarized(self, scaled_goals: Floats) -> Floats:
        """How far goals (..., g), measured from the reference point, reach: (..., r)."""
        reach: Floats = (scaled_goals[..., None, :] / self.directions).min(-1)
        return reach

    def fitness(self, outcomes: Floats, ends: tuple[Floats, Floats] | None = None) -> Floats:
        """One number (n,) that ranks the rows of outcomes (n, k) against each other.

        Rows within the limits come first, by their goals. The others follow by how far they break
        the limits (Deb, An efficient constraint handling method for genetic algorithms, 2000).
        A missing value counts as the worst for a goal, and breaks no limit. With `ends`, all that
        lies between a low and a high end (n, k) must be within the limits.
        """
        if not len(outcomes):
            return np.empty(0)
        missing = np.isnan(outcomes)
        filled = np.where(missing, self.worst(outcomes), outcomes)
        utilities = self.of_each(filled)
        least = utilities.min(0)
        greatest = utilities.max(0)
        width = np.where(greatest > least, greatest - least, 1)

        low, high = ends or (filled, filled)
        excess = np.maximum(self.lower - low, high - self.upper).clip(min=0) / width
        violation = (excess * ~missing).sum(1)

        if len(self.goals) <= 1:
            value = utilities[:, self.goals].sum(1)
        else:  # A row is as good as it is in the direction in which it comes nearest to the best.
            reach = self.scalarized(((utilities - least) / width)[:, self.goals] + REFERENCE_MARGIN)
            furthest = reach[violation == violation.min()].max(0, initial=REFERENCE_MARGIN)
            value = (reach / furthest).max(1)
        floor = value.min(initial=0)
        penalised = floor - (1 + abs(floor)) * (1 + violation)
        return np.asarray(np.where(violation > 0, penalised, value))


def between(outcomes: Floats, lower: Floats, upper: Floats) -> Bools:
    """For outcomes (..., k), whether all of a row lie within the limits (k,)."""
    return np.asarray(((outcomes >= lower) & (outcomes <= upper)).all(-1))


def _directions(goals: int) -> Floats:
    """Unit vectors (r, g) with positive parts: evenly spaced for two goals, else at random."""
    if goals == 1:
        return np.ones((1, 1))
    if goals == 2:
        angles = (np.arange(DIRECTIONS) + 0.5) * np.pi / 2 / DIRECTIONS
        return np.asarray(np.c_[np.cos(angles), np.sin(angles)])
    # A fixed seed, since every task must use the same directions.
    vectors = abs(np.random.default_rng(0).normal(size=(DIRECTIONS, goals))) + MIN_WEIGHT
    units: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units
