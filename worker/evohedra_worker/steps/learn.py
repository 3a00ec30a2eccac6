"""The tasks that train the global model of one outcome: its preparation, and each learner.

Shapes: n results, f features.
"""

from dataclasses import replace

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import Learned, LearnTask, Prepared, PrepareTask, outcome_names
from evohedra_schemas.trained import Warp
from evohedra_worker.arrays import Bools, Floats, Rng, distinct_rows, pack, unpack
from evohedra_worker.models import censoring
from evohedra_worker.models.choice import fit_to_all
from evohedra_worker.models.fitted import FittedModel
from evohedra_worker.models.global_model import outliers
from evohedra_worker.models.global_model.blend import LEARNERS
from evohedra_worker.models.global_model.learner import Rows
from evohedra_worker.models.gp import GaussianProcessModel
from evohedra_worker.models.warp import rescaled, stretch, transform, untransform
from evohedra_worker.results import Results
from evohedra_worker.space.layout import space_of
from evohedra_worker.steps.training_set import training_set
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.posterior import Sources

PILOT_ROWS = 250
"""An exact Gaussian process of this many rows finds the warp in about a tenth of a second."""
BEND_GAIN = 0.05
"""The deviance for each row that a bend must save. One that is not needed biases every forecast."""
LEAST_ERROR = 0.02
"""No row counts as more precise than this on the model's scale, since no learner is."""
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 3000
"""Plenty to set three weights by, and to tell each cluster how large the errors are."""


def prepare(task: PrepareTask, rng: Rng) -> Prepared:
    """What the learners have in common: their scale, their inputs, and what each row counts for."""
    space = space_of(task.problem)
    results = Results.unpacked(task.results)
    column = outcome_names(task.problem).index(task.outcome)
    objective = task.problem.searched[column]
    values, stds, sides = (one[:, column] for one in (results.values, results.stds, results.sides))
    # The extremes are among the pilot's rows, so that it sees a difference if there is any.
    sample = np.union1d(
        rng.permutation(len(values))[:PILOT_ROWS], [values.argmin(), values.argmax()]
    )
    table, _ = training_set(task, objective, results[sample], rng)
    pilot = fit_to_all(
        GaussianProcess(), replace(table, warp=None), rng, lower_is_better(objective)
    )
    assert isinstance(pilot.model, GaussianProcessModel)

    x = Features(space).encode(results.points)
    of_sources = Sources(space, task.outcome, task.sources).moments(results.points, x)
    x = np.c_[x, of_sources]
    values, variances = _as_sites(pilot, x, values, stds, sides)
    inputs = pilot.model.inputs
    lengths = np.exp(pilot.model.hyperparameters[inputs.lengths])[inputs.variable]
    scaled = x[:, pilot.inputs[inputs.features]] / lengths
    errors = outliers.rough_errors(scaled, transform(pilot.warp, values)) / np.sqrt(variances)
    rows = np.flatnonzero(~outliers.isolated(scaled, errors) | table.is_graded)

    standardized = (values[rows] - pilot.warp.offset) / pilot.warp.scale
    warp = pilot.warp.model_copy(update={"span": (standardized.min(), standardized.max())})
    straight = warp.model_copy(update={"below": 0, "above": 0})
    judged = rng.permutation(rows)[: outliers.ROUGH_ROWS]
    deviances = [_deviance(one, scaled[judged], values[judged]) for one in (straight, warp)]
    if deviances[0] - deviances[1] < BEND_GAIN:
        warp = straight
    warp = rescaled(warp, float(transform(warp, values[rows]).std()) or 1)
    precisions = 1 / variances[rows]
    return Prepared(
        warp=warp,
        inputs=tuple(table.with_plain_inputs().inputs.tolist()),
        rows=pack(rows),
        of_sources=pack(of_sources[rows], single_precision=True),
        values=pack(transform(warp, values[rows])),
        precisions=pack(precisions / precisions.mean()),
        held_out=pack(np.flatnonzero(_held_out(results.points[rows], rng))),
    )


def learn(task: LearnTask, rng: Rng) -> Learned:
    prepared = task.prepared
    features = Features(space_of(task.problem)).encode(unpack(task.points)[unpack(prepared.rows)])
    x = np.c_[features, unpack(prepared.of_sources)][:, list(prepared.inputs)]
    rows = Rows(x, unpack(prepared.values), unpack(prepared.precisions))
    held_out = np.isin(np.arange(len(x)), unpack(prepared.held_out))
    learner, predictions = LEARNERS[task.learner].train(rows, held_out, rng)
    state = {name: pack(array) for name, array in learner.state.items()}
    return Learned(state=state, held_out=pack(predictions))


def _as_sites(
    pilot: FittedModel, x: Floats, values: Floats, stds: Floats, sides: Floats
) -> tuple[Floats, Floats]:
    """Each row's value in the user's units, and its variance on the pilot's scale."""
    low, given, high = transform(pilot.warp, values + np.outer([-1, 0, 1], stds))
    variances = max(pilot.model.noise, LEAST_ERROR) ** 2 + ((high - low) / 2) ** 2
    rows = np.flatnonzero(sides)
    mean, std = pilot.moments(x[rows])
    site_values, site_variances = censoring.sites(
        mean, std**2 + variances[rows], given[rows], sides[rows] * np.sign(pilot.warp.scale)
    )
    variances[rows] += site_variances
    values = values.copy()
    values[rows] = untransform(pilot.warp, site_values)
    return values, variances


def _deviance(warp: Warp, points: Floats, values: Floats) -> float:
    """Minus twice a rough model's log likelihood for each row, with the warp's slope counted."""
    errors = outliers.rough_errors(points, transform(warp, values))
    stretches = stretch((values - warp.offset) / warp.scale, warp.below, warp.above)
    return float(np.log(np.mean(errors**2) + 1e-300) + 2 * np.log(stretches).mean())


def _held_out(points: Floats, rng: Rng) -> Bools:
    """Replicates are held out together, or they would vouch for each other."""
    distinct, group = distinct_rows(points)
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(points))
    return np.asarray(rng.permutation(len(distinct))[group] < share * len(distinct))
