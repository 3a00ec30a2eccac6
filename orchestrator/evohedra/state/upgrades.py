"""Brings a campaign of an earlier format into today's format, when it is first read.

Its other records are good as they are. The campaign's own is written last, so an upgrade that was
cut short is simply made again.
"""

from collections import defaultdict

from evohedra.state import logs
from evohedra.store.base import Store
from evohedra_schemas.constraints import Stock
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import (
    FORMAT,
    CampaignRecord,
    IssuedWorklist,
    Job,
    Measurement,
    PlateRecord,
)
from evohedra_schemas.wells import WellPosition, smallest_size


def upgraded(store: Store, campaign: CampaignRecord) -> CampaignRecord:
    """The campaign's record as it is to be stored, after its other records have been."""
    problems = campaign.problems
    if campaign.format < 2:
        store.insert(_open_plates(store, campaign))
        store.replace(_with_real_doses(store, campaign))
        problems = tuple(map(_with_stocks_for_each_job, problems))
    with logs.acting(logs.Act(logs.EVOHEDRA, "upgrade")):
        # So that their next changes have the right values before them.
        unfinished = store.find(Job, campaign.id, states=["queued", "leased", "overdue", "failed"])
        store.replace([job for job in logs.as_changed(unfinished) if job.log])
        changed = campaign.model_copy(update={"format": FORMAT, "problems": problems})
        return logs.as_changed([changed])[0]


def _open_plates(store: Store, campaign: CampaignRecord) -> list[PlateRecord]:
    """With the wells that the pages showed. A pipetted plate may have been dosed already."""
    problem = campaign.problem
    open_jobs = [job for job in store.find(Job, campaign.id, states=["queued"]) if job.asked]
    slots = max([problem.search.batch, *(job.slot + 1 for job in open_jobs)])
    size = problem.pipetting.wells if problem.pipetting else smallest_size(slots)
    numbers = {job.plate for job in open_jobs}
    on_plate = defaultdict[int, list[Job]](list)
    for job in store.find(Job, campaign.id, states=["queued", "done", "failed"]) if numbers else ():
        if job.asked and job.plate in numbers:
            on_plate[job.plate].append(job)

    def worklist(jobs: list[Job]) -> IssuedWorklist:
        attempts = dict.fromkeys((job.id for job in jobs), 0)
        return IssuedWorklist(
            attempts=attempts, formats=("transfers", "protocol"), issued=campaign.created
        )

    return [
        PlateRecord(
            campaign=campaign.id,
            id=str(number),
            generation=number,
            size=size,
            places={job.id: WellPosition.of_slot(job.slot, size) for job in jobs},
            worklists=(worklist(jobs),) if problem.pipetting else (),
            is_assumed=True,
        )
        for number, jobs in on_plate.items()
    ]


def _with_real_doses(store: Store, campaign: CampaignRecord) -> list[Job]:
    """The failed jobs whose dose only their retracted result had."""
    jobs = []
    for job in store.find(Job, campaign.id, states=["failed"]):
        told = [one for one in store.find(Measurement, campaign.id, tag=job.id) if one.retracted]
        made = max(told, key=lambda one: one.revision).point if told else {}
        if dosed := {name: value for name, value in made.items() if value != job.point.get(name)}:
            jobs.append(job.model_copy(update={"dosed": dosed}))
    return jobs


def _with_stocks_for_each_job(problem: Problem) -> Problem:
    """In format 1 every job counted in full, also where several tested one sample."""
    constraints = tuple(
        rule.model_copy(update={"each_job": True})
        if isinstance(rule, Stock) and problem.sample_of(rule)
        else rule
        for rule in problem.constraints
    )
    return problem.model_copy(update={"constraints": constraints})
