"""Picks the experiments that tell most about which recipe is best over all its variants.

No single experiment can improve a mean over contexts or tolerances. It can only settle which of the
contending recipes leads. A contender's expected lead over the favourite grows with the variance of
their difference that a batch reveals, at the rate phi(z) / (2 sigma), where z is its gap in stds
sigma. So a job is worth the variance that it would explain of these differences, at those rates.
That is the knowledge gradient to first order (Frazier, Powell and Dayanik, INFORMS Journal on
Computing 21, 2009). The covariances are those of posterior samples.

Shapes: n candidate jobs, r contending recipes, k outcomes and s samples.
"""

import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np

from evohedra_worker.acquisition.batch import AcquisitionFunction
from evohedra_worker.acquisition.improvement import SPACING, Acquisition
from evohedra_worker.arrays import Bools, Floats, Rng, Uncorrelated, distinct_rows
from evohedra_worker.models.gp import GaussianProcessModel
from evohedra_worker.space.layout import Space
from evohedra_worker.space.variants import Variants, contexts_of, in_contexts
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.posterior import MIN_STD
from evohedra_worker.surrogate.robust import MAX_SAMPLED, RobustSurrogate

DRAWS = 8
MIN_CONTENDERS = 16
MAX_CONTENDERS = 64
CONTENDERS_WITH_TOLERANCES = 24
MAX_PENDING = 200
REVEALED_SHARE = 0.5
"""The share of a lead's std that a campaign can hope to reveal. Recipes further behind drop out."""
LEAST_NOISE = 1e-4
"""Even an exact result leaves this share of its variance, so that nothing is divided by zero."""
PRIOR_NOISE = 0.3
CROWDING_SCALE = 4
CROWDING_POWER = 0.3
"""A job counts for less in a context that has many, since contexts differ more than models know."""
MIN_WELLS_PER_CONTEXT = 2
"""A first plate covers every context if it can give each this many wells."""


