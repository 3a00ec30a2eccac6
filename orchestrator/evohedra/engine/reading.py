"""Reads from the store what a generation or a prediction is computed from."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from evohedra.engine import upgrades
from evohedra.engine.inputs import GenerationInputs
from evohedra.engine.training import Models
from evohedra.state import suspects, versions
from evohedra.state.repository import Repository
from evohedra_schemas.messages import CheaperJobs, SourceName
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import (
    CampaignRecord,
    EarlierResult,
    Generation,
    GlobalModelRecord,
    Individual,
    Job,
    Measurement,
    ModelRecord,
    SourceModelRecord,
)
from evohedra_worker import Floats, Keys, Observations, Sources, keys, pack

MAX_PENDING = 1000
"""Pending jobs are sampled jointly with the candidates, which is cubic in their number."""


def read_observations(
    repository: Repository, campaign: CampaignRecord, generation: Generation
) -> Observations:
    """The results that a generation froze, under the problem as it was then."""
    generations = [*repository.generations(generation.generation - 1), generation]
    ids = [id for one in generations for id in one.learned]
    results = repository.results(ids)
    stored = repository.unchanging(EarlierResult)
    earlier = [stored[id] for one in generations for id in one.learned_earlier]
    problems = campaign.problems[: generation.problem_version]
    problem, sources = _with_sources(problems, results, repository.cheaper_results(ids), earlier)
    return _observations(repository, "frozen", problem, results, sources)


def _observations(
    repository: Repository,
    use: Literal["frozen", "latest"],
    problem: Problem,
    results: Sequence[Measurement],
    sources: Sources,
) -> Observations:
    """They reuse the arrays of the last ones for the same use, or else of those for the other."""
    known: dict[str, Observations] = repository.derived.setdefault("observations", {})
    last = known.get(use) or next(iter(known.copy().values()), None)
    if last and last.problem == problem:
        observations = last.updated(results, sources)
    else:
        observations = Observations(problem, results, sources)
    known[use] = observations
    return observations


def _with_sources(
    problems: Sequence[Problem],
    results: Sequence[Measurement],
    cheaper: Sequence[Measurement],
    earlier: Sequence[EarlierResult],
) -> tuple[Problem, Sources]:
    """The problem that describes them all, and the sources: the nearest to this campaign last."""
    problem = versions.widened(problems, [*results, *cheaper, *earlier])
    campaigns = defaultdict[str, list[EarlierResult]](list)
    for result in sorted(earlier, key=lambda result: (result.source, result.id)):
        campaigns[result.source].append(result)
    fidelities = {name: list[Measurement]() for one in problems for name in one.cheaper_fidelities}
    for measurement in cheaper:
        fidelities.setdefault(str(measurement.cheaper_fidelity), []).append(measurement)
    return problem, {
        **{SourceName(kind="campaign", name=name): found for name, found in campaigns.items()},
        **{SourceName(kind="fidelity", name=name): found for name, found in fidelities.items()},
    }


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
    job_keys = _job_keys(repository, observations, jobs)
    waiting = [jobs[id] for id in generation.pending[-MAX_PENDING:]]

    def pending(fidelity: str | None) -> Floats:
        return observations.encode(
            [one.point for one in waiting if one.cheaper_fidelity == fidelity]
        )

    def taken(fidelity: str | None) -> Keys:
        is_planned = [
            job.generation < number and id not in withdrawn and job.cheaper_fidelity == fidelity
            for id, job in jobs.items()
        ]
        # What cannot be made at one fidelity cannot be made at another.
        cheaper = [
            one.point
            for one in observations.cheaper
            if one.cheaper_fidelity == fidelity or one.unmakeable
        ]
        cheaper_keys = keys(observations.space, observations.encode(cheaper))
        return np.concatenate(
            [job_keys[np.array(is_planned, bool)], observations.keys, cheaper_keys]
        )

    return GenerationInputs(
        number=number,
        observations=observations,
        stated_problem=campaign.problems[generation.problem_version - 1],
        crashed=observations.encode([jobs[id].point for id in generation.failed]),
        pending=pending(None),
        taken=taken(None),
        cheaper={
            name: CheaperJobs(pending=pack(pending(name)), taken=pack(taken(name)))
            for name in observations.problem.cheaper_fidelities
        },
        budget_left=generation.budget_left,
        unconfirmed_cost=_unconfirmed_cost(observations.problem, earlier),
        neighbours=observations.encode([jobs[id].point for id in generation.neighbours]),
        stock_left=generation.stock_left,
        jobs_left=generation.jobs_left,
        is_fixed=bool(generation.fixed),
        earlier=earlier,
        model_only=model_only,
    )


def _unconfirmed_cost(problem: Problem, generations: Sequence[Generation]) -> float:
    costs = {fidelity.name: fidelity.cost for fidelity in problem.fidelities}
    chosen = [name for one in generations if one.batch for name in one.batch.fidelities]
    return sum(costs.get(str(name), 0) for name in itertools.takewhile(bool, reversed(chosen)))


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
    earlier = list(repository.unchanging(EarlierResult).values())
    problem, sources = _with_sources(problems, results, repository.cheaper_results(), earlier)
    observations = _observations(repository, "latest", problem, results, sources)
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
    sources = repository.get(SourceModelRecord, generation.source_models)
    return Models(
        [upgrades.trained(problem, clusters[id].trained) for id in generation.models],
        [global_models[id].trained for id in generation.global_models],
        [sources[id].trained for id in generation.source_models],
    )
