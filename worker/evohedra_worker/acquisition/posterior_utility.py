"""What a surrogate's posterior is worth by the goals and limits, in closed form and by samples.

Several goals are scalarized as `utility` describes.

Shapes: n points, k outcomes, g goals, r directions (one for a single goal), s posterior samples.
"""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from evohedra_schemas.direction import utility
from evohedra_worker.acquisition.utility import REFERENCE_MARGIN, Utility, between
from evohedra_worker.arrays import Bools, Floats, Ints
from evohedra_worker.models.warp import transform, untransform
from evohedra_worker.surrogate.posterior import MIN_STD
from evohedra_worker.surrogate.surrogate import Surrogate

DIRECTIONS_PER_SAMPLE = 4
"""A posterior sample is scored along only a few of the directions, to save time."""
MAX_SCALED_GOAL = 3
"""In shares of the results' range. In the user's units, one wild sample could outweigh the rest."""
_SLOPE_STEP = 1e-4
"""Over this much of a model's scale, the slope of its warp is measured."""
_MAX_STDS_BELOW = 1e4
"""A point counts as at most this many standard deviations below a bar."""


class PosteriorUtility:
    """Outcomes are on a surrogate's common scale.

    A goal's warp has its poor tail below, so its scale rises with its utility, and a single goal
    needs no more than that. Several goals meet in the user's units, as a hypervolume does, and so
    does the distance from a value to match.
    """

    def __init__(self, surrogate: Surrogate) -> None:
        self._utility = Utility(surrogate.problem, surrogate.ignored)
        self._warps = surrogate.warps
        self.goals = self._utility.goals
        self.directions = self._utility.directions
        limits = np.c_[self._utility.lower, self._utility.upper]
        warped = [transform(warp, pair) for warp, pair in zip(self._warps, limits, strict=True)]
        self._lower, self._upper = np.sort(warped).T  # A mirrored warp swaps the two.
        if not self.goals:
            return

        incumbents, _ = surrogate.moments(surrogate.best_known)
        least = self._utility.of_each(surrogate.worst)[self.goals]
        greatest = self._goal_utilities(incumbents).max(0, initial=-np.inf)
        scales = [abs(self._warps[goal].scale) for goal in self.goals]
        # Where the results are all alike, their differences are round-off and set no scale.
        self._width = np.maximum(greatest - least, scales)
        self._reference = least - REFERENCE_MARGIN * self._width

        # A point that breaks a limit or fails is worth less than any result. So while no measured
        # point is within the limits, any point that is within them is an improvement.
        self.of_infeasible = 0.0
        if len(self.goals) == 1:
            on_scale = transform(self._warps[self.goals[0]], surrogate.worst[self.goals])
            self.of_infeasible = float(self._of_single_goal(on_scale)[0] - 1)
            worth = self._of_single_goal(incumbents[:, self.goals])
        else:
            worth = self._utility.scalarized(self._scaled_goals(incumbents))
        feasible = between(incumbents, self._lower, self._upper)
        self._best = worth[feasible].max(0, initial=self.of_infeasible)
        """(r,). What the best measured point is worth in each direction."""

    def log_expected_improvement(self, mean: Floats, std: Floats, direction: Ints | None) -> Floats:
        """For normal outcomes (n, k): (n, r), or (n, 1) if each has its own direction (n,).

        A point improves in a direction if it passes a bar in every goal. It then does so by the
        least of its excesses, which are taken to be exponential. For one goal that is exact.
        """
        wanted = slice(None) if direction is None else direction[:, None]
        if len(self.goals) == 1:
            return self._log_gain(self.goals[0], mean, std, self._best[wanted])[0]
        log_chances, log_rates = [], []
        for index, goal in enumerate(self.goals):
            reach = self._width[index] * self.directions[wanted, index]
            bar = self._reference[index] + reach * self._best[wanted]
            warp = self._warps[goal]
            # From the goal's utility to the scale of `_of_single_goal`, and the slope between.
            if self._utility.objectives[goal].value is None:
                on_scale = transform(warp, np.sign(warp.scale) * bar)
                slope = (
                    abs(untransform(warp, on_scale + _SLOPE_STEP) - untransform(warp, on_scale))
                    / _SLOPE_STEP
                )
            else:
                on_scale, slope = bar / abs(warp.scale), np.array(abs(warp.scale))
            log_gain, log_chance = self._log_gain(goal, mean, std, on_scale)
            log_chances.append(log_chance)
            log_rates.append(log_chance - log_gain + np.log(reach / slope))
        return np.asarray(np.sum(log_chances, 0) - np.logaddexp.reduce(log_rates))

    def _log_gain(self, goal: int, mean: Floats, std: Floats, bar: Floats) -> tuple[Floats, Floats]:
        """The logs of one goal's expected excess over a bar, and of its chance to pass it."""
        mean, std = mean[:, [goal]], std[:, [goal]]
        value = self._utility.objectives[goal].value
        if value is None:
            z = ((mean - bar) / std).clip(min=-_MAX_STDS_BELOW)
            return log_expected_improvement(z) + np.log(std), log_ndtr(z)
        # The excess is a triangle about the value, taken as a normal density of its size.
        warp = self._warps[goal]
        distance = (-bar).clip(MIN_STD)
        low, high = (transform(warp, value + side * distance * abs(warp.scale)) for side in (-1, 1))
        half_width = ((high - low) / 2).clip(MIN_STD)
        variance = std**2 + half_width**2 / 6
        misses = (mean - (low + high) / 2) ** 2 / variance
        log_gain = np.log(distance * half_width) - (np.log(2 * np.pi * variance) + misses) / 2
        return log_gain, (log_gain - np.log(distance / 2)).clip(max=0)

    def _of_single_goal(self, values: Floats) -> Floats:
        objective = self._utility.objectives[self.goals[0]]
        if objective.value is None:
            return values
        warp = self._warps[self.goals[0]]
        return np.asarray(utility(objective, untransform(warp, values)) / abs(warp.scale))

    def log_feasibility(self, mean: Floats, std: Floats) -> Floats:
        """The log of the probability (n,) that normal outcomes (n, k) meet the limits.

        It discounts an improvement (Gardner et al., Bayesian Optimization with Inequality
        Constraints, ICML 2014).
        """
        total = np.zeros(len(mean))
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
        usable = between(samples, self._lower, self._upper) & succeeds
        goal_count = len(self.goals)
        if goal_count == 1:
            return np.where(
                usable, self._of_single_goal(samples[..., self.goals[0]]), self.of_infeasible
            )
        scaled = self._scaled_goals(samples).clip(min=0) * usable[..., None]
        dealt = np.resize(self.directions, (len(samples), DIRECTIONS_PER_SAMPLE, goal_count))
        reaches = [(scaled / direction[:, None]).min(-1) for direction in dealt.swapaxes(0, 1)]
        return np.vstack([reach**goal_count for reach in reaches])

    def _goal_utilities(self, outcomes: Floats) -> Floats:
        """From outcomes (..., k) on the common scale to the goals' utilities (..., g)."""
        objectives = self._utility.objectives
        columns = [
            utility(objectives[goal], untransform(self._warps[goal], outcomes[..., goal]))
            for goal in self.goals
        ]
        return np.stack(columns, -1)

    def _scaled_goals(self, outcomes: Floats) -> Floats:
        scaled = (self._goal_utilities(outcomes) - self._reference) / self._width
        return np.asarray(scaled.clip(-MAX_SCALED_GOAL, MAX_SCALED_GOAL))


def log_expected_improvement(z: Floats) -> Floats:
    """log E[max(y, 0)] for a normal y with the mean z and a std of 1: log(phi(z) + z Phi(z)).

    Below 0, the two terms nearly cancel, so they are written with the scaled complementary
    error function. Both branches are computed everywhere, and the clips keep each of them finite.
    """
    below = z.clip(max=0)
    above = z.clip(min=0)
    tail = np.log1p(below * np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2))) - below**2 / 2
    head = np.log(np.exp(-(above.clip(max=30) ** 2) / 2) + np.sqrt(2 * np.pi) * above * ndtr(above))
    result: Floats = np.where(z < 0, tail, head) - np.log(2 * np.pi) / 2
    return result
