"""Expected improvement on the best measured points, for one point and for a batch.

The GAs rank single points by the logarithm of the expected improvement, which does not underflow
far from the best (Ament et al., Unexpected Improvements to Expected Improvement for Bayesian
Optimization, NeurIPS 2023). A batch greedily maximises the joint expected improvement over
posterior samples (Wilson, Hutter and Deisenroth, Maximizing acquisition functions for Bayesian
optimization, NeurIPS 2018). The samples include the best measured points, so that a lucky result
sets no false bar, and the pending jobs, so that those are not repeated.

A model on a false peak is too sure of itself. So both scale the posterior's standard deviation by
an exploration factor, which varies from one individual or sample to the next.

Shapes: n points, k outcomes, r directions (one for a single goal), s posterior samples.
"""

import numpy as np

from evohedra_schemas.messages import Answer, SearchTask, SuccessModel, Surrogates
from evohedra_schemas.problem import Problem
from evohedra_worker.acquisition.utility import PosteriorUtility
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, log_uniform, unpack
from evohedra_worker.space.batch_rules import BatchLimits
from evohedra_worker.surrogate.clustered import Surrogate
from evohedra_worker.surrogate.success import PROBE_SHARE, safe_enough

CANDIDATES = 800
"""The points that a batch is chosen from. Sampling them jointly is cubic in their number."""
SAMPLES = 1024
MIN_SAMPLES = 256
"""The outcomes share the posterior samples, down to this many each."""
SAMPLE_EXPLORATION = (0.5, 2.5)
"""The range of the exploration factors of the posterior samples."""
PROBE_EXPLORATION = (1, 1.5)
"""Between these exploration factors, the least chance of success falls from safe to a probe's."""
NO_GAIN = 1e-9
"""Less than this is the round-off that is left when no sample can be improved."""