class InformationGain(AcquisitionFunction):
    spacing = SPACING

    def __init__(
        self, utilities: Floats, results: Sequence[tuple[Floats, float]], crowding: "Crowding"
    ) -> None:
        """From samples of the contenders (s, r), and each outcome's samples (s, n) and noise.

        Those samples have a column for each candidate, and then for each job that is pending.
        """
        leads = utilities - utilities[:, [utilities.mean(0).argmax()]]
        stds = (REVEALED_SHARE * leads.std(0)).clip(MIN_STD)
        log_rates = -((leads.mean(0) / stds) ** 2) / 2 - np.log(stds)
        log_rates[stds <= MIN_STD] = -np.inf
        self._rates = np.exp(log_rates - log_rates.max(initial=-1e300))
        # With several goals, a sample has a row for each direction that it is scored along.
        samples, jobs = results[0][0].shape
        leads = leads.reshape(-1, samples, leads.shape[1]).mean(0)
        self._crowding = crowding
        self._outcomes = [_Covariances(leads - leads.mean(0), *one) for one in results]
        for row, outcome in itertools.product(range(crowding.count, jobs), self._outcomes):
            outcome.observe(row)

    @classmethod
    def of_posterior(
        cls, acquisition: Acquisition, points: Floats, pending: Floats, tried: Floats, rng: Rng
    ) -> Self:
        surrogate = acquisition.surrogate
        variants = Variants.of(surrogate.problem, DRAWS, int(rng.integers(2**31)))
        robust = RobustSurrogate(surrogate, variants)
        recipes = robust.recipes(np.vstack([surrogate.incumbents, points]))
        # Under tolerances, a recipe's variants are no jobs, so each is one more point to sample.
        has_tolerances = bool(surrogate.problem.tolerances)
        count = CONTENDERS_WITH_TOLERANCES if has_tolerances else _contender_count(len(variants))
        contenders = acquisition.most_promising(recipes, count)
        jobs = np.vstack([points, pending[-MAX_PENDING:]])
        of_recipes, of_jobs = robust.sample_beside(contenders, jobs, rng)
        utilities = acquisition.utility.of_samples(of_recipes, np.ones(of_recipes.shape[:2], bool))
        results = [(of_jobs[..., j], float(surrogate.noises[j])) for j in surrogate.posteriors]
        return cls(utilities, results, Crowding(surrogate.space, points, tried))

    @classmethod
    def of_prior(cls, space: Space, points: Floats, tried: Floats, count: int, rng: Rng) -> Self:
        """For a first plate, which then compares conditions in the same context."""
        features = Features(space)
        prior = GaussianProcessModel.likeliest_prior(features.training_set(points[:0], np.empty(0)))
        contexts = rng.permutation(contexts_of(space))[: MAX_SAMPLED // MIN_CONTENDERS]
        recipes = rng.permutation(points)[: _contender_count(len(contexts))]
        jobs = np.vstack([points, tried[-MAX_PENDING:]])
        everyone = np.vstack([jobs, in_contexts(space, recipes, contexts)])
        distinct, copy_of = distinct_rows(everyone)
        x = features.encode(everyone[distinct])
        samples = prior.draw(x, len(x) + 1, Uncorrelated(rng.bit_generator))[:, copy_of]
        of_jobs, of_variants = np.split(samples, [len(jobs)], axis=1)
        means = of_variants.reshape(len(samples), len(recipes), -1).mean(2)
        share = (count + len(tried)) // len(contexts_of(space))
        crowding = Crowding(
            space, points, tried, share if share >= MIN_WELLS_PER_CONTEXT else np.inf
        )
        return cls(means, [(of_jobs, PRIOR_NOISE)], crowding)

    def scores(self, eligible: Bools) -> Floats:
        explained = np.sum([self._rates @ one.explained() for one in self._outcomes], axis=0)
        return np.asarray(explained[: self._crowding.count] * self._crowding.weights())

    def add(self, fidelity: int, row: int) -> None:
        self._crowding.add(row)
        for outcome in self._outcomes:
            outcome.observe(row)


def _contender_count(variants: int) -> int:
    return min(max(MAX_SAMPLED // variants, MIN_CONTENDERS), MAX_CONTENDERS)


class Crowding:
    """How many jobs each candidate's context has. One that has its `share` comes last."""

    def __init__(self, space: Space, points: Floats, tried: Floats, share: float = np.inf) -> None:
        _, contexts = distinct_rows(np.vstack([points, tried]) * space.is_context)
        self.count = len(points)
        self._contexts = contexts[: self.count]
        self._jobs = np.bincount(contexts[self.count :], minlength=contexts.max() + 1)
        self._share = share

    def weights(self) -> Floats:
        jobs = self._jobs[self._contexts]
        return np.where(jobs < self._share, 1, 1e-9) / (1 + jobs / CROWDING_SCALE) ** CROWDING_POWER

    def add(self, row: int) -> None:
        self._jobs[self._contexts[row]] += 1


class _Covariances:
    """The covariances of one outcome's results, given those of the jobs that have been picked."""

    def __init__(self, leads: Floats, samples: Floats, noise: float) -> None:
        self._deviations = (samples - samples.mean(0)) / np.sqrt(len(samples))
        self._with_leads = leads.T @ self._deviations / np.sqrt(len(samples))
        variances = (self._deviations**2).sum(0)
        self._noises = noise**2 + LEAST_NOISE * variances + MIN_STD**2
        self._variances = variances + self._noises
        self._factor = np.empty((0, samples.shape[1]))
        """A row of the Cholesky factor for each pick."""

    def explained(self) -> Floats:
        """(r, n). How much of the variance of each lead each job would explain."""
        return np.asarray(self._with_leads**2 / self._variances)

    def observe(self, row: int) -> None:
        covariances = self._deviations[:, row] @ self._deviations
        covariances -= self._factor[:, row] @ self._factor
        std = np.sqrt(self._variances[row])
        self._with_leads -= np.outer(self._with_leads[:, row] / std, covariances / std)
        self._variances = np.maximum(self._variances - (covariances / std) ** 2, self._noises)
        self._factor = np.vstack([self._factor, covariances / std])
