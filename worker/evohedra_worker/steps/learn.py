"""The tasks that train the global model of one outcome: its preparation, and each learner.

Shapes: n results, f features.
"""

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import Learned, LearnTask, Prepared, PrepareTask, Warp
from evohedra_schemas.search import ModelSettings
from evohedra_worker.arrays import Bools, Floats, Rng, distinct_rows, pack, unpack
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.choice import attempt
from evohedra_worker.models.global_model import outliers
from evohedra_worker.models.global_model.blend import LEARNERS
from evohedra_worker.models.warp import to_model
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.features import Features

PILOT_ROWS = 250
"""An exact Gaussian process of this many rows finds the warp in about a tenth of a second."""
BEND_GAIN = 0.05
"""The deviance for each row that a bend must save. One that is not needed biases every forecast."""
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 2000
"""Plenty to set three weights by."""


def prepare(task: PrepareTask, rng: Rng) -> Prepared:
    """What the learners have in common: their scale, and which rows they skip or are scored on."""
    features = Features(space_of(task.problem))
    points = unpack(task.points)
    values = unpack(task.values)
    objective = next(one for one in task.problem.objectives if one.name == task.outcome)
    sample = rng.permutation(len(values))[:PILOT_ROWS]
    table = features.training_set(points[sample], values[sample])
    warp, lengths = _pilot(table, lower_is_better(objective), rng)

    scaled = features.encode(points) / lengths
    is_wild = outliers.isolated(scaled, outliers.rough_errors(scaled, to_model(warp, values)))
    rows = np.flatnonzero(~is_wild)
    straight = warp.model_copy(update={"below": 0, "above": 0})
    judged = rng.permutation(rows)[: outliers.ROUGH_ROWS]
    deviances = [_deviance(one, scaled[judged], values[judged]) for one in (straight, warp)]
    if deviances[0] - deviances[1] < BEND_GAIN:
        warp = straight
    return Prepared(
        warp=_rescaled(warp, float(to_model(warp, values[rows]).std()) or 1),
        rows=pack(rows),
        held_out=pack(np.flatnonzero(_held_out(points[rows], rng))),
    )


def learn(task: LearnTask, rng: Rng) -> Learned:
    rows = unpack(task.prepared.rows)
    x = Features(space_of(task.problem)).encode(unpack(task.points)[rows])
    y = to_model(task.prepared.warp, unpack(task.values)[rows])
    held_out = np.zeros(len(y), bool)
    held_out[unpack(task.prepared.held_out)] = True
    learner, predictions = LEARNERS[task.learner].train(x, y, held_out, rng)
    state = {name: pack(array) for name, array in learner.state.items()}
    return Learned(state=state, held_out=pack(predictions))


def _pilot(table: TrainingSet, mirrored: bool, rng: Rng) -> tuple[Warp, Floats]:
    """The warp and the length scales (f,) of an exact Gaussian process."""
    no_folds = np.empty((0, len(table.y)), np.int64)
    pilot = attempt(GaussianProcess(), table, no_folds, ModelSettings(), rng, mirrored).fitted_model
    state = pilot.model.state
    return pilot.warp, np.exp(state["theta"])[state["source"].astype(int)]


def _deviance(warp: Warp, points: Floats, values: Floats) -> float:
    """Minus twice a rough model's log likelihood for each row, with the warp's slope counted."""
    errors = outliers.rough_errors(points, to_model(warp, values))
    standardized = (values - warp.offset) / warp.scale
    stretch = 1 + (np.where(standardized < 0, warp.below, warp.above) * standardized) ** 2
    return float(np.log(np.mean(errors**2) + 1e-300) + np.log(stretch).mean())


def _rescaled(warp: Warp, std: float) -> Warp:
    """The same curve, with its outputs divided by `std`."""
    return Warp(
        offset=warp.offset, scale=warp.scale * std, below=warp.below * std, above=warp.above * std
    )


def _held_out(points: Floats, rng: Rng) -> Bools:
    """Replicates are held out together, or they would vouch for each other."""
    distinct, group = distinct_rows(points)
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(points))
    return np.asarray(rng.permutation(len(distinct))[group] < share * len(distinct))
