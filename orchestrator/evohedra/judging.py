"""Whether points obey today's rules. This needs numpy, so it is imported only where it is used."""

from collections.abc import Sequence

import numpy as np

from evohedra import versions
from evohedra.history import History
from evohedra.leases import change
from evohedra.lifecycle import OPEN, after
from evohedra_schemas.base import Point
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode
from evohedra_worker.space.validator import verdicts


def breaches(problem: Problem, points: Sequence[Point], as_made: bool = False) -> list[str | None]:
    """For each point the first rule that it breaks, if any."""
    space = space_of(problem)
    rows = encode(space, points)
    found: list[str | None] = [None] * len(points)
    for label, obeyed in verdicts(space, rows, as_made):
        for row in np.flatnonzero(~obeyed):
            found[row] = found[row] or label
    return found


def review(history: History, campaign: CampaignRecord) -> None:
    """Cancels queued jobs that are no longer allowed, and flags those already handed out."""
    today = versions.widened(campaign.problems, [])
    jobs = history.store.find(Job, history.name, states=OPEN)
    points = [versions.restated(today, job.point) for job in jobs]
    broken = dict(zip((job.id for job in jobs), breaches(today, points), strict=True))

    def reviewed(job: Job) -> Job | None:
        point, rule = versions.restated(campaign.problem, job.point), broken[job.id]
        missing = campaign.problem.missing(point)
        rule = rule or (f"it has no {missing[0]}" if missing else None)
        if rule and job.state == "queued" and not job.asked:
            return after(job, "cancel", flag=rule)
        new = job.model_copy(update={"flag": rule, "point": job.point | point if rule else point})
        return None if new == job else new

    change(history, broken, reviewed)
    history.store.replace([campaign.model_copy(update={"reviewed": len(campaign.problems)})])
