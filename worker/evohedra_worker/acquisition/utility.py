"""The one place that turns outcomes into "larger is better": goals, limits and failures.

`Utility` ranks outcomes in the user's units, measured or forecast. `PosteriorUtility` does the same
for a surrogate's posterior, on the models' own scale.

Several goals are combined by the hypervolume scalarization: how far a point reaches from a poor
reference point along a direction, which is a Chebyshev scalarization. The g-th power of the
furthest reach in a set, averaged over directions, is proportional to the set's hypervolume (Golovin
and Zhang, Random Hypervolume Scalarizations for Provable Multi-Objective Black Box Optimization,
ICML 2020).

Shapes: n points, k outcomes, g goals, r directions (one for a single goal), s posterior samples.
"""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from evohedra_schemas.direction import utility
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.models.warp import to_model, to_table
from evohedra_worker.surrogate.clustered import MIN_STD, Surrogate

DIRECTIONS = 64
"""Enough to cover a front more finely than a batch can."""
DIRECTIONS_PER_SAMPLE = 4
"""A posterior sample is scored along only a few of the directions, to save time."""
MIN_WEIGHT = 0.02
"""Keeps a random direction off the axes, where the scalarization would divide by zero."""
REFERENCE_MARGIN = 0.1
"""How far the reference point lies beyond the worst results, in shares of their range."""
MAX_SCALED_GOAL = 3
"""In those shares. Unbent to the user's units, one wild sample could outweigh all others."""
RISK_PENALTY = 200
"""What the log of the expected improvement loses for each unit of chance below the least."""


class Utility:
    """Outcomes are in the user's units, with NaN where one is missing."""

    def __init__(self, problem: Problem) -> None:
        self.objectives = problem.searched
        self.goals = [column for column, one in enumerate(self.objectives) if one.goal]
        """The outcomes that have a goal."""
        self.lower = np.array([-np.inf if one.min is None else one.min for one in self.objectives])
        self.upper = np.array([np.inf if one.max is None else one.max for one in self.objectives])
        self.is_limited = np.isfinite(self.lower) | np.isfinite(self.upper)
        self.directions = _directions(len(self.goals))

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
        return _between(outcomes, self.lower, self.upper)

    def scalarized(self, scaled_goals: Floats) -> Floats:
        """How far goals (..., g), measured from the reference point, reach: (..., r)."""
        reach: Floats = (scaled_goals[..., None, :] / self.directions).min(-1)
        return reach

    def fitness(self, outcomes: Floats) -> Floats:
        """One number (n,) that ranks the rows of outcomes (n, k) against each other.

        Rows within the limits come first, by their goals. The others follow by how far they break
        the limits (Deb, An efficient constraint handling method for genetic algorithms, 2000).
        A missing value counts as the worst of its column, and breaks that column's limit.
        """
        if not len(outcomes):
            return np.empty(0)
        missing = np.isnan(outcomes)
        filled = np.where(missing, self.worst(outcomes), outcomes)
        utilities = self.of_each(filled)
        least = utilities.min(0)
        greatest = utilities.max(0)
        width = np.where(greatest > least, greatest - least, 1)

        excess = np.maximum(self.lower - filled, filled - self.upper).clip(min=0) / width
        violation = (excess + (missing & self.is_limited)).sum(1)

        if len(self.goals) == 1:
            value = utilities[:, self.goals[0]]
        else:  # A row is as good as it is in the direction in which it comes nearest to the best.
            reach = self.scalarized(((utilities - least) / width)[:, self.goals] + REFERENCE_MARGIN)
            furthest = reach[violation == violation.min()].max(0, initial=REFERENCE_MARGIN)
            value = (reach / furthest).max(1)
        floor = value.min(initial=0)
        return np.where(violation > 0, floor - (1 + abs(floor)) * (1 + violation), value)