class Acquisition:
    def __init__(
        self, problem: Problem, surrogates: Surrogates, success: SuccessModel | None
    ) -> None:
        self.surrogate = Surrogate(problem, surrogates, success)
        self.utility = PosteriorUtility(self.surrogate, unpack(surrogates.worst))
        self._may_fail = success is not None

    @classmethod
    def of(cls, task: SearchTask[Answer]) -> "Acquisition | None":
        """None if the task brings no models."""
        return cls(task.problem, task.surrogates, task.success) if task.surrogates else None

    def log_expected_improvement(self, points: Floats, exploration: Floats | float = 1) -> Floats:
        """(n, r), discounted for limits and failures. `exploration` is one factor, or (n,)."""
        mean, std = self.surrogate.posterior(points)
        factors = np.reshape(exploration, (-1, 1))
        improvement = self.utility.log_expected_improvement(mean, std, factors)

        success = self.surrogate.success
        chances = [success.safe_chance, success.probe_chance]
        least_chance = np.interp(exploration, PROBE_EXPLORATION, chances)
        excess_risk = (least_chance - success.chance(points)).clip(min=0)
        return improvement + self.utility.log_feasibility(mean, std, excess_risk)[:, None]

    def choose_batch(self, points: Floats, pending: Floats, count: int, rng: Rng) -> Ints:
        """The rows of `count` of the points, in the order in which they were picked."""
        rows = self.candidates(points, count)
        return rows[self.choose_among(points[rows], pending, count, rng)]

    def choose_among(
        self,
        points: Floats,
        pending: Floats,
        count: int,
        rng: Rng,
        limits: BatchLimits | None = None,
    ) -> Ints:
        """The same, for a shortlist of points. Under limits there may be fewer than `count`."""
        samples, succeeds = self.sample(points, pending, rng)
        utilities = self.utility.of_samples(samples, succeeds)
        best_so_far = utilities[:, len(points) :].max(1, initial=self.nothing)
        gains = Gains(utilities[:, : len(points)], best_so_far)
        picks = greedy_batch(gains, self.is_safe(points, count), count, rng, limits)
        return np.array(picks, np.int64)

    def sample(self, points: Floats, pending: Floats, rng: Rng) -> tuple[Floats, Bools]:
        """Outcomes (s, n, k) of the points, the incumbents and the pending jobs, in that order.

        With them comes whether each evaluation works, (s, n).
        """
        success = self.surrogate.success
        incumbents = self.surrogate.incumbents
        samples = self._sample(np.vstack([points, incumbents, pending]), rng)
        if not self._may_fail:
            return samples, np.ones(samples.shape[:2], bool)
        # One number decides for all points of a sample: where the edge is near, the riskier points
        # fail with the safer ones. The incumbents are known to work.
        chances = np.r_[success.chance(points), np.ones(len(incumbents)), success.chance(pending)]
        return samples, rng.random((len(samples), 1)) < chances

    @property
    def nothing(self) -> float:
        """What having no result is worth. It is no bar where there are incumbents."""
        return -np.inf if len(self.surrogate.incumbents) else self.utility.worthless

    def is_safe(self, points: Floats, count: int) -> Bools:
        success = self.surrogate.success
        return safe_enough(success.chance(points), success.safe_chance, count)

    def candidates(self, points: Floats, count: int) -> Ints:
        """The rows that even the most exploring sample could pick."""
        rows = self.ranking(points, max(SAMPLE_EXPLORATION))[: max(CANDIDATES, count)]
        if not self._may_fail:
            return rows
        # An exploring ranking accepts risk, so a cautious one adds enough safe points.
        rows = np.union1d(rows, self.ranking(points, 1)[: 2 * count])
        success = self.surrogate.success
        return rows[safe_enough(success.chance(points[rows]), success.probe_chance, count)]

    def ranking(self, points: Floats, exploration: float) -> Ints:
        """Best first. With several goals, the best in every direction come before any second."""
        scores = self.log_expected_improvement(points, exploration)
        places = (-scores).argsort(0, kind="stable").argsort(0)
        return np.argsort(places.min(1), kind="stable")

    def _sample(self, points: Floats, rng: Rng) -> Floats:
        """Posterior samples (s, n, k), each with its goals spread by its own exploration factor."""
        outcome_count = len(self.surrogate.outcomes)
        count = max(SAMPLES // outcome_count, MIN_SAMPLES)
        samples = self.surrogate.sample(points, count, rng)
        mean = samples.mean(0)
        exploration = log_uniform(SAMPLE_EXPLORATION, (count, 1, 1), rng)
        is_goal = np.isin(np.arange(outcome_count), self.utility.goals)
        return np.asarray(mean + (samples - mean) * np.where(is_goal, exploration, 1))


class Gains:
    """How much each column of utilities (s, n) would raise the best (s,), summed over the samples.

    A pick changes the gains only in the samples that it improves, so only those are updated.
    """

    def __init__(self, utilities: Floats, best: Floats) -> None:
        self.utilities = utilities
        self._best = best[:, None].copy()
        self.values = (utilities - self._best).clip(min=0).sum(0)

    def add(self, picked: Floats) -> None:
        """Takes a pick's utility (s,) into the best."""
        improved = np.flatnonzero(picked > self._best[:, 0])
        before = self._best[improved]
        after = picked[improved, None]
        self.values -= (self.utilities[improved].clip(before, after) - before).sum(0)
        self._best[improved] = after


def greedy_batch(
    gains: Gains, is_safe: Bools, count: int, rng: Rng, limits: BatchLimits | None = None
) -> list[int]:
    """The columns that gain most, one after another."""
    is_free = np.ones(len(is_safe), bool)
    picks: list[int] = []
    while len(picks) < count:
        may_probe = rng.random() < PROBE_SHARE
        allowed = limits.eligible() if limits else is_free
        if not allowed.any():
            break
        safe = allowed & (is_safe | may_probe)
        eligible = np.flatnonzero(safe if safe.any() else allowed)
        scores = gains.values
        if scores[eligible].max() < NO_GAIN:  # Thompson sampling: each sample in turn has a pick.
            scores = gains.utilities[len(picks) % len(gains.utilities)]
        pick = int(eligible[scores[eligible].argmax()])
        gains.add(gains.utilities[:, pick])
        is_free[pick] = False
        if limits:
            limits.add(pick)
        picks.append(pick)
    return picks
