"""Turns a selected batch into individuals and jobs. Safe to repeat: their ids are derived."""

import itertools
from collections.abc import Iterator
from typing import Any

from evohedra.engine import upgrades
from evohedra.engine.inputs import GenerationInputs
from evohedra.engine.predictions import Predictions, predictions
from evohedra.jobs import controls
from evohedra.state import rules
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.messages import Batch
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Generation, Individual, Job, Measurement
from evohedra_worker import unpack

MIN_ID_DIGITS = 3
MAX_OUTDATED = 3
"""So many batches in a row are held back. A steady stream of imports must not stop all work."""


def emit_jobs(
    repository: Repository,
    campaign: CampaignRecord,
    inputs: GenerationInputs,
    generation: Generation,
) -> None:
    assert generation.batch
    batch = upgrades.batch(inputs.problem, generation.batch)
    digits = max(MIN_ID_DIGITS, len(str(batch.chosen.points.shape[0] + len(generation.controls))))
    # The campaign's name is in the id so that a plate cannot be told to the wrong one.
    name = generation.name or generation.campaign
    ids = (f"{name}-g{generation.id}-{n:0{digits}}" for n in itertools.count(1))
    individuals = _individuals(inputs, generation, batch, ids, generation.model_only)
    if individuals:
        individuals += _controls(inputs.stated_problem, generation, individuals[0].point, ids)
    unpicked = []
    if batch.unpicked:
        unpicked = _individuals(inputs, generation, batch.unpicked, ids, model_only=True)
    repository.insert(individuals + unpicked)
    if not generation.model_only:
        slots = generation.slots or range(len(individuals))
        jobs = [
            Job.of(one, one.id, generation.plate, slot)
            for one, slot in zip(individuals, slots, strict=False)
        ]
        if _is_outdated(repository, inputs, generation):
            jobs = [job.model_copy(update={"state": "withdrawn"}) for job in jobs]
        repository.insert(jobs)

    def advanced(campaign: CampaignRecord) -> dict[str, Any]:
        # If the problem changed while this was computed, its jobs need a review.
        reviewed = min(campaign.reviewed, generation.problem_version)
        return {"generation": max(campaign.generation, generation.generation), "reviewed": reviewed}

    repository.amend(advanced, campaign)


def _controls(
    problem: Problem, generation: Generation, shared: Point, ids: Iterator[str]
) -> list[Individual]:
    """But for a standard that this plate's shared values do not allow."""
    individuals = []
    for name in generation.controls:
        point = controls.point_of(problem, name, shared)
        is_blank = all(value is None for value in point.values())
        if is_blank or rules.broken(problem, [point]) == [None]:
            individual = Individual(
                campaign=generation.campaign,
                id=next(ids),
                generation=generation.generation,
                point=point if is_blank else rules.as_pipetted(problem, point),
                control=name,
            )
            individuals.append(individual)
    return individuals


def _is_outdated(repository: Repository, inputs: GenerationInputs, generation: Generation) -> bool:
    """The plan would withdraw its jobs too, but an evaluator that is waiting would be quicker."""
    withdrawn = [len(one.withdrawn) for one in (*inputs.emitted[-MAX_OUTDATED:], generation)]
    if sum(before < after for before, after in itertools.pairwise(withdrawn)) >= MAX_OUTDATED:
        return False
    known = generation.amendments
    return known is not None and repository.amendments(repository.tally(Measurement)) > known


def _individuals(
    inputs: GenerationInputs,
    generation: Generation,
    batch: Batch,
    ids: Iterator[str],
    model_only: bool,
) -> list[Individual]:
    points = inputs.decode(unpack(batch.chosen.points))
    parent_rows = unpack(batch.chosen.parents)
    predicted: list[Predictions] = [{} for _ in points]
    if batch.forecasts:
        predicted = predictions(inputs.observations, unpack(batch.forecasts))

    individuals = []
    for row, point in enumerate(points):
        parents = [generation.parents[parent] for parent in parent_rows[row] if parent >= 0]
        # The models predict the last fidelity, which says little of what a cheaper job will show.
        cheaper = batch.fidelities[row] if batch.fidelities else None
        individual = Individual(
            campaign=generation.campaign,
            id=next(ids),
            generation=generation.generation,
            state="model-only" if model_only else "suggested",
            point=point,
            cheaper_fidelity=cheaper,
            parents=tuple(dict.fromkeys(parents)),
            predicted={} if cheaper else predicted[row],
        )
        individuals.append(individual)
    return individuals