class PosteriorUtility:
    """Outcomes are on a surrogate's common scale.

    A goal's warp has its poor tail below, so its scale rises with its utility, and a single goal
    needs no more than that. Several goals meet in the user's units, as a hypervolume does, and so
    does the distance from a value to match.
    """

    def __init__(self, surrogate: Surrogate, worst: Floats) -> None:
        """`worst` (k,) are the worst measured outcomes, in the user's units."""
        self._utility = Utility(surrogate.problem)
        self._warps = surrogate.warps
        self.goals = self._utility.goals
        self.directions = self._utility.directions
        limits = np.c_[self._utility.lower, self._utility.upper]
        warped = [to_model(warp, pair) for warp, pair in zip(self._warps, limits, strict=True)]
        self._lower, self._upper = np.sort(warped).T  # A mirrored warp swaps the two.

        incumbents, _ = surrogate.posterior(surrogate.leaders)
        least = self._utility.of_each(worst)[self.goals]
        greatest = self._goal_utilities(incumbents).max(0)
        scales = [abs(self._warps[goal].scale) for goal in self.goals]
        self._width = np.where(greatest > least, greatest - least, scales)
        self._reference = least - REFERENCE_MARGIN * self._width

        # A point that breaks a limit or fails is worth less than any result. So while no measured
        # point is within the limits, any point that is within them is an improvement.
        self.worthless = 0.0
        if len(self.goals) == 1:
            on_scale = to_model(self._warps[self.goals[0]], worst[self.goals])
            self.worthless = float(self._of_single_goal(on_scale)[0] - 1)
        feasible = _between(incumbents, self._lower, self._upper)
        self.best = np.where(feasible[:, None], self.of_goals(incumbents), self.worthless).max(0)
        """(r,). What the best measured point is worth in each direction."""

    def of_goals(self, outcomes: Floats) -> Floats:
        """What outcomes (n, k) are worth in each direction (n, r), limits aside."""
        if len(self.goals) == 1:
            return self._of_single_goal(outcomes[..., self.goals])
        return self._utility.scalarized(self._scaled_goals(outcomes))

    def log_expected_improvement(self, mean: Floats, std: Floats, exploration: Floats) -> Floats:
        """(n, r), for normal outcomes (n, k), their stds multiplied by `exploration` (n, 1)."""
        goal = self._utility.objectives[self.goals[0]]
        if len(self.goals) == 1 and goal.value is not None:
            return self._log_improvement_of_match(goal.value, mean, std * exploration)
        value = self.of_goals(mean)
        if len(self.goals) == 1:
            return log_expected_improvement(value, std[:, self.goals] * exploration, self.best)
        # One std better in each goal. For a value to match, that may be on either side.
        scaled = self._scaled_goals(mean)
        step = np.maximum(
            *(abs(self._scaled_goals(mean + side * std) - scaled) for side in (1, -1))
        )
        is_match = [self._utility.objectives[one].value is not None for one in self.goals]
        better = np.where(is_match, scaled + step, self._scaled_goals(mean + std))
        value_std = (self._utility.scalarized(better) - value).clip(MIN_STD)
        return log_expected_improvement(value, value_std * exploration, self.best)

    def _log_improvement_of_match(self, value: float, mean: Floats, std: Floats) -> Floats:
        """The improvement is a triangle about the value, taken as a normal density of its size."""
        warp = self._warps[self.goals[0]]
        distance = max(-float(self.best[0]), MIN_STD)
        low, high = to_model(warp, value + distance * abs(warp.scale) * np.array([-1, 1]))
        half_width = max((high - low) / 2, MIN_STD)
        variance = std[:, self.goals] ** 2 + half_width**2 / 6
        misses = (mean[:, self.goals] - (low + high) / 2) ** 2 / variance
        return np.asarray(
            np.log(distance * half_width) - (np.log(2 * np.pi * variance) + misses) / 2
        )

    def _of_single_goal(self, values: Floats) -> Floats:
        objective = self._utility.objectives[self.goals[0]]
        if objective.value is None:
            return values
        warp = self._warps[self.goals[0]]
        return np.asarray(utility(objective, to_table(warp, values)) / abs(warp.scale))

    def log_feasibility(self, mean: Floats, std: Floats, excess_risk: Floats) -> Floats:
        """The log of the factor (n,) by which limits and failures discount an improvement.

        For the limits it is the probability of meeting them (Gardner et al., Bayesian Optimization
        with Inequality Constraints, ICML 2014). Expected improvement is boundless where nothing can
        be measured, so a probability would not hold it back there. The chance of failure beyond
        what is accepted, `excess_risk` (n,), gets a steep penalty instead.
        """
        total = -RISK_PENALTY * excess_risk
        for column in np.flatnonzero(self._utility.is_limited):
            above_lower = log_ndtr((mean[:, column] - self._lower[column]) / std[:, column])
            below_upper = log_ndtr((self._upper[column] - mean[:, column]) / std[:, column])
            total += above_lower + below_upper
        return total

    def of_samples(self, samples: Floats, succeeds: Bools) -> Floats:
        """What samples (s, n, k) are worth, where `succeeds` (s, n) says which evaluations work.

        With a single goal the answer is (s, n). With several, each sample gives a row for each of
        the directions that it is scored along.
        """
        usable = _between(samples, self._lower, self._upper) & succeeds
        goal_count = len(self.goals)
        if goal_count == 1:
            return np.where(
                usable, self._of_single_goal(samples[..., self.goals[0]]), self.worthless
            )
        scaled = self._scaled_goals(samples).clip(min=0) * usable[..., None]
        dealt = np.resize(self.directions, (len(samples), DIRECTIONS_PER_SAMPLE, goal_count))
        reaches = [(scaled / direction[:, None]).min(-1) for direction in dealt.swapaxes(0, 1)]
        return np.vstack([reach**goal_count for reach in reaches])

    def _goal_utilities(self, outcomes: Floats) -> Floats:
        """From outcomes (..., k) on the common scale to the goals' utilities (..., g)."""
        objectives = self._utility.objectives
        columns = [
            utility(objectives[goal], to_table(self._warps[goal], outcomes[..., goal]))
            for goal in self.goals
        ]
        return np.stack(columns, -1)

    def _scaled_goals(self, outcomes: Floats) -> Floats:
        scaled = (self._goal_utilities(outcomes) - self._reference) / self._width
        return np.asarray(scaled.clip(-MAX_SCALED_GOAL, MAX_SCALED_GOAL))


def log_expected_improvement(mean: Floats, std: Floats, best: Floats | float) -> Floats:
    """log E[max(y - best, 0)] for a normal y, which is log(std (phi(z) + z Phi(z))).

    Below the best, the two terms nearly cancel, so they are written with the scaled complementary
    error function. Both branches are computed everywhere, and the clips keep each of them finite.
    """
    z = ((mean - best) / std).clip(min=-1e4)
    below = z.clip(max=0)
    above = z.clip(min=0)
    tail = np.log1p(below * np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2))) - below**2 / 2
    head = np.log(np.exp(-(above.clip(max=30) ** 2) / 2) + np.sqrt(2 * np.pi) * above * ndtr(above))
    result: Floats = np.where(z < 0, tail, head) + np.log(std / np.sqrt(2 * np.pi))
    return result


def _between(outcomes: Floats, lower: Floats, upper: Floats) -> Bools:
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
