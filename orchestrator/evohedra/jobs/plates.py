"""Which jobs are on a plate, what they share, and which of them still lack a result.

A job's *slot* is its place in the order of its plate, and a replacement takes the one that was
freed.
"""

import itertools

from evohedra.jobs.transitions import UNSPENT
from evohedra.state import rules, versions
from evohedra.state.repository import Repository
from evohedra.state.result_pages import result_table
from evohedra_schemas.base import Point
from evohedra_schemas.records import (
    CampaignRecord,
    Job,
)


def jobs_on(repository: Repository, plate: int) -> list[Job]:
    """Those that were not rejected or withdrawn."""
    # A job that waits for the next plate belongs to the generation before it. The next
    # generation's jobs are stored before the campaign counts it.
    numbers = range(plate - 1, repository.campaign().generation + 2)
    jobs = [job for number in numbers for job in repository.find(Job, generation=number)]
    return [job for job in jobs if job.plate == plate and job.state not in UNSPENT]


def free_slots(repository: Repository, plate: int, count: int) -> list[int]:
    taken = {job.slot for job in jobs_on(repository, plate)}
    return list(itertools.islice((slot for slot in itertools.count() if slot not in taken), count))


def shared_values(repository: Repository, campaign: CampaignRecord, plate: int) -> Point:
    """What a job that joins this plate must have in common with those that are still allowed."""
    names = [name for name, variable in campaign.problem.columns.items() if variable.shared]
    if not names:
        return {}
    jobs = jobs_on(repository, plate)
    jobs = [job for job in jobs if job.purpose != "control" and not job.is_blank]
    if jobs and len(campaign.problems) > 1:
        broken = rules.broken_by_jobs(campaign, jobs)
        jobs = [job for job, rule in zip(jobs, broken, strict=True) if not rule]
    if not jobs:
        return {}
    point = versions.restated(campaign.problem, jobs[0].point)
    return {name: point[name] for name in names}


def lacking_results(repository: Repository, campaign: CampaignRecord) -> dict[str, list[str]]:
    """For each objective that needs a model, the jobs that have other results and not that one."""
    if len(campaign.problem.measured) == 1:
        return {}
    rows = result_table(repository, campaign).results
    is_told_of_job = rows.has_values & ~rows.imported
    wanted = [{one.name for one in problem.learned} for problem in campaign.problems]
    found = {}
    for name in (objective.name for objective in campaign.problem.learned):
        lacking = rows[is_told_of_job & rows.lacks(campaign.problem, name)]
        pairs = zip(lacking.trial, lacking.problem_version, strict=True)
        if ids := [trial for trial, version in pairs if name in wanted[version - 1]]:
            found[name] = ids
    return found


def partly_told(repository: Repository, campaign: CampaignRecord) -> list[Job]:
    """The jobs that stay on their plate, since they lack one of their results."""
    ids = {id for some in lacking_results(repository, campaign).values() for id in some}
    jobs = repository.get(Job, ids).values() if ids else ()
    return [job for job in jobs if job.asked and job.state == "done"]
