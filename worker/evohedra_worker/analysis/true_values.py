"""The true value of the first goal at the best measured points, allowing for noise.

A few results cannot tell noise from a rough response, so four Gaussian processes are averaged by
their posterior probabilities: a rough and a smooth kernel, each with and without noise. Without
noise a result is the true value. With noise the true value is the process's posterior there.
"""

import numpy as np
from scipy.special import ndtr, softmax

from evohedra_schemas.direction import utility
from evohedra_schemas.findings import Prediction
from evohedra_schemas.messages import EstimateTask, TrueValues
from evohedra_worker.arrays import Floats, Ints, Rng, squared_distances, unpack
from evohedra_worker.models import gp, kernel
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.warp import bend, unbend
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate import features

MAX_ROWS = 150
"""The results nearest to the best ones say most about their true values."""
NOISE_PRIOR = (np.log(0.05), 1.3, -9, 2)
"""The log of the noise's variance, where there is noise: median, deviation, least and greatest."""
NO_NOISE = (-12, 1, -12, -12)
SWITCHED_OFF = -16
Z_95 = 1.96


def estimate(task: EstimateTask, rng: Rng) -> TrueValues:
    space, goal = space_of(task.problem), task.problem.goals[0]
    points, values = unpack(task.points), unpack(task.values)
    asked = features.features(space, unpack(task.asked))
    rows = _nearest(features.features(space, points), asked, rng)
    offset, scale = gp.Process.locate(values[rows])
    table = features.training_set(space, points[rows], (values[rows] - offset) / scale)

    fits = [_fit(table, smooth, noisy) for noisy in (True, False) for smooth in (False, True)]
    chances = softmax([log_posterior for _, log_posterior in fits])[:2]
    noisy_models = [model for model, _ in fits[:2]]

    doubts = np.zeros(len(asked))
    if (target := task.problem.search.target) is not None:
        for model, chance in zip(noisy_models, chances, strict=True):
            mean, std = model.predict(asked)
            needed = bend(np.array((target - offset) / scale), *model.bends)
            doubts += chance * ndtr((utility(goal, needed) - utility(goal, mean)) / std)

    likeliest = noisy_models[int(chances.argmax())]
    mean, std = likeliest.predict(asked[:1])
    bent = mean + np.array([0, -Z_95, Z_95]) * std
    middle, low, high = (offset + scale * unbend(bent, *likeliest.bends)).tolist()
    return TrueValues(
        is_noisy=bool(chances.sum() > 0.5),
        first=Prediction(mean=middle, std=(high - low) / (2 * Z_95), low=low, high=high),
        doubts=tuple(doubts.tolist()),
    )


def _nearest(x: Floats, asked: Floats, rng: Rng) -> Ints:
    """Two thirds of the rows are the nearest, and the others show the response as a whole."""
    order = squared_distances(x, asked).min(1).argsort(kind="stable")
    near = 2 * MAX_ROWS // 3
    return np.concatenate([order[:near], rng.permutation(order[near:])])[:MAX_ROWS]


def _fit(table: TrainingSet, smooth: bool, noisy: bool) -> tuple[gp.Process, float]:
    prior, limits = gp.default_prior(table)
    centre, spread, together = prior.centre.copy(), prior.spread.copy(), prior.together
    if smooth:  # The first Matern term alone, which may then be longer and larger.
        first, *others = np.arange(len(centre))[kernel.VARIANCES]
        centre[others] = limits[others] = SWITCHED_OFF
        centre[kernel.LENGTHS] += 0.5
        centre[first] += 0.7
        spread[first], together = 1.5, 0.7
    noise = NOISE_PRIOR if noisy else NO_NOISE
    centre[kernel.NOISE], spread[kernel.NOISE] = noise[:2]
    limits[kernel.NOISE] = noise[2:]
    return gp.Process.most_probable(table, kernel.Prior(centre, spread, together), limits)
