"""Whether points obey a problem's rules. The worker's validator decides, and loads on first use."""

from collections.abc import Sequence

import evohedra_worker as worker
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Individual, Job, Measurement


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


def violations(problem: Problem, point: Point) -> list[str]:
    """A sentence on each rule that it breaks, with its values. A missed step gets none."""
    space = worker.space_of(problem)
    return list(worker.violations(space, worker.encode(space, [point])[0]))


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
        (None if job.is_blank else rule)
        if job.cheaper_fidelity in fidelities
        else "the list of fidelities"
        for job, rule in zip(jobs, broken_today(campaign, [job.point for job in jobs]), strict=True)
    ]


def ruled_out(
    repository: Repository, campaign: CampaignRecord, results: Sequence[Measurement]
) -> list[str | None]:
    """The one rule for whether a measured point may be recommended, however it came in.

    What was really made must obey today's rules, within the tolerance of a reading. That tolerance
    is for dosing, so a plan that a later version forbids gets none.
    """
    if not results:
        return []
    problem = versions.widened(campaign.problems, results)
    unmeasured: Point = dict.fromkeys(problem.observed)
    found = broken(problem, [result.point for result in results], as_made=True)
    if all(versions.same_space(version, campaign.problem) for version in campaign.problems):
        return found
    rows = [row for row, result in enumerate(results) if not (result.imported or found[row])]
    individuals = repository.get(Individual, {results[row].individual for row in rows})
    plans = [individuals[results[row].individual].point for row in rows]
    for row, plan, rule in zip(rows, plans, broken(problem, plans, any_step=True), strict=True):
        if rule and recipe_key(plan) == recipe_key(results[row].point | unmeasured):
            found[row] = rule
    return found


def recipe_key(point: Point) -> str:
    """The same for replicates, also where their numbers differ by round-off."""
    parts = [
        f"{name}\0{value}" if isinstance(value, str) else f"{name}\0{value:.10g}"
        for name, value in point.items()
        if value
    ]
    return "\0".join(sorted(parts))


def as_pipetted(problem: Problem, point: Point) -> Point:
    """Some or all of a point's values, as the rounded volumes give them."""
    dosing = worker.space_of(problem).dosing if problem.pipetting else None
    return dosing.as_pipetted(point) if dosing else point


def point_keys(problem: Problem, points: Sequence[Point]) -> list[int]:
    """A number for each point, the same for points that are the same."""
    space = worker.space_of(problem)
    keys: list[int] = worker.keys(space, worker.encode(space, points)).tolist()
    return keys
