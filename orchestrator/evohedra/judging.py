"""Whether points obey today's rules. This needs numpy, so it is imported only where it is used."""

from collections.abc import Sequence

import numpy as np

from evohedra import versions
from evohedra.history import History
from evohedra.leases import change
from evohedra.lifecycle import OPEN, after, is_unseen
from evohedra_schemas.base import Point
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.space.validator import verdicts


def breaches(
    problem: Problem, points: Sequence[Point], as_made: bool = False, any_step: bool = False
) -> list[str | None]:
    """For each point the first rule that it breaks, if any."""
    space = space_of(problem)
    rows = encode(space, points)
    found: list[str | None] = [None] * len(points)
    for label, obeyed in verdicts(space, rows, as_made, any_step):
        for row in np.flatnonzero(~obeyed):
            found[row] = found[row] or label
    return found


def broken_rules(campaign: CampaignRecord, points: Sequence[Point]) -> list[str | None]:
    """For points that were planned under any version: why each may not be made today, if so."""
    today = versions.widened(campaign.problems, [])
    restated = [versions.restated(today, point) for point in points]
    rules = breaches(today, restated)
    for row, point in enumerate(restated):
        if missing := today.missing(point):
            rules[row] = f"the need for a value of {missing[0]}"
    return rules


def review(history: History, campaign: CampaignRecord) -> None:
    """Withdraws unseen jobs that are no longer allowed, and flags those already handed out."""
    jobs = history.store.find(Job, history.name, states=(*OPEN, "failed"))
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

    change(history, broken, reviewed)
    history.store.replace([campaign.model_copy(update={"reviewed": len(campaign.problems)})])
