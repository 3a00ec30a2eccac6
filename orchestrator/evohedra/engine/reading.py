"""Reads from the store what a generation or a prediction is computed from."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from evohedra.engine import upgrades
from evohedra.engine.inputs import GenerationInputs
from evohedra.engine.training import Models
from evohedra.state import suspects, versions
from evohedra.state.repository import Repository
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import (
    CampaignRecord,
    Generation,
    GlobalModelRecord,
    Individual,
    Job,
    ModelRecord,
)
from evohedra_worker import Keys, Observations, keys

MAX_PENDING = 1000
"""Pending jobs are sampled jointly with the candidates, which is cubic in their number."""


def read_observations(
    repository: Repository, campaign: CampaignRecord, generation: Generation
) -> Observations:
    """The results that a generation froze, under the problem as it was then."""
    generations = [*repository.generations(generation.generation - 1), generation]
    results = repository.results([id for one in generations for id in one.learned])
    problem = versions.widened(campaign.problems[: generation.problem_version], results)
    last: Observations | None = repository.derived.get("observations")
    if last and last.problem == problem:
        observations = last.updated(results)
    else:
        observations = Observations(problem, results)
    repository.derived["observations"] = observations
    return observations


def read_inputs(
    repository: Repository, campaign: CampaignRecord, generation: Generation
) -> GenerationInputs:
    """The inputs that a generation froze when it began."""
    number = generation.generation
    observations = read_observations(repository, campaign, generation)
    earlier = repository.generations(number - 1)
    model_only = None
    if earlier and earlier[-1].model_only:
        model_only = repository.find(Individual, states=["model-only"], generation=number - 1)

    jobs = repository.unchanging(Job)
    withdrawn = set(generation.withdrawn)
    is_planned = [job.generation < number and id not in withdrawn for id, job in jobs.items()]
    planned = _job_keys(repository, observations, jobs)[np.array(is_planned, bool)]
    return GenerationInputs(
        number=number,
        observations=observations,
        stated_problem=campaign.problems[generation.problem_version - 1],
        crashed=observations.encode([jobs[id].point for id in generation.failed]),
        pending=observations.encode([jobs[id].point for id in generation.pending[-MAX_PENDING:]]),
        taken=np.r_[planned, observations.keys],
        earlier=earlier,
        model_only=model_only,
    )


def _job_keys(repository: Repository, observations: Observations, jobs: Mapping[str, Job]) -> Keys:
    """The key of each job's point. The repository only ever adds jobs after those that it had."""
    problem, known = repository.derived.get("job keys", (None, None))
    if problem != observations.problem:
        known = np.empty(0, np.uint64)
    added = [job.point for job in itertools.islice(jobs.values(), len(known), None)]
    known = np.r_[known, keys(observations.space, observations.encode(added))]
    repository.derived["job keys"] = observations.problem, known
    return np.asarray(known[: len(jobs)])


def read_latest(
    repository: Repository, problems: Sequence[Problem], crashed_ids: Sequence[str]
) -> GenerationInputs:
    """Inputs for predicting: every result but the suspect ones, and no point is ruled out."""
    results = suspects.believed(repository)
    observations = Observations(versions.widened(problems, results), results)
    jobs = repository.get(Job, crashed_ids)
    return GenerationInputs(
        number=1,  # Always the same seeds, so that the same results give the same predictions.
        observations=observations,
        stated_problem=problems[-1],
        crashed=observations.encode([jobs[id].point for id in crashed_ids]),
        pending=observations.encode([]),
        taken=np.empty(0, np.uint64),
    )


def read_models(repository: Repository, generation: Generation) -> Models:
    """The stored models that a generation searched on."""
    problem = repository.campaign().problems[generation.problem_version - 1]
    clusters = repository.get(ModelRecord, generation.models)
    global_models = repository.get(GlobalModelRecord, generation.global_models)
    return Models(
        [upgrades.trained(problem, clusters[id].trained) for id in generation.models],
        [global_models[id].trained for id in generation.global_models],
    )
