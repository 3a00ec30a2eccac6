"""The task that learns many earlier campaigns together, so that each prediction asks them at once.

Their results become normal scores, which no unit, long tail or slip can distort. The campaigns
share the hyperparameters of one Gaussian process, and under those each has a posterior of its own.
Its means at some support points stand for it, and one process interpolates them for all campaigns.

Shapes: n results of one campaign, c campaigns, z support points.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import HistoryTask, outcome_names
from evohedra_schemas.objectives import Objective
from evohedra_schemas.trained import HistoryModels, SharedModel, SourceName
from evohedra_worker.arrays import Floats, Rng, descending, distinct_rows, pack
from evohedra_worker.models import hyperposterior, kernel
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.fitted import FittedModel
from evohedra_worker.models.gp import (
    MAX_TUNING_ROWS,
    GaussianProcessModel,
    as_sites,
    inputs_of,
    state_of,
)
from evohedra_worker.models.hyperprior import default_prior
from evohedra_worker.models.likelihood import JointLikelihood, Likelihood
from evohedra_worker.models.warp import MIN_RATE, straight_warp
from evohedra_worker.results import Results
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.surrogate.features import Features

MAX_SUPPORT_POINTS = 320
"""A prediction takes as long as that of one source with this many results."""
MIN_TUNING_CAMPAIGNS = 5
"""So that no single odd campaign sets the hyperparameters of all."""
INTERPOLATION_NOISE = 1e-3
"""The variance that keeps the interpolation well conditioned."""


def learn_history(task: HistoryTask, rng: Rng) -> HistoryModels:
    results = Results.unpacked(task.results)
    rows = np.split(np.arange(len(results)), np.cumsum(task.counts)[:-1])
    models = []
    for objective in task.problem.learned:
        column = outcome_names(task.problem).index(objective.name)
        known = (results[own[results.known[own, column]]] for own in rows)
        campaigns = {name: one for name, one in zip(task.campaigns, known, strict=True) if len(one)}
        if campaigns:
            models.append(_shared_model(space_of(task.problem), objective, column, campaigns, rng))
    return HistoryModels(models=tuple(models))


def _shared_model(
    space: Space,
    objective: Objective,
    column: int,
    campaigns: Mapping[SourceName, Results],
    rng: Rng,
) -> SharedModel:
    features = Features(space)
    mirrored = lower_is_better(objective)
    tables = [_as_scores(features, one, column, mirrored) for one in campaigns.values()]
    theta = _shared_hyperparameters(tables, rng)
    support = _support_points(list(campaigns.values()), tables, rng)

    means, variances = [], []
    for results, table in zip(campaigns.values(), tables, strict=True):
        # A campaign's model ignores the variables that it never varied.
        varies = np.ptp(results.points, axis=0) > 0
        asked = features.encode(np.where(varies, support, results.points[0]))
        mean, std = _process(table, theta).predict(asked)
        means.append(mean)
        variances.append(np.mean(std**2))

    interpolating = theta.copy()
    interpolating[kernel.NOISE] = np.log(INTERPOLATION_NOISE)
    of_support = features.training_set(support, np.mean(means, 0))
    last_values = list(campaigns.values())[-1].values[:, column]
    warp = straight_warp(last_values, GaussianProcessModel.standardization, mirrored)
    fitted = FittedModel(_process(of_support, interpolating), of_support.inputs, warp)
    return SharedModel(
        fitted=fitted.packed(objective.name, GaussianProcess()),
        campaigns=tuple(campaigns),
        means=pack(np.transpose(means), single_precision=True),
        variances=pack(np.array(variances)),
    )


def _as_scores(features: Features, results: Results, column: int, mirrored: bool) -> TrainingSet:
    """With the quantile of a normal distribution for each result's rank. Ties share theirs."""
    sign = -1 if mirrored else 1
    values = sign * results.values[:, column]
    distinct, counts = np.unique(values, return_counts=True)
    scores = ndtri((counts.cumsum() - counts / 2) / len(values))
    reach = values + np.outer([-1, 0, 1], results.stds[:, column])
    low, y, high = np.interp(reach, distinct, scores)
    table = features.training_set(results.points, y)
    # At either end of the results, an error reaches only inward.
    stds = np.maximum(y - low, high - y)
    return replace(table, stds=stds, sides=sign * results.sides[:, column])


def _shared_hyperparameters(tables: Sequence[TrainingSet], rng: Rng) -> Floats:
    """The likeliest ones for a sample of the campaigns, with no bends."""
    inputs = inputs_of(tables[0])
    prior = default_prior(tables[0], inputs)
    prior.bounds[kernel.BENDS] = np.log(MIN_RATE)
    parts = []
    room = MAX_TUNING_ROWS
    for number in rng.permutation(len(tables)):
        rows = rng.permutation(len(tables[number].y))[: MAX_TUNING_ROWS // MIN_TUNING_CAMPAIGNS]
        table = tables[number].rows(rows)
        parts.append(Likelihood(table.x, table.y, table.stds**2, inputs))
        room -= len(rows)
        if room <= 0:
            break
    theta, _ = hyperposterior.mode(JointLikelihood(parts), prior, prior.start())
    # What looks like noise in one campaign often recurs in the others, and what does not, averages
    # out over them. So nearly all of it is kept, as fine detail.
    noise = np.exp(theta[kernel.NOISE])
    theta[inputs.fine] = np.log(np.exp(theta[inputs.fine]) + noise * (1 - 1 / len(tables)))
    theta[kernel.NOISE] = np.log(noise / len(tables))
    return theta


def _support_points(
    campaigns: Sequence[Results], tables: Sequence[TrainingSet], rng: Rng
) -> Floats:
    """(z, columns): the campaigns' recipes. Of too many, half are the best and half are any."""
    points = np.vstack([one.points for one in campaigns])
    by_score = descending(np.concatenate([one.y for one in tables]))
    wanted = points[np.r_[by_score[: MAX_SUPPORT_POINTS // 2], rng.permutation(len(points))]]
    return np.asarray(wanted[distinct_rows(wanted)[0][:MAX_SUPPORT_POINTS]])


def _process(table: TrainingSet, theta: Floats) -> GaussianProcessModel:
    y, noise = as_sites(table, inputs_of(table), theta, np.zeros(len(table.y)))
    return GaussianProcessModel(GaussianProcess(), state_of(table, y, noise, theta, theta[None]))
