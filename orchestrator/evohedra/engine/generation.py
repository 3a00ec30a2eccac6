"""One generation, top to bottom.

Step 1 is done when the driver first writes the generation's record, which freezes the results that
it learns from. All that follows is a function of those, so any orchestrator can go on from the
record. `evohedra_worker.generation` has steps 2 to 6.
"""

import functools
from collections.abc import Mapping
from typing import Any

from evohedra.engine.ahead import models_ahead
from evohedra.engine.emission import emit_jobs
from evohedra.engine.evolution_control import results_lacking
from evohedra.engine.inputs import GenerationInputs
from evohedra.engine.reading import read_inputs
from evohedra.engine.requests import search_request
from evohedra.engine.stored_models import read_models, store_models
from evohedra.runners.base import Runner, Wanted
from evohedra.state.repository import Repository, now
from evohedra_schemas.families import GaussianProcess
from evohedra_schemas.messages import GenerationTask
from evohedra_schemas.records import CampaignRecord, Generation
from evohedra_schemas.trained import Models
from evohedra_worker import outgrown_soon, search, train_models

SECONDS_PER_RESULT = 0.001
"""Roughly what a generation computes for each result that it learns from."""
MAX_SMALL_RESULTS = 400
MAX_SMALL_BATCH = 100
"""Up to these, nearly every step is one short task, and messages would cost more than they save."""


def compute(
    repository: Repository,
    runner: Runner,
    campaign: CampaignRecord,
    generation: Generation,
    wanted: Wanted,
) -> None:
    """Does the steps that are left. Where another orchestrator was first, its batch stands."""
    # One generation is over about as soon as a pool has started, so only a second one asks for it.
    goes_on = "select" in runner.seconds or "generation" in runner.seconds
    if goes_on and campaign.problem.search.method.models.candidates and generation.state != "emit":
        generations = [*repository.generations(campaign.generation), generation]
        runner.expect(sum(len(one.learned) for one in generations) * SECONDS_PER_RESULT)
    inputs = read_inputs(repository, campaign, generation)
    if generation.state != "emit":
        generation = _choose_batch(repository, runner, campaign, generation, inputs, wanted)
    if (latest := repository.campaign()).state == "running":
        emit_jobs(repository, latest, inputs, generation)


def _choose_batch(
    repository: Repository,
    runner: Runner,
    campaign: CampaignRecord,
    generation: Generation,
    inputs: GenerationInputs,
    wanted: Wanted,
) -> Generation:
    """Steps 2 to 6. Gives the record with its models and its batch."""
    observations = inputs.observations
    run = functools.partial(runner.run, wanted=wanted)
    request = search_request(inputs, generation.size - len(generation.controls), generation.shared)
    last, models, trains = _models_to_start_from(repository, generation, inputs)

    def stored(models: Models) -> dict[str, Any]:
        return store_models(repository, models, generation.generation, campaign.renamed, last)

    if _is_small(inputs, generation):
        task = GenerationTask(
            problem=inputs.problem,
            generation=inputs.number,
            observations=observations.packed(),
            models=models,
            trains=trains,
            request=request,
        )
        (computed,) = run([task])
        models, found = computed.models, computed.found
        model_ids = stored(models)
    else:
        if trains:
            is_foreseen = _has_only_new_results(generation, last)
            ahead = models_ahead(repository, campaign, last, run) if is_foreseen else []
            models = train_models(observations, inputs.number, models, run, ahead)
        model_ids = stored(models)
        generation = _record(repository, generation, {"state": "allot"} | model_ids)
        found = search(observations, models, request, run)

    parents = inputs.rows.individual[list(found.parents)]
    changes = {
        "state": "emit",
        "server": "",
        "parents": (*parents, *(one.id for one in inputs.model_only or ())),
        "shared": found.shared,
        "batch": found.batch,
        "selected": now(),
        "models_ahead": len(outgrown_soon(observations, models.global_models, generation.size)),
        "idle_sources": tuple(observations.idle_sources()),
        "allotment": None,
        "offspring": (),
    }
    return _record(repository, generation, changes | model_ids)


def _models_to_start_from(
    repository: Repository, generation: Generation, inputs: GenerationInputs
) -> tuple[Generation, Models, bool]:
    """The latest generation that has models, those models, and whether new ones must be trained."""
    observations = inputs.observations
    problem = inputs.problem
    is_too_early = results_lacking(problem, len(observations.results)) and not (
        observations.sources or generation.model_only
    )
    can_learn = observations.measured or observations.sources
    if is_too_early or not (can_learn and problem.search.method.models.candidates):
        return generation, Models(), False
    last = next((one for one in [generation, *inputs.emitted[::-1]] if one.models), generation)
    models = read_models(repository, last)
    is_current = last is generation or _knows_no_more(generation, last)
    # They may be those of an earlier release, or of outcomes that were renamed since.
    return last, models, not (is_current and models.are_of(problem))


def _knows_no_more(generation: Generation, last: Generation) -> bool:
    return (
        generation.generation == last.generation + 1
        and not (generation.learned or generation.learned_earlier)
        and generation.problem_version == last.problem_version
        and generation.source_changes == last.source_changes
    )


def _has_only_new_results(generation: Generation, last: Generation) -> bool:
    """Whether nothing was imported, corrected or updated since the generation before."""
    basis = {"problem_version", "amendments"}
    is_next = generation.generation == last.generation + 1
    return is_next and generation.model_dump(include=basis) == last.model_dump(include=basis)


def _is_small(inputs: GenerationInputs, generation: Generation) -> bool:
    """Other families of models can be slow at any size, and may be meant for certain workers."""
    settings = inputs.problem.search
    return (
        inputs.observations.count <= min(MAX_SMALL_RESULTS, settings.method.models.max_rows)
        and generation.size <= MAX_SMALL_BATCH
        and settings.effort == 1
        and all(isinstance(one, GaussianProcess) for one in settings.method.models.candidates)
    )


def _record(
    repository: Repository, generation: Generation, changes: Mapping[str, Any]
) -> Generation:
    """The record with the changes, unless it has a batch by now."""
    while generation.state != "emit":
        if replaced := repository.replace([generation.model_copy(update=changes)]):
            return replaced[0]
        generation = repository.generation(generation.generation) or generation
    return generation
