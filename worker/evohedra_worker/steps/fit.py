"""Cross-validates one architecture on a user's table."""

import numpy as np

from evohedra_schemas.messages import Assessment, FitTask
from evohedra_worker.arrays import Rng, pack, unpack
from evohedra_worker.models import features
from evohedra_worker.models.choice import attempt, split
from evohedra_worker.space.layout import space_of


def fit(task: FitTask, rng: Rng) -> Assessment:
    space, search = space_of(task.problem), task.problem.search
    table = features.table(space, unpack(task.points), unpack(task.values))
    # Not the task's own generator: every architecture gets the same folds.
    folds = split(table.x, search.method.models, np.random.default_rng(search.seed))
    trial = attempt(task.architecture, table, folds, search.method.models, rng)
    tested = trial.predictor.forecast(features.features(space, unpack(task.test_points)))[0]
    return Assessment(score=trial.score, fitted=trial.predictor.message(), tested=pack(tested))
