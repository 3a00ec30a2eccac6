"""Trains the models of one source alone.

A source is an earlier campaign or a cheaper fidelity. Each is learned alone, in a task of its own,
and its models are kept until it has new results.

Shapes: n results.
"""

from dataclasses import replace

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import Fitted, SourceModel, SourceTask
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Bools, Floats, Rng, unpack
from evohedra_worker.models.choice import (
    attempt,
    by_information,
)
from evohedra_worker.models.readings import with_readings
from evohedra_worker.space.layout import space_of
from evohedra_worker.surrogate.features import Features


def train_source(task: SourceTask, rng: Rng) -> SourceModel:
    space = space_of(task.problem)
    features = Features(space)
    settings = task.problem.search.method.models
    points = unpack(task.points)
    outcomes = np.column_stack([unpack(one.values) for one in task.outcomes.values()])
    fitness = Utility(task.problem).fitness(outcomes)
    last = {one.outcome: one for one in task.last.fitted} if task.last else {}

    fitted: list[Fitted] = []
    notes = []
    for objective in task.problem.learned:
        values = unpack(task.outcomes[objective.name].values)
        rows = np.flatnonzero(~np.isnan(values))
        if not len(rows):
            continue
        if len(rows) > settings.max_rows:
            notes.append(
                f"the model of {task.source.name} learned from {settings.max_rows} of its "
                f"{len(rows):,} results (max_rows)"
            )
            order = by_information(
                points[rows] / space.width, fitness[rows], settings.max_rows, rng
            )
            rows = rows[np.sort(order[: settings.max_rows])]
        table = features.training_set(points[rows], values[rows], _seen(task, points[rows]))
        table = with_readings(table, task.outcomes[objective.name], rows)
        if objective.name in last:
            table = replace(table, start=unpack(last[objective.name].state["theta"]))
        no_folds = np.empty((0, len(rows)), np.int64)
        mirrored = lower_is_better(objective)
        process = attempt(GaussianProcess(), table, no_folds, settings, rng, mirrored)
        fitted.append(process.fitted_model.packed(objective.name))
    return SourceModel(source=task.source, fitted=tuple(fitted), notes=tuple(dict.fromkeys(notes)))


def _seen(task: SourceTask, points: Floats) -> Bools | None:
    """What a campaign never varied, it speaks for at every value. A fidelity may yet vary it."""
    varies = np.ptp(points, axis=0) > 0
    return varies if task.source.kind == "campaign" and varies.any() else None
