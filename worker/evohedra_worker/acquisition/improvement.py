"""Expected improvement on the best measured points, for one point and for a batch.

The GAs rank single points by the logarithm of the expected improvement, which does not underflow
far from the best (Ament et al., Unexpected Improvements to Expected Improvement for Bayesian
Optimization, NeurIPS 2023). A batch greedily maximises the joint expected improvement over
posterior samples (Wilson, Hutter and Deisenroth, Maximizing acquisition functions for Bayesian
optimization, NeurIPS 2018). The samples include the best measured points, so that a lucky result
sets no false bar, and the pending jobs, so that those are not repeated.

A model is least sure at the ends of the ranges, but a result there says the least about other
points. Expected improvement looks no further than the next result, and would spend early batches on
corners. So uncertainty counts for less near the ends, while a predicted gain counts in full.

Shapes: n points, k outcomes, r directions (one for a single goal), s posterior samples.
"""

from typing import Any, Self

import numpy as np

from evohedra_schemas.messages import PackedSurrogate, SearchTask
from evohedra_schemas.problem import Problem
from evohedra_schemas.trained import SuccessModel
from evohedra_schemas.variables import Continuous, Integer
from evohedra_worker.acquisition.batch import AcquisitionFunction
from evohedra_worker.acquisition.posterior_utility import PosteriorUtility
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, distinct_rows
from evohedra_worker.models.fitted import ERROR_FACTORS
from evohedra_worker.space.keys import keys
from evohedra_worker.space.variants import Variants
from evohedra_worker.surrogate.robust import over_variants
from evohedra_worker.surrogate.surrogate import Surrogate

SAMPLES = 1024
MIN_SAMPLES = 256
"""The outcomes share the posterior samples, down to this many each."""
PROBE_EXPLORATION = (1, 1.5)
"""Between these exploration factors, the least chance of success falls from safe to a probe's."""
RISK_PENALTY = 200
"""What the log of the expected improvement loses for each unit of chance below the least."""
NO_GAIN = 1e-9
"""Less than this is the round-off that is left when no sample can be improved."""
EDGE_DISCOUNT = 0.3
"""How fast the weight of uncertainty falls toward the ends of the ranges."""
SPACING = 0.01
"""Two jobs of a batch that are closer than this, in shares of the ranges, are near-copies."""
SEARCHED_VARIANTS = 4
SEARCHED_DRAWS = 4
"""A search for amounts rates a recipe by only so many variants. The batch is picked with all."""


