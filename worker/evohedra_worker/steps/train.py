"""Step 3: cross-validates the candidate models on one cluster and keeps the winner."""

import numpy as np

from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import ClusterModel, Trained, TrainTask
from evohedra_worker.arrays import Floats, Ints, Rng, descending, distinct_rows, pack, unpack
from evohedra_worker.models.base import Table
from evohedra_worker.models.choice import affordable, attempt, split, winner
from evohedra_worker.models.features import features, sources
from evohedra_worker.routing import marks
from evohedra_worker.space.layout import space_of


def train(task: TrainTask, rng: Rng) -> Trained:
    space, settings = space_of(task.problem), task.problem.search.method.models
    points, merits = unpack(task.points), unpack(task.merits)
    x = features(space, points)
    rows = _most_telling(x, merits, settings.max_rows, rng)
    table = Table(x[rows], merits[rows], sources(space))

    architectures, notes = affordable(settings.candidates, table, settings.folds)
    if len(rows) < len(points):
        notes.append(f"trained on {len(rows)} of {len(points)} results (max_rows)")
    if not architectures:
        architectures = [GaussianProcess()]
        notes.append("no candidate fits so few results, so a Gaussian process stands in")
    folds = split(table.x, settings, rng)
    trials = [attempt(one, table, folds, settings, rng) for one in architectures]
    chosen = winner(trials, settings.margin)

    signatures = marks(space, points)[:, list(task.columns)]
    first, base = distinct_rows(signatures)
    model = ClusterModel(
        fitted=chosen.predictor.message(),
        error=chosen.score.mse,
        best=float(chosen.predictor.predict(table.x)[0].max()),
        columns=task.columns,
        signatures=pack(signatures[first]),
        sizes=pack(np.bincount(base)),
    )
    scores = sorted((trial.score for trial in trials), key=lambda score: score.error)
    return Trained(model=model, scores=tuple(scores), notes=tuple(notes))


def _most_telling(x: Floats, merits: Floats, most: int, rng: Rng) -> Ints:
    """Past the cap: the best points, the neighbours of the very best, and some from everywhere."""
    if len(x) <= most:
        return np.arange(len(x))
    order = descending(merits)
    near = np.argsort(((x - x[order[0]]) ** 2).sum(1), kind="stable")
    wanted = np.r_[order[: most // 3], near[: most // 3], rng.permutation(len(x))]
    return np.sort(wanted[np.sort(np.unique(wanted, return_index=True)[1])[:most]])
