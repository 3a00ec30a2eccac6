"""Where jobs sit on a plate, and which of them a worklist has had.

A job's *slot* is its place in the order of its plate, and a replacement takes the one that was
freed. Its well is given when it is first shown with one, and is then its own for good.
"""

import itertools
from collections.abc import Collection, Iterable, Sequence

from evohedra.jobs.transitions import UNSPENT
from evohedra.state import rules, versions
from evohedra.state.plates import is_listed, plates_of
from evohedra.state.repository import Repository, now
from evohedra.state.result_pages import result_table
from evohedra_schemas import wells
from evohedra_schemas.base import Point
from evohedra_schemas.records import (
    CampaignRecord,
    IssuedWorklist,
    Job,
    PlateRecord,
    WorklistFormat,
)
from evohedra_schemas.wells import Place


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
    jobs = (
        [job for job in jobs_on(repository, plate) if job.purpose != "control" and not job.is_blank]
        if names
        else []
    )
    broken = rules.broken_by_jobs(campaign, jobs) if jobs and campaign.problems[1:] else []
    for job, rule in itertools.zip_longest(jobs, broken):
        if not rule:
            point = versions.restated(campaign.problem, job.point)
            return {name: point[name] for name in names}
    return {}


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


def usual_size(repository: Repository, campaign: CampaignRecord) -> int:
    """That of the last plate that had wells, or else the smallest that holds a batch."""
    problem = campaign.problem
    if problem.pipetting:
        return problem.pipetting.wells
    if last := max(repository.ids(PlateRecord), key=int, default=None):
        size = repository.get(PlateRecord, [last])[last].size
        if size >= problem.search.batch:
            return size
    return wells.smallest_size(problem.search.batch)


def give_wells(
    repository: Repository, jobs: Sequence[Job], size: int | None, default: int | None = None
) -> None:
    """To those of the jobs that have none.

    A plate takes the `size` if the wells that it has given lie on one of that size. One that has
    no wells yet gets the `default`, or else stays without.
    """
    wells.check_size(size)
    for number in sorted({job.plate for job in jobs}):
        own = [job for job in jobs if job.plate == number]
        while True:
            old = repository.one(PlateRecord, str(number))
            new = _with_wells(repository, old, own, size, default)
            if (
                new is None
                or new == old
                or (repository.replace if old else repository.insert)([new])
            ):
                break


def issue_worklist(
    repository: Repository, jobs: Sequence[Job], formats: Collection[WorklistFormat]
) -> set[str]:
    """Records a worklist of those jobs that none has had, and returns their ids.

    The jobs must have wells. If none is new, the last worklist may be had in another format.
    """
    plates = plates_of(repository, jobs)
    is_new = any(not is_listed(plates[job.plate], job.id, len(job.spoiled)) for job in jobs)
    to_repeat = [] if is_new else last_worklist(plates.values())
    moment = now()
    ids: set[str] = set()
    for number in sorted(plates):
        own = {job.id: len(job.spoiled) for job in jobs if job.plate == number}
        while True:
            plate = plates_of(repository, jobs)[number]
            earlier = list(plate.worklists)
            new = {id: attempt for id, attempt in own.items() if not is_listed(plate, id, attempt)}
            issued = IssuedWorklist(attempts=new, formats=tuple(sorted(formats)), issued=moment)
            if earlier and earlier[-1] in to_repeat and not {*formats} & {*earlier[-1].formats}:
                last = earlier.pop()
                issued = last.model_copy(update={"formats": (*last.formats, *formats)})
            plate = plate.model_copy(update={"worklists": (*earlier, issued)})
            if not issued.attempts or repository.replace([plate]):
                ids.update(id for id in own if issued.attempts.get(id) == own[id])
                break
    return ids


def last_worklist(plates: Iterable[PlateRecord]) -> list[IssuedWorklist]:
    """Its part on each plate that it was for."""
    issued = [one for plate in plates for one in plate.worklists]
    latest = max((one.issued for one in issued), default=None)
    return [one for one in issued if one.issued == latest]


def _with_wells(
    repository: Repository,
    plate: PlateRecord | None,
    jobs: Sequence[Job],
    size: int | None,
    default: int | None,
) -> PlateRecord | None:
    number = jobs[0].plate
    if plate is None:
        if not (size := size or default):
            return None
        plate = PlateRecord(campaign=repository.key, id=str(number), generation=number, size=size)
    if size and plate.is_assumed:  # Whoever printed it knows its size better than the upgrade did.
        plate = plate.model_copy(update={"is_assumed": False, "places": {}})
    if not plate.places:
        jobs = [*(job for job in jobs_on(repository, number) if job.asked), *jobs]
    if not (size and all(place.fits(size) for place in plate.places.values())):
        size = plate.size

    places = dict(plate.places)
    if unplaced := {job.id: job for job in jobs if job.id not in places}:
        placed = repository.get(Job, places).values()
        # The well of a rejected job is free again, unless a robot may have filled it.
        gone = [one for one in placed if one.state in UNSPENT and not is_listed(plate, one.id, 0)]
        freed = {job.slot: places[job.id] for job in gone}
        taken = {places[id] for id in places.keys() - {job.id for job in gone}}
        spare = (place for place in wells.places(size) if place not in taken)
        for job in sorted(unplaced.values(), key=lambda job: job.slot):
            place = freed.get(job.slot, Place.of_slot(job.slot, size))
            places[job.id] = next(spare) if place in taken else place
            taken.add(places[job.id])
    return plate.model_copy(update={"size": size, "places": places})
