"""Model selection: k-fold cross-validation of candidate architectures on one training set.

Errors are measured in the user's units, so that families with different warps can be compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evohedra_schemas.families import AnyFamily
from evohedra_schemas.search import ModelSettings
from evohedra_schemas.trained import Score
from evohedra_worker.arrays import Floats, Ints, Rng, descending, distinct_rows
from evohedra_worker.models.base import TrainingSet, family
from evohedra_worker.models.fitted import FittedModel
from evohedra_worker.models.warp import straight_warp, transform, untransform

MAX_LISTED = 5
"""A note names at most this many of the architectures that were left out."""
CLEAR_LEAD = 2
"""The standard errors by which a model must predict better, to be clearly better."""
CLEAR_SHARE = 0.7
"""Its median error must also be below this share of the other's."""
TOLERATED_MSE = 2
"""And its mean squared error must be below this multiple of the other's."""


@dataclass(frozen=True)
class ScoredModel:
    fitted_model: FittedModel
    score: Score
    results: Floats
    residuals: Floats
    """(repeats, rows). Each held-out prediction less its result."""


def split(x: Floats, settings: ModelSettings, rng: Rng) -> Ints:
    """Each row's fold in each repeat, as (repeats, rows).

    Replicates share a fold, or they would vouch for each other.
    """
    distinct, group = distinct_rows(x)
    folds = [rng.permutation(len(distinct)) % settings.folds for _ in range(settings.repeats)]
    return np.array(folds)[:, group]


def by_information(x: Floats, fitness: Floats, count: int, rng: Rng) -> Ints:
    """An order of the rows of x (n, d), for a model that can take only the first `count`.

    A third each of those are the best, the best one's neighbours, and any.
    """
    by_fitness = descending(fitness)
    by_distance = np.argsort(((x - x[by_fitness[0]]) ** 2).sum(1), kind="stable")
    wanted = np.r_[by_fitness[: count // 3], by_distance[: count // 3], rng.permutation(len(x))]
    first_mentions = np.sort(np.unique(wanted, return_index=True)[1])
    return np.asarray(wanted[first_mentions])


def affordable(
    candidates: Sequence[AnyFamily], table: TrainingSet, folds: int
) -> tuple[list[AnyFamily], list[str]]:
    """The architectures that a fold has the rows for, and a note on the others."""
    rows = len(table.y) * (folds - 1) // folds
    inputs = int((np.ptp(table.x, axis=0) > 0).sum())
    architectures = [one for candidate in candidates for one in candidate.architectures()]
    kept = [one for one in architectures if one.weights(inputs) <= rows]
    left_out = [one.label() for one in architectures if one.weights(inputs) > rows]
    if not left_out:
        return kept, []
    if len(left_out) > MAX_LISTED:
        left_out = [*left_out[:3], "...", left_out[-1]]
    listed = ", ".join(left_out)
    note = f"models left out as too large to learn from {rows} results: {listed}"
    return kept, [note]


def attempt(
    architecture: AnyFamily,
    table: TrainingSet,
    folds: Ints,
    settings: ModelSettings,
    rng: Rng,
    mirrored: bool = False,
) -> ScoredModel:
    """Trains one architecture on all rows, and scores it on the folds.

    With no folds, as when only the final model is wanted, the score is the training error.
    `mirrored` says that the long tail of the outputs is expected above: see `models.warp`.
    """
    model_class = family(architecture)
    warp = table.warp or straight_warp(table.y, model_class.standardization, mirrored)
    low, y, high = transform(warp, table.y + np.outer([-1, 0, 1], table.stds))
    scaled = replace(table, y=y, stds=abs(high - low) / 2, sides=table.sides * np.sign(warp.scale))
    model, held_out = model_class.train(architecture, scaled, folds, rng)
    if not table.warp:
        below, above = model.bends
        span = float(y.min()), float(y.max())
        warp = warp.model_copy(update={"below": below, "above": above, "span": span})

    predicted = held_out if len(folds) else model.predict(table.x)[0]
    residuals = untransform(warp, predicted) - table.y
    # A prediction on the right side of a bound has no error.
    residuals *= residuals * table.sides <= 0
    judged = residuals if residuals.size else np.zeros(1)
    error = criterion(settings, judged, model.weights, warp.scale)
    score = Score(architecture=architecture, error=error, mse=float(np.mean(judged**2)))
    return ScoredModel(FittedModel(model, table.inputs, warp), score, table.y, residuals)


def fit_to_all(
    architecture: AnyFamily, table: TrainingSet, rng: Rng, mirrored: bool = False
) -> FittedModel:
    """The model alone, with no cross-validation."""
    no_folds = np.empty((0, len(table.y)), np.int64)
    return attempt(architecture, table, no_folds, ModelSettings(), rng, mirrored).fitted_model


def criterion(settings: ModelSettings, residuals: Floats, weights: Floats, scale: float) -> float:
    """What candidates are ranked by; less is better. `residuals` are (repeats, rows)."""
    rows = residuals.shape[-1]
    mse = float(np.mean(residuals**2))
    deviance = rows * float(np.log(max(mse, 1e-300)))
    # Weights belong to the standardised output, so their term is put into the errors' units.
    penalty = scale**2 * float(np.mean(weights**2))
    criteria = {
        "mse": mse,
        "mae": float(np.mean(abs(residuals))),
        "msereg": settings.ratio * mse + (1 - settings.ratio) * penalty,
        "aic": deviance + 2 * weights.size,
        "bic": deviance + weights.size * float(np.log(rows)),
    }
    return float(criteria[settings.criterion])


def winner(candidates: Sequence[ScoredModel], margin: float) -> ScoredModel:
    """The one with the least error, if its MSE is below the first one's by the margin."""
    first = candidates[0]
    best = min(candidates, key=lambda candidate: candidate.score.error)
    if margin and best.score.mse > (1 - margin) * first.score.mse:
        return first
    return best


def is_clearly_better(residuals: Floats, of_rival: Floats) -> bool:
    """By the held-out errors (repeats, rows) of two models on the same rows.

    It goes by the typical row, or the few that lie far from the search would decide. But precision
    where the results crowd is not worth far greater errors elsewhere.
    """
    errors, of_other = abs(residuals).mean(0), abs(of_rival).mean(0)
    is_sure = np.sign(of_other - errors).sum() > CLEAR_LEAD * np.sqrt(len(errors))
    return bool(
        is_sure
        and np.median(errors) < CLEAR_SHARE * np.median(of_other)
        and np.mean(errors**2) < TOLERATED_MSE * np.mean(of_other**2)
    )
