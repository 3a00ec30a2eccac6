"""Says what a generation's search is asked for, given its inputs. Nothing here reads or runs."""

import numpy as np

from evohedra.engine.inputs import GenerationInputs
from evohedra_schemas.base import Point
from evohedra_schemas.messages import BatchRequest, ClassifyTask, PackedResults, SearchRequest
from evohedra_worker import Floats, Results, keys, pack, unpack

MAX_TRIED = 400
"""A batch keeps away from this many points that are tried and say nothing of the goals."""


def search_request(inputs: GenerationInputs, count: int, shared: Point) -> SearchRequest:
    budget = inputs.problem.search.budget
    spent = sum(generation.size for generation in inputs.emitted if not generation.model_only)
    return SearchRequest(
        generation=inputs.number,
        batch=_batch_request(inputs, count, shared),
        failures=classify(inputs),
        progress=min(spent / budget, 1) if budget else 0,
        model_only=_model_only(inputs),
    )


def classify(inputs: GenerationInputs) -> ClassifyTask | None:
    """None if no evaluation has failed."""
    points = inputs.evaluated_points
    makeable = ~inputs.evaluated.unmakeable
    if makeable.all() and not len(inputs.crashed):
        return None
    return ClassifyTask(
        problem=inputs.problem,
        generation=inputs.number,
        succeeded=pack(points[makeable]),
        crashed=pack(inputs.crashed),
        unmakeable=pack(points[~makeable]),
    )


def _model_only(inputs: GenerationInputs) -> PackedResults | None:
    if inputs.model_only is None:
        return None
    names = inputs.observations.names
    means = [
        [one.predicted[name].mean if name in one.predicted else np.nan for name in names]
        for one in inputs.model_only
    ]
    values = np.reshape(means, (-1, len(names)))
    points = inputs.encode([one.point for one in inputs.model_only])
    return Results(points, values, *np.zeros((2, *values.shape))).packed()


def _batch_request(inputs: GenerationInputs, count: int, shared: Point) -> BatchRequest:
    taken, uses = np.unique_counts(inputs.taken)
    is_only_use = np.isin(keys(inputs.observations.space, inputs.crashed), taken[uses == 1])
    return BatchRequest(
        pending=pack(_awaited(inputs)),
        tried=pack(_tried(inputs)),
        crashed_once=pack(inputs.crashed[is_only_use]),
        taken=pack(taken),
        count=count,
        shared=shared,
        is_fixed=inputs.is_fixed,
        neighbours=None if inputs.neighbours is None else pack(inputs.neighbours),
        stock_left=inputs.stock_left,
        jobs_left=inputs.jobs_left,
        cheaper=dict(inputs.cheaper),
        budget_left=inputs.budget_left,
        unconfirmed_cost=inputs.unconfirmed_cost,
    )


def _awaited(inputs: GenerationInputs) -> Floats:
    """The points of the open jobs, and of the latest results that have no goal's value yet."""
    observations = inputs.observations
    goals = [observations.names.index(goal.name) for goal in inputs.problem.goals]
    is_waiting = ~observations.results.known[:, goals].any(1)
    return np.vstack([observations.results.points[is_waiting][-MAX_TRIED:], inputs.pending])


def _tried(inputs: GenerationInputs) -> Floats:
    cheaper = [unpack(jobs.pending) for jobs in inputs.cheaper.values()]
    parts = [inputs.evaluated_points[-MAX_TRIED:], inputs.crashed, inputs.pending, *cheaper]
    return np.vstack(parts)[-MAX_TRIED:]
