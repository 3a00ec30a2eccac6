"""What a model of one outcome learns from: its rows and inputs, its teachers and its scale."""

from dataclasses import replace
from typing import Any

import numpy as np

from evohedra_schemas.direction import lower_is_better
from evohedra_schemas.messages import ResultsTask, outcome_names
from evohedra_schemas.objectives import Objective
from evohedra_schemas.trained import Warp
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import TrainingSet, differ
from evohedra_worker.models.screening import Screen
from evohedra_worker.models.warp import transform
from evohedra_worker.results import Results
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.surrogate.features import Features
from evohedra_worker.surrogate.posterior import Sources

SCREENING_GENERATIONS = 20
"""Fewer than when the user asks for a screening, since this one runs in every generation."""
FEW_RESULTS = 20
"""Fewer results take the last source's scale if they fit on it. More set a scale of their own."""
SAME_UNITS_REACH = 6
"""They fit there if all lie within this many of its standard deviations from its median."""
SHARE_OF_RANGE = 0.25
"""The guess at an outcome's standard deviation, as a share of its `range`."""


def training_set(
    task: ResultsTask[Any], objective: Objective, results: Results, rng: Rng
) -> tuple[TrainingSet, list[str]]:
    """That of results which all have this outcome, with notes for the user."""
    space = space_of(task.problem)
    features = Features(space)
    column = outcome_names(task.problem).index(objective.name)
    values = results.values[:, column]
    is_seen, notes = _seen_columns(task, space, results.points, values, rng)
    table = features.training_set(results.points, values, is_seen)
    table = replace(table, stds=results.stds[:, column], sides=results.sides[:, column])
    table = replace(table, is_graded=bool(objective.levels))

    sources = Sources(space, objective.name, task.sources)
    if sources.names:
        moments = sources.moments(results.points, features.encode(results.points))
        table = table.taught_by([name.kind for name in sources.names], moments, features.count)
    if not len(values) and not sources.names:
        notes.append(f"nothing is known of {objective.name} yet")
    return replace(table, warp=_given_warp(objective, table, sources.warp)), notes


def _seen_columns(
    task: ResultsTask[Any], space: Space, points: Floats, values: Floats, rng: Rng
) -> tuple[Bools, list[str]]:
    settings = task.problem.search.method.models
    is_seen = ~space.discrete | (settings.discrete_inputs or space.discrete.all())
    if task.source and task.source.kind == "campaign" and len(points):
        # An earlier campaign's model ignores what that never varied. A fidelity may yet vary it.
        varies = np.ptp(points, axis=0) > 0
        is_seen = varies if varies.any() else is_seen
    if settings.screen is None or not len(points):
        return is_seen, []
    variables = Features(space, descriptors=False).training_set(points, values, is_seen)
    kept = Screen(variables, False, rng).select(settings.screen, rng, SCREENING_GENERATIONS).columns
    if not kept:
        return is_seen, []
    note = f"screening chose the inputs {', '.join(space.names[j] for j in kept)}"
    return np.isin(np.arange(space.size), kept), [note]


def _given_warp(objective: Objective, table: TrainingSet, of_source: Warp | None) -> Warp | None:
    """The scale for results that cannot set their own: a source's, or what the problem suggests."""
    is_few = len(table.y) < FEW_RESULTS
    if of_source and is_few and (abs(transform(of_source, table.y)) < SAME_UNITS_REACH).all():
        return of_source
    if differ(table.y, table.sides):
        return None
    offset = float(np.median(table.y)) if len(table.y) else 0.0
    if objective.levels:
        guesses = [0.5]
    else:
        stated = (objective.min, objective.max, objective.value)
        guesses = [abs(one - offset) for one in stated if one is not None]
    if objective.range:
        guesses.append(SHARE_OF_RANGE * (objective.range[1] - objective.range[0]))
    scale = next(filter(None, [*guesses, abs(offset)]), 1.0)
    return Warp(
        offset=offset, scale=-scale if lower_is_better(objective) else scale, below=0, above=0
    )
