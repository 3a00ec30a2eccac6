"""Whether points obey a problem's rules. The worker's validator decides, and loads on first use."""

from collections.abc import Sequence

import evohedra_worker as worker
from evohedra.state import versions
from evohedra_schemas.base import Point
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job


def broken(
    problem: Problem, points: Sequence[Point], as_made: bool = False, any_step: bool = False
) -> list[str | None]:
    """For each point the first rule that it breaks, if any.

    `as_made` grants the tolerances of a reading. `any_step` waives the steps and no more.
    """
    space = worker.space_of(problem)
    found: list[str | None] = [None] * len(points)
    for label, obeyed in worker.check_rules(space, worker.encode(space, points), as_made, any_step):
        for row in (~obeyed).nonzero()[0]:
            found[row] = found[row] or label
    return found


def broken_today(campaign: CampaignRecord, points: Sequence[Point]) -> list[str | None]:
    """For points that were planned under any version: why each may not be made today, if so."""
    today = versions.widened(campaign.problems, [])
    restated = [versions.restated(today, point) for point in points]
    found = broken(today, restated)
    for row, point in enumerate(restated):
        if missing := today.missing(point):
            found[row] = f"the need for a value of {missing[0]}"
    return found


def broken_by_jobs(campaign: CampaignRecord, jobs: Sequence[Job]) -> list[str | None]:
    """Why each job may not be done today, if so."""
    fidelities = {None, *campaign.problem.cheaper_fidelities}
    return [
        rule if job.cheaper_fidelity in fidelities else "the list of fidelities"
        for job, rule in zip(jobs, broken_today(campaign, [job.point for job in jobs]), strict=True)
    ]


def as_pipetted(problem: Problem, point: Point) -> Point:
    """Some or all of a point's values, as the rounded volumes give them."""
    dosing = worker.space_of(problem).dosing if problem.pipetting else None
    return dosing.as_pipetted(point) if dosing else point


def point_keys(problem: Problem, points: Sequence[Point]) -> list[int]:
    """A number for each point, the same for points that are the same."""
    space = worker.space_of(problem)
    keys: list[int] = worker.keys(space, worker.encode(space, points)).tolist()
    return keys
