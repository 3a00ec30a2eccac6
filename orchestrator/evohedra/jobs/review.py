"""Checks the jobs that may yet be evaluated against a new version of the problem."""

from collections.abc import Sequence

from evohedra.jobs import batches, controls, plates
from evohedra.jobs.transitions import OPEN, Event, after, change, is_unseen
from evohedra.state import rules, versions
from evohedra.state.repository import Repository
from evohedra_schemas.records import CampaignRecord, Individual, Job


def unseen_suggestions(repository: Repository, jobs: Sequence[Job]) -> list[Job]:
    """Those of the jobs that a generation chose, and that nobody has ever had."""
    untouched = [job for job in jobs if is_unseen(job) and not (job.started or job.failures)]
    # Replicates, the user's own points and individuals that the user picked are no suggestions.
    individuals = repository.get(Individual, [job.id for job in untouched])
    suggested = {one.id for one in individuals.values() if one.state == "suggested"}
    return [job for job in untouched if job.id in suggested and not job.dosed]


def verdicts(
    repository: Repository, campaign: CampaignRecord, jobs: Sequence[Job]
) -> tuple[dict[str, str | None], set[str]]:
    """The rule that each job breaks, if any, and those that nobody has seen and that must go."""
    broken = rules.broken_by_jobs(campaign, jobs)
    rule_of = {job.id: rule for job, rule in zip(jobs, broken, strict=True)}
    # Nothing that is under way or done is held against a new rule about batches.
    unseen = list(filter(is_unseen, jobs))
    for plate in {job.plate for job in unseen}:
        if rule := batches.broken_rule(repository, campaign, plate):
            rule_of |= {j.id: rule for j in unseen if j.plate == plate and not j.cheaper_fidelity}
    columns = campaign.problem.columns.keys()
    suggestions = unseen_suggestions(repository, unseen)
    outdated = {
        job.id
        for job in suggestions
        if versions.in_todays_columns(campaign.problems, job.point).keys() != columns
    }
    if any(problem.controls for problem in campaign.problems):
        for plate in {job.plate for job in suggestions}:
            if controls.are_outdated(campaign, plates.jobs_on(repository, plate)):
                outdated.update(job.id for job in suggestions if job.plate == plate)
    return rule_of, outdated | {job.id for job in unseen if rule_of[job.id]}


def review(repository: Repository, campaign: CampaignRecord) -> None:
    """Withdraws unseen jobs that are no longer allowed, and flags those already handed out."""
    jobs = repository.find(Job, states=(*OPEN, "failed"))
    rule_of, to_go = verdicts(repository, campaign, jobs)
    suggestions = {job.id for job in unseen_suggestions(repository, jobs)}

    def reviewed(job: Job) -> Job | None:
        rule = rule_of[job.id]
        if job.id in to_go and is_unseen(job):
            # A withdrawn job is replaced, which one that waits for the next plate need not be.
            # It also leaves the export, where one that a person has asked for must stay.
            is_replaced = job.id in suggestions and job.plate <= campaign.generation
            event: Event = "withdraw" if is_replaced else "cancel"
            return after(job, event, flag=rule)
        return None if rule == job.flag else job.model_copy(update={"flag": rule})

    change(repository, rule_of, reviewed)
    repository.replace([campaign.model_copy(update={"reviewed": len(campaign.problems)})])
