"""Cross-validates candidate architectures on one table and ranks them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evohedra_schemas.families import AnyFamily
from evohedra_schemas.messages import Score, Warp
from evohedra_schemas.search import ModelSettings
from evohedra_worker.arrays import Floats, Ints, Rng, distinct_rows
from evohedra_worker.models.base import TrainingSet, family
from evohedra_worker.models.fitted import FittedModel
from evohedra_worker.models.warp import to_table


@dataclass(frozen=True)
class Trial:
    fitted_model: FittedModel
    score: Score


def split(x: Floats, settings: ModelSettings, rng: Rng) -> Ints:
    """Each row's fold in each repeat.

    Replicates share a fold, or they would vouch for each other.
    """
    first, group = distinct_rows(x)
    deals = [rng.permutation(len(first)) % settings.folds for _ in range(settings.repeats)]
    return np.array(deals)[:, group]


def affordable(
    candidates: Sequence[AnyFamily], table: TrainingSet, folds: int
) -> tuple[list[AnyFamily], list[str]]:
    """The architectures that a fold has the rows for, and a note on the others."""
    rows = len(table.y) * (folds - 1) // folds
    inputs = int((np.ptp(table.x, axis=0) > 0).sum())
    architectures = [one for candidate in candidates for one in candidate.architectures()]
    kept = [one for one in architectures if one.weights(inputs) <= rows]
    left = [one.label() for one in architectures if one.weights(inputs) > rows]
    listed = ", ".join(left if len(left) < 6 else [*left[:3], "...", left[-1]])
    note = f"models left out for having more weights than a fold has results ({rows}): {listed}"
    return kept, [note] if left else []


def attempt(
    architecture: AnyFamily, table: TrainingSet, folds: Ints, settings: ModelSettings, rng: Rng
) -> Trial:
    kind = family(architecture)
    offset, scale = kind.locate(table.y)
    model, held_out = kind.train(
        architecture, replace(table, y=(table.y - offset) / scale), folds, rng
    )
    warp = Warp(offset=offset, scale=scale, below=model.bends[0], above=model.bends[1])
    # With no folds, as when only the final model is wanted, the error is that of training.
    residuals = to_table(warp, held_out if len(folds) else model.predict(table.x)[0]) - table.y
    error = criterion(settings, residuals, model.weights, scale)
    score = Score(architecture=architecture, error=error, mse=float(np.mean(residuals**2)))
    return Trial(FittedModel(model, table.inputs, warp), score)


def criterion(settings: ModelSettings, residuals: Floats, weights: Floats, scale: float) -> float:
    mse, rows = float(np.mean(residuals**2)), residuals.shape[-1]
    fit = rows * float(np.log(max(mse, 1e-300)))
    # Weights belong to the standardised output, so their term is put into the errors' units.
    penalty = scale**2 * float(np.mean(weights**2))
    return float(
        {
            "mse": mse,
            "mae": float(np.mean(abs(residuals))),
            "msereg": settings.ratio * mse + (1 - settings.ratio) * penalty,
            "aic": fit + 2 * weights.size,
            "bic": fit + weights.size * float(np.log(rows)),
        }[settings.criterion]
    )


def winner(trials: Sequence[Trial], margin: float) -> Trial:
    """The trial with the least error, if its MSE is below the first one's by the margin."""
    best = min(trials, key=lambda trial: trial.score.error)
    return trials[0] if margin and best.score.mse > (1 - margin) * trials[0].score.mse else best
