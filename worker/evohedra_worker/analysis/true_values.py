"""The true value of the first goal at the best measured points, allowing for noise.

A few results cannot tell noise from a rough response, so four Gaussian processes are averaged by
their posterior probabilities: a rough and a smooth kernel, each with and without noise. Without
noise a result is the true value. With noise the true value is the process's posterior there.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, softmax

from evohedra_schemas.direction import on_target
from evohedra_schemas.findings import Prediction
from evohedra_schemas.messages import EstimateTask, TrueValues
from evohedra_worker.arrays import Floats, Ints, Rng, squared_distances, unpack
from evohedra_worker.models import kernel
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.fitted import Z_95
from evohedra_worker.models.gp import GaussianProcessModel
from evohedra_worker.models.hyperprior import LogNormal, Prior, default_prior
from evohedra_worker.models.warp import bend, unbend
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.features import Features

MAX_ROWS = 150
NEAREST_ROWS = 100
"""The results nearest to the best ones say most of them. The others show the whole response."""
NOISE = LogNormal(0.05, 1.3, -9, 2)
NO_NOISE = LogNormal(np.exp(-12), 1, -12, -12)
"""The priors of the noise's variance, where there is noise and where there is none."""
SWITCHED_OFF = -16
"""The logarithm of the variance of a kernel term that is not used."""

# The smooth kernel is the first Matern term alone, which may then be longer and larger. These are
# all of logarithms.
SMOOTH_LENGTH_SHIFT = 0.5
SMOOTH_COMMON_LENGTH_STD = 0.7
SMOOTH_VARIANCE_SHIFT = 0.7
SMOOTH_VARIANCE_STD = 1.5


def estimate(task: EstimateTask, rng: Rng) -> TrueValues:
    features = Features(space_of(task.problem))
    points = unpack(task.points)
    asked = features.encode(unpack(task.asked))
    rows = _relevant_rows(features.encode(points), asked, rng)
    values = unpack(task.values)[rows]
    offset, scale = GaussianProcessModel.standardization(values)
    table = features.training_set(points[rows], (values - offset) / scale)

    noisy = [_fit(table, smooth, NOISE) for smooth in (False, True)]
    exact = [_fit(table, smooth, NO_NOISE) for smooth in (False, True)]
    models = [model for model, _ in noisy]
    weights = softmax([log_posterior for _, log_posterior in noisy + exact])[: len(noisy)]

    # The results that are asked about meet the target, so only with noise can they miss it.
    miss_chances = np.zeros(len(asked))
    goal = task.problem.goals[0]
    target = task.problem.search.target
    if target is not None:
        for model, weight in zip(models, weights, strict=True):
            mean, std = model.predict(asked)
            low, high = bend((np.array(on_target(goal, target)) - offset) / scale, *model.bends)
            miss_chances += weight * (ndtr((low - mean) / std) + ndtr((mean - high) / std))

    likeliest = models[int(weights.argmax())]
    mean, std = likeliest.predict(asked[:1])
    bent = mean + np.array([0, -Z_95, Z_95]) * std
    median, low, high = (offset + scale * unbend(bent, *likeliest.bends)).tolist()
    return TrueValues(
        is_noisy=bool(weights.sum() > 0.5),
        first=Prediction(mean=median, std=(high - low) / (2 * Z_95), low=low, high=high),
        miss_chances=tuple(miss_chances.tolist()),
    )


def _relevant_rows(x: Floats, asked: Floats, rng: Rng) -> Ints:
    nearest_first = squared_distances(x, asked).min(1).argsort(kind="stable")
    nearest, others = np.split(nearest_first, [NEAREST_ROWS])
    return np.concatenate([nearest, rng.permutation(others)])[:MAX_ROWS]


def _fit(table: TrainingSet, smooth: bool, noise: LogNormal) -> tuple[GaussianProcessModel, float]:
    """One of the four processes, and its log posterior density."""
    prior = _smooth_prior(table) if smooth else default_prior(table)
    prior.mean[kernel.NOISE] = np.log(noise.median)
    prior.std[kernel.NOISE] = noise.std
    prior.bounds[kernel.NOISE] = noise.least, noise.greatest
    return GaussianProcessModel.most_probable(table, prior)


def _smooth_prior(table: TrainingSet) -> Prior:
    prior = replace(default_prior(table), common_length_std=SMOOTH_COMMON_LENGTH_STD)
    first_term, *other_terms = np.arange(len(prior.mean))[kernel.VARIANCES]
    prior.mean[other_terms] = SWITCHED_OFF
    prior.bounds[other_terms] = SWITCHED_OFF
    prior.mean[prior.lengths] += SMOOTH_LENGTH_SHIFT
    prior.mean[first_term] += SMOOTH_VARIANCE_SHIFT
    prior.std[first_term] = SMOOTH_VARIANCE_STD
    return prior
