"""Which well each job has, and which wells a worklist has had.

A job is given its well when it is first shown with one, and keeps it for good.
"""

from collections.abc import Collection, Iterable, Sequence

from evohedra.jobs.plates import jobs_on
from evohedra.jobs.transitions import UNSPENT
from evohedra.state.plates import is_listed, plates_of
from evohedra.state.repository import Repository, now
from evohedra_schemas import wells
from evohedra_schemas.records import (
    CampaignRecord,
    IssuedWorklist,
    Job,
    PlateRecord,
    WorklistFormat,
)
from evohedra_schemas.wells import WellPosition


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
    """Gives a well to each of the jobs that has none.

    A plate changes to the `size` if all the wells that it has given so far fit on that. Without a
    `size`, a plate that has no wells yet gets the `default` size, or else stays without wells.
    """
    wells.check_size(size)
    for number in sorted({job.plate for job in jobs}):
        own = [job for job in jobs if job.plate == number]
        while True:  # Again if someone else has changed the plate meanwhile.
            old = repository.one(PlateRecord, str(number))
            new = _with_wells(repository, old, own, size, default)
            write = repository.replace if old else repository.insert
            if new is None or new == old or write([new]):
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
        while True:  # Again if someone else has changed the plate meanwhile.
            plate = plates_of(repository, jobs)[number]
            previous = list(plate.worklists)
            new = {id: attempt for id, attempt in own.items() if not is_listed(plate, id, attempt)}
            issued = IssuedWorklist(attempts=new, formats=tuple(sorted(formats)), issued=moment)
            if previous and previous[-1] in to_repeat and not {*formats} & {*previous[-1].formats}:
                last = previous.pop()
                issued = last.model_copy(update={"formats": (*last.formats, *formats)})
            plate = plate.model_copy(update={"worklists": (*previous, issued)})
            if not issued.attempts or repository.replace([plate]):
                ids.update(id for id in own if issued.attempts.get(id) == own[id])
                break
    return ids


def last_worklist(plates: Iterable[PlateRecord]) -> list[IssuedWorklist]:
    """The latest worklist, as its part on each plate that it was for."""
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
            place = freed.get(job.slot, WellPosition.of_slot(job.slot, size))
            places[job.id] = next(spare) if place in taken else place
            taken.add(places[job.id])
    return plate.model_copy(update={"size": size, "places": places})
