"""Checks the open jobs against a new version of the problem."""

from evohedra.jobs.leases import change
from evohedra.jobs.transitions import OPEN, after, is_unseen
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra.state.rules import broken_rules
from evohedra_schemas.records import CampaignRecord, Job


def review(repository: Repository, campaign: CampaignRecord) -> None:
    """Withdraws unseen jobs that are no longer allowed, and flags those already handed out."""
    jobs = repository.find(Job, states=(*OPEN, "failed"))
    rules = broken_rules(campaign, [job.point for job in jobs])
    broken = dict(zip((job.id for job in jobs), rules, strict=True))

    def reviewed(job: Job) -> Job | None:
        point, rule = versions.restated(campaign.problem, job.point), broken[job.id]
        if rule and is_unseen(job):
            # A withdrawn job is replaced, which one that waits for the next plate need not be.
            return after(
                job, "cancel" if job.plate > campaign.generation else "withdraw", flag=rule
            )
        new = job.model_copy(update={"flag": rule, "point": job.point | point if rule else point})
        return None if new == job else new

    change(repository, broken, reviewed)
    repository.replace([campaign.model_copy(update={"reviewed": len(campaign.problems)})])
