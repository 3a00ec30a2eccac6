"""Step 3: cross-validates the candidate models on one cluster and keeps the winners."""

import numpy as np

from evohedra_schemas.families import AnyFamily, GaussianProcess
from evohedra_schemas.messages import ClusterModel, Trained, TrainTask
from evohedra_schemas.search import ModelSettings
from evohedra_worker.acquisition.utility import Goals
from evohedra_worker.arrays import Floats, Ints, Rng, descending, distinct_rows, pack, unpack
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.choice import Trial, affordable, attempt, split, winner
from evohedra_worker.models.screening import Screen
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.space.points import encode
from evohedra_worker.surrogate import features
from evohedra_worker.surrogate.routing import marks


def train(task: TrainTask, rng: Rng) -> Trained:
    space, settings = space_of(task.problem), task.problem.search.method.models
    points, outcomes = unpack(task.points), unpack(task.outcomes)
    x = features.features(space, points)
    standing = Goals(task.problem).standing(outcomes)
    signatures = marks(space, points[: task.members])[:, list(task.columns)]
    pinned = _pinned(task, space, signatures)

    chosen, scores, notes = [], [], list[str]()
    for index, values in enumerate(outcomes.T):
        known = np.flatnonzero(~np.isnan(values))
        rows = known[_most_telling(x[known], standing[known], settings.max_rows, rng)]
        if len(rows) < len(known):
            notes.append(
                f"a model learned from {len(rows)} of its {len(known):,} results (max_rows)"
            )
        if not len(rows):
            # One row says nothing but that everywhere else is unknown.
            notes.append(f"nothing is known of {task.problem.objectives[index].name} yet")
            rows, values = np.arange(1), np.zeros(1)
        used = ~space.discrete | settings.discrete_inputs | space.discrete.all()
        table = features.training_set(space, points[rows], values[rows], used)
        if settings.screen is not None and (
            kept := Screen(table, False, rng).select(settings.screen, rng, 20).columns
        ):
            table = features.training_set(
                space, points[rows], values[rows], np.isin(np.arange(space.size), kept)
            )
            notes.append(f"screening chose the inputs {', '.join(space.names[j] for j in kept)}")
        best, trials = _compete(table, settings, pinned, notes, rng)
        chosen.append(best)
        scores.append(
            tuple(sorted((trial.score for trial in trials), key=lambda score: score.error))
        )

    first, base = distinct_rows(signatures)
    model = ClusterModel(
        fitted=tuple(trial.fitted_model.message() for trial in chosen),
        error=chosen[0].score.mse,
        columns=task.columns,
        signatures=pack(signatures[first]),
        sizes=pack(np.bincount(base)),
    )
    return Trained(model=model, scores=tuple(scores), notes=tuple(dict.fromkeys(notes)))


def _compete(
    table: TrainingSet,
    settings: ModelSettings,
    pinned: AnyFamily | None,
    notes: list[str],
    rng: Rng,
) -> tuple[Trial, list[Trial]]:
    architectures, left_out = affordable(settings.candidates, table, settings.folds)
    notes += left_out
    if pinned and pinned not in architectures:
        architectures.append(pinned)
    if not architectures:
        architectures = [GaussianProcess()]
        notes.append("no candidate fits so few results, so a Gaussian process stands in")
    folds = split(table.x, settings, rng)
    trials = [attempt(one, table, folds, settings, rng) for one in architectures]
    return trials[architectures.index(pinned)] if pinned else winner(
        trials, settings.margin
    ), trials


def _pinned(task: TrainTask, space: Space, signatures: Floats) -> AnyFamily | None:
    """The latest pin that is for this cluster."""
    for pin in reversed(task.problem.search.method.models.pins):
        anchor = marks(space, encode(space, [pin.point or {}]))[:, list(task.columns)]
        if pin.point is None or (signatures == anchor).all(1).any():
            return pin.model.architectures()[-1]
    return None


def _most_telling(x: Floats, standing: Floats, most: int, rng: Rng) -> Ints:
    """Past the cap: the best points, the neighbours of the very best, and some from everywhere."""
    if len(x) <= most:
        return np.arange(len(x))
    order = descending(standing)
    near = np.argsort(((x - x[order[0]]) ** 2).sum(1), kind="stable")
    wanted = np.r_[order[: most // 3], near[: most // 3], rng.permutation(len(x))]
    return np.sort(wanted[np.sort(np.unique(wanted, return_index=True)[1])[:most]])