class Acquisition:
    """What single points are worth under a surrogate."""

    def __init__(
        self, problem: Problem, packed: PackedSurrogate, success: SuccessModel | None
    ) -> None:
        self.surrogate = Surrogate(problem, packed, success)
        space = self.surrogate.space
        # All tasks of a generation get the same variants, and the next generation gets others.
        variants = Variants.of(
            problem, SEARCHED_DRAWS, int(keys(space, self.surrogate.best_known).sum())
        )
        is_countable = (space.listed | space.discrete).all()
        self.robust = over_variants(
            self.surrogate, variants if is_countable else variants.first(SEARCHED_VARIANTS)
        )
        """What a point's recipe gives over its contexts and tolerances, by which it is rated."""
        self.utility = PosteriorUtility(self.robust)
        self._may_fail = success is not None
        is_number = [isinstance(one, Continuous | Integer) for one in space.variables]
        self._has_ends = np.array(is_number) & ~(space.optional | space.listed | space.is_measured)

    @classmethod
    def for_search(cls, task: SearchTask[Any]) -> Self | None:
        """None unless the task's GA runs on the models."""
        if task.surrogate and task.problem.search.method.genetic.inner_generations:
            return cls(task.problem, task.surrogate, task.success)
        return None

    def log_expected_improvement(
        self, points: Floats, exploration: Floats | float = 1, direction: Ints | None = None
    ) -> Floats:
        """(n, r), or (n, 1) for a direction (n,) each. It is discounted for limits and failures.

        The goals' stds are multiplied by `exploration`, which is one factor or (n,). Expected
        improvement is boundless where nothing can be measured, so a probability of success would
        not hold it back there. Risk beyond what is accepted gets a steep penalty instead.
        """
        return self._rate(points, *self.robust.moments(points), exploration, direction)

    def ranks(self, points: Floats) -> Ints:
        """(n,), from 0: the better of a point's ranks under the least and greatest error factor.

        With several goals, the best in every direction come before any second.
        """
        mean, std = self.robust.moments(points)
        scores = np.hstack([self._rate(points, mean, std, one, None) for one in ERROR_FACTORS])
        return np.asarray((-scores).argsort(0, kind="stable").argsort(0).min(1))

    def most_promising(self, points: Floats, count: int) -> Floats:
        """Up to `count` different ones of the points, in the order of their `ranks`."""
        points = points[distinct_rows(points)[0]]
        return points[np.argsort(self.ranks(points), kind="stable")[:count]]

    def fitness(self, means: Floats) -> Floats:
        """(n,). Ranks the posterior means (n, k) as if they had been measured."""
        surrogate = self.robust
        return Utility(surrogate.problem, surrogate.ignored).fitness(surrogate.in_units(means))

    def _rate(
        self,
        points: Floats,
        mean: Floats,
        std: Floats,
        exploration: Floats | float,
        direction: Ints | None,
    ) -> Floats:
        widened = std * (exploration * self._uncertainty_weight(points))[:, None]
        improvement = self.utility.log_expected_improvement(mean, widened, direction)

        success = self.surrogate.success
        chances = [success.safe_chance, success.probe_chance]
        least_chance = np.interp(exploration, PROBE_EXPLORATION, chances)
        excess_risk = (least_chance - success.chance(points)).clip(min=0)
        discount = self.utility.log_feasibility(mean, std) - RISK_PENALTY * excess_risk
        return np.asarray(improvement + discount[:, None])

    def sample(self, points: Floats, pending: Floats, rng: Rng) -> tuple[Floats, Bools]:
        """Outcomes (s, n, k) of the points, the incumbents and the pending jobs, in that order.

        With them comes whether each evaluation works, (s, n).
        """
        surrogate = self.surrogate
        incumbents = surrogate.incumbents
        count = max(SAMPLES // len(surrogate.outcomes), MIN_SAMPLES)
        everyone = np.vstack([points, incumbents, pending])
        samples = self.robust.sample(everyone, count, rng)
        goals = samples[..., self.utility.goals]
        mean = goals.mean(0)
        weight = self._uncertainty_weight(everyone)[:, None]
        samples[..., self.utility.goals] = mean + (goals - mean) * weight
        if not self._may_fail:
            return samples, np.ones(samples.shape[:2], bool)
        # One number decides for all points of a sample: where the edge is near, the riskier points
        # fail with the safer ones. The incumbents are known to work.
        chance = surrogate.success.chance
        chances = np.r_[chance(points), np.ones(len(incumbents)), chance(pending)]
        return samples, rng.random((count, 1)) < chances

    @property
    def lowest_bar(self) -> float:
        """The utility that an improvement is measured from while there is no incumbent."""
        return -np.inf if len(self.surrogate.incumbents) else self.utility.of_infeasible

    def for_batch(self, points: Floats, pending: Floats, rng: Rng) -> "JointImprovement":
        utilities = self.utility.of_samples(*self.sample(points, pending, rng))
        best_so_far = utilities[:, len(points) :].max(1, initial=self.lowest_bar)
        return JointImprovement(utilities[:, : len(points)], best_so_far)

    def _uncertainty_weight(self, points: Floats) -> Floats:
        """(n,). It is 1 in the middle of the ranges. Labels, components and lists have no ends."""
        space = self.surrogate.space
        ends = (2 * space.to_unit(points).clip(0, 1) - 1) ** 4 * space.exists(points)
        nearness = ends[:, self._has_ends].sum(1) / np.sqrt(max(self._has_ends.sum(), 1))
        return np.asarray(np.exp(-EDGE_DISCOUNT * nearness))


class JointImprovement(AcquisitionFunction):
    """How much each column of utilities (s, n) would raise the best (s,), summed over the samples.

    A pick changes the gains only in the samples that it improves, so only those are updated.
    """

    spacing = SPACING

    def __init__(self, utilities: Floats, best: Floats) -> None:
        self.utilities = utilities
        self._best = best[:, None].copy()
        self._picks = 0
        self.gains: Floats = (utilities - self._best).clip(min=0).sum(0)

    def scores(self, eligible: Bools) -> Floats:
        if self.gains[eligible.any(0)].max() < NO_GAIN:
            return self.thompson_sample()
        return self.gains

    def thompson_sample(self) -> Floats:
        """The utilities (n,) of the next sample, for when no candidate can improve on the best."""
        self._picks += 1
        return np.asarray(self.utilities[self._picks % len(self.utilities)])

    def add(self, fidelity: int, row: int) -> None:
        picked = self.utilities[:, row]
        improved = np.flatnonzero(picked > self._best[:, 0])
        before = self._best[improved]
        after = picked[improved, None]
        self.gains -= (self.utilities[improved].clip(before, after) - before).sum(0)
        self._best[improved] = after
