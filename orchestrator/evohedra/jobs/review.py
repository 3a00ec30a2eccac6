"""Checks the jobs that may yet be evaluated against a new version of the problem."""

from evohedra.jobs import batches
from evohedra.jobs.transitions import OPEN, Event, after, change, is_unseen
from evohedra.state import rules, versions
from evohedra.state.repository import Repository
from evohedra_schemas.records import CampaignRecord, Job


def review(repository: Repository, campaign: CampaignRecord) -> None:
    """Withdraws unseen jobs that are no longer allowed, and flags those already handed out."""
    jobs = repository.find(Job, states=(*OPEN, "failed"))
    broken = rules.broken_by_jobs(campaign, jobs)
    rule_of = {job.id: rule for job, rule in zip(jobs, broken, strict=True)}
    # Nothing that is under way or done is held against a new rule about batches.
    unseen = list(filter(is_unseen, jobs))
    for plate in {job.plate for job in unseen}:
        if rule := batches.broken(repository, campaign, plate):
            rule_of |= {j.id: rule for j in unseen if j.plate == plate and not j.cheaper_fidelity}

    def reviewed(job: Job) -> Job | None:
        rule = rule_of[job.id]
        if rule and is_unseen(job):
            # A withdrawn job is replaced, which one that waits for the next plate need not be.
            event: Event = "cancel" if job.plate > campaign.generation else "withdraw"
            return after(job, event, flag=rule)
        point = versions.restated(campaign.problem, job.point)
        if rule:  # It goes on showing what it has of components that are gone.
            point = job.point | point
        new = job.model_copy(update={"flag": rule, "point": point})
        return None if new == job else new

    change(repository, rule_of, reviewed)
    repository.replace([campaign.model_copy(update={"reviewed": len(campaign.problems)})])
