"""Reads from the store what a generation or a prediction is computed from."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evohedra.engine.inputs import GenerationInputs
from evohedra.state import versions
from evohedra.state.plate_effects import Adjusted, adjusted
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra.state.result_pages import result_table
from evohedra.state.result_table import told_columns
from evohedra_schemas.base import Point
from evohedra_schemas.messages import CheaperJobs, outcome_names
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import (
    CampaignRecord,
    EarlierResult,
    Generation,
    Individual,
    Job,
)
from evohedra_schemas.trained import SourceName
from evohedra_worker import Floats, Keys, Observations, Results, encode, keys, pack, space_of

MAX_PENDING = 1000
"""Pending jobs are sampled jointly with the candidates, which is cubic in their number."""


def read_latest(
    repository: Repository,
    campaign: CampaignRecord,
    problem: Problem,
    crashed: Sequence[str],
    labels: Sequence[Point] = (),
) -> GenerationInputs:
    """Inputs for predicting under the search of `problem`: every result so far, and no open job.

    The models also get a place for any further `labels`.
    """
    ranking = rank(repository, campaign)
    inputs = _inputs(
        [*campaign.problems[:-1], problem],
        ranking.adjusted,
        ranking.suspect_trials,
        repository.earlier("counts"),
        labels,
    )
    jobs = repository.get(Job, crashed)
    return replace(inputs, crashed=inputs.encode([jobs[id].point for id in crashed]))


def read_frozen(
    repository: Repository, campaign: CampaignRecord, generation: Generation
) -> GenerationInputs:
    """The results that a generation froze, under the problem as it was then, and no jobs."""
    generations = [*repository.generations(generation.generation - 1), generation]
    problems = campaign.problems[: generation.problem_version]
    ids = {id for one in generations for id in one.learned}
    then = campaign.model_copy(update={"problems": problems})
    table = result_table(repository, then, len(ids))
    if not ids.issubset(table.id):
        table = result_table(repository, then)
    if len(ids) < len(table):
        table = table[np.array([id in ids for id in table.id], bool)]
    learned_earlier = [id for one in generations for id in one.learned_earlier]
    stored = repository.unchanging(EarlierResult) if learned_earlier else {}
    changed = repository.earlier_states(generation.source_changes)
    uncounted = {id for id, (_, state) in changed.items() if state != "counts"}
    earlier = [stored[id] for id in learned_earlier if id not in uncounted]
    suspects = set(generation.suspects)
    return _inputs(problems, adjusted(repository, problems, table, suspects), suspects, earlier)


def _inputs(
    problems: Sequence[Problem],
    on_average_plate: Adjusted,
    suspects: set[str],
    earlier: Collection[EarlierResult],
    further_labels: Sequence[Point] = (),
) -> GenerationInputs:
    table = on_average_plate.table
    evaluated = table.results.followed_by([table.cheaper])
    labels = [*evaluated.labels_used(problems), *further_labels]
    problem = versions.with_labels_of(problems, labels, [one.point for one in earlier])
    problem = versions.with_assumed(problem, table.results.usual_values(problems))
    results = evaluated.for_models(problems, problem)

    campaigns = defaultdict[str, list[EarlierResult]](list)
    for result in sorted(earlier, key=lambda result: (result.source, result.id)):
        campaigns[result.source].append(result)
    sources = {
        SourceName(kind="campaign", name=name): _of_campaign(problem, found)
        for name, found in campaigns.items()
    }
    for name in dict.fromkeys(name for one in problems for name in one.cheaper_fidelities):
        is_of_fidelity = evaluated.has_values & (evaluated.cheaper_fidelity == name)
        sources[SourceName(kind="fidelity", name=name)] = results[is_of_fidelity]

    teaches = evaluated.has_values & ~evaluated.is_cheaper & ~evaluated.of_trials(suspects)
    rows = evaluated[teaches]
    # What cannot be made at one fidelity cannot be made at another.
    is_taken = ~evaluated.is_cheaper | evaluated.unmakeable
    return GenerationInputs(
        number=1,  # A prediction has these seeds, so that the same results give the same answer.
        observations=Observations(
            problem,
            results[teaches],
            sources,
            is_allowed=~rows.is_ruled_out,
            plate_spreads=on_average_plate.spreads,
        ),
        rows=rows,
        evaluated=evaluated,
        evaluated_points=results.points,
        stated_problem=problems[-1],
        crashed=results.points[:0],
        pending=results.points[:0],
        taken=keys(space_of(problem), results.points[is_taken]),
    )


def _of_campaign(problem: Problem, earlier: Sequence[EarlierResult]) -> Results:
    """With the objectives that formulas give."""
    space = space_of(problem)
    names = outcome_names(problem)
    points = encode(space, [one.point for one in earlier])
    results = Results(points, *told_columns(names, earlier))
    measured = {one.name: results.values[:, names.index(one.name)] for one in problem.learned}
    for column, objective in enumerate(problem.searched):
        if objective.formula:
            results.values[:, column] = space.evaluate(objective.name, points, measured)
    return results


def read_inputs(
    repository: Repository, campaign: CampaignRecord, generation: Generation
) -> GenerationInputs:
    """The inputs that a generation froze when it began."""
    number = generation.generation
    frozen = read_frozen(repository, campaign, generation)
    emitted = repository.generations(number - 1)
    model_only = None
    if emitted and emitted[-1].model_only:
        model_only = repository.find(Individual, states=["model-only"], generation=number - 1)

    jobs = repository.unchanging(Job)
    withdrawn = set(generation.withdrawn)
    job_keys = _job_keys(repository, frozen, jobs)
    waiting = [jobs[id] for id in generation.pending[-MAX_PENDING:] if not jobs[id].is_blank]

    def pending(fidelity: str | None) -> Floats:
        return frozen.encode([one.point for one in waiting if one.cheaper_fidelity == fidelity])

    def taken(fidelity: str | None) -> Keys:
        is_planned = [
            job.generation < number
            and id not in withdrawn
            and job.cheaper_fidelity == fidelity
            and not job.is_blank
            for id, job in jobs.items()
        ]
        is_told = frozen.evaluated.is_cheaper & (frozen.evaluated.cheaper_fidelity == fidelity)
        told = keys(frozen.observations.space, frozen.evaluated_points[is_told])
        return np.concatenate([job_keys[np.array(is_planned, bool)], frozen.taken, told])

    return replace(
        frozen,
        number=number,
        crashed=frozen.encode([jobs[id].point for id in generation.failed]),
        pending=pending(None),
        taken=taken(None),
        cheaper={
            name: CheaperJobs(pending=pack(pending(name)), taken=pack(taken(name)))
            for name in frozen.problem.cheaper_fidelities
        },
        budget_left=generation.budget_left,
        unconfirmed_cost=_unconfirmed_cost(frozen.problem, emitted),
        neighbours=frozen.encode([jobs[id].point for id in generation.neighbours]),
        stock_left=generation.stock_left,
        jobs_left=generation.jobs_left,
        is_fixed=bool(generation.fixed),
        emitted=emitted,
        model_only=model_only,
    )


def _unconfirmed_cost(problem: Problem, generations: Sequence[Generation]) -> float:
    costs = {fidelity.name: fidelity.cost for fidelity in problem.fidelities}
    chosen = [name for one in generations if one.batch for name in one.batch.fidelities]
    return sum(costs.get(str(name), 0) for name in itertools.takewhile(bool, reversed(chosen)))


def _job_keys(repository: Repository, inputs: GenerationInputs, jobs: Mapping[str, Job]) -> Keys:
    """The key of each job's point. The repository only ever adds jobs after those that it had."""
    problem, known = repository.cache.get("job keys", (None, None))
    if problem != inputs.problem:
        known = np.empty(0, np.uint64)
    added = [job.point for job in itertools.islice(jobs.values(), len(known), None)]
    known = np.r_[known, keys(inputs.observations.space, inputs.encode(added))]
    repository.cache["job keys"] = inputs.problem, known
    return np.asarray(known[: len(jobs)])
