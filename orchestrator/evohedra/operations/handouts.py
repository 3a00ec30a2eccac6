"""What a person or a robot gets of the open plate: its jobs with their wells, sheets, worklists."""

from collections.abc import Collection, Sequence
from typing import get_args

from evohedra.jobs import leases, plates
from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import OPEN, UNSPENT
from evohedra.jobs.views import as_open_jobs
from evohedra.jobs.wells import give_wells, issue_worklist, last_worklist, usual_size
from evohedra.operations.asking import asked_jobs
from evohedra.robots import worklists
from evohedra.sheets import rows
from evohedra.state.plates import plates_of
from evohedra.state.repository import Repository
from evohedra.tables.writing import Sheet
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.http import OpenPlate
from evohedra_schemas.records import Job, WorklistFormat
from evohedra_schemas.wording import plural
from evohedra_schemas.worklists import Worklist

ALL_FORMATS: tuple[WorklistFormat, ...] = get_args(WorklistFormat)


def shown(repository: Repository, jobs: Sequence[Job], wells: int | None = None) -> list[OpenJob]:
    """They get wells if a size of plate is given, or if their plate has wells already."""
    give_wells(repository, jobs, wells)
    return as_open_jobs(repository, jobs, repository.campaign())


def sheet(repository: Repository, jobs: Sequence[Job], wells: int | None) -> Sheet:
    """With the rows that still lack one of their results. A pipetted plate always has wells."""
    _give_pipetted_wells(repository, jobs, wells)
    return sheet_as_stored(repository, jobs)


def open_plate(repository: Repository, wells: int | None, may_write: bool) -> OpenPlate:
    """The pages show wells, so the jobs get them now unless the viewer may change nothing."""
    campaign = repository.campaign()
    jobs = asked_jobs(repository)
    usual = usual_size(repository, campaign)
    if may_write:
        give_wells(repository, jobs, wells, default=usual)
    table = sheet_as_stored(repository, jobs)
    on_it = repository.get(Job, [str(row[0]) for row in table.rows]).values()
    sizes = {number: plate.size for number, plate in plates_of(repository, on_it).items()}
    views = as_open_jobs(repository, list(on_it), campaign)
    to_pipette = [one for one in views if one.state == "queued" and not one.pipetted and one.well]
    next_worklist = liquids(repository, jobs) if campaign.problem.pipetting else None
    return OpenPlate(
        header=table.header,
        rows=table.rows,
        wells=sizes[max(sizes)] if sizes else usual,
        well_plates={one.well_plate: sizes[one.plate] for one in views if one.well_plate},
        flags={job.id: job.flag for job in jobs if job.flag},
        waiting=max(repository.tally(Job).get("queued", 0) - len(jobs), 0),
        partly_told=tuple(one.id for one in views if one.state == "done"),
        to_pipette=len(to_pipette) if campaign.problem.pipetting else 0,
        liquids=next_worklist.liquids if next_worklist else (),
        worklist_notes=next_worklist.notes if next_worklist else (),
    )


def worklist(
    repository: Repository,
    ids: Sequence[str],
    wells: int | None,
    formats: Collection[WorklistFormat],
    repeat: Collection[str],
) -> Worklist:
    """Records and returns a worklist of the jobs that none has had, and of those to `repeat`."""
    worklists.require_pipetting(repository.campaign().problem)
    stored = repository.get(Job, ids)
    jobs = [stored[id] for id in ids if id in stored and stored[id].state not in UNSPENT]
    leases.put_on_plate(repository, jobs)
    _give_pipetted_wells(repository, jobs, wells)
    due = [job for job in jobs if job.state in OPEN and not job.flag]
    if set(formats) == {"protocol"} and due:
        preview = _worklist(repository, due)
        if not preview.protocol:  # No robot will get these wells, so they are not recorded.
            return preview
    new = issue_worklist(repository, due, formats)
    listed = [job for job in jobs if job.id in new or job.id in repeat or job.flag]
    notes = []
    if repeated := sum(not (job.id in new or job.flag) for job in listed):
        notes.append(f"An earlier worklist had {repeated:,} of these jobs. Pipette each only once.")
    if left_out := len(jobs) - len(listed):
        notes.append(
            f"Left out, since an earlier worklist had them: {plural(left_out, 'job')}. If that one "
            "was never pipetted, ask for a worklist that has them again."
        )
    found = _worklist(repository, listed)
    return found.model_copy(update={"notes": (*notes, *found.notes)})


def liquids(repository: Repository, jobs: Sequence[Job]) -> Worklist:
    """What the next worklist will take, or else the last. It issues none."""
    pipetted = {
        one.id for one in as_open_jobs(repository, jobs, repository.campaign()) if one.pipetted
    }
    due = [job for job in jobs if job.id not in pipetted and not job.flag]
    if not due:
        last = last_worklist(plates_of(repository, jobs).values())
        due = [job for job in jobs if any(job.id in one.attempts for one in last)]
    return _worklist(repository, due)


def _worklist(repository: Repository, jobs: Sequence[Job]) -> Worklist:
    campaign = repository.campaign()
    sizes = {plate.size for plate in plates_of(repository, jobs).values()}
    usual = worklists.require_pipetting(campaign.problem).wells
    views = as_open_jobs(repository, jobs, campaign)
    retried = {job.id for job in jobs if job.spoiled}
    found = worklists.worklist(campaign.problem, views, max(sizes, default=usual), retried)
    if len(sizes) > 1:
        note = "There is no Opentrons protocol: the jobs are on plates of different sizes."
        return found.model_copy(update={"protocol": None, "notes": (*found.notes, note)})
    return found


def _give_pipetted_wells(repository: Repository, jobs: Sequence[Job], wells: int | None) -> None:
    pipetting = repository.campaign().problem.pipetting
    give_wells(repository, jobs, wells, default=pipetting.wells if pipetting else None)


def sheet_as_stored(repository: Repository, jobs: Sequence[Job]) -> Sheet:
    """It gives no wells, and so changes nothing."""
    campaign = repository.campaign()
    partly_told = plates.partly_told(repository, campaign)
    told = {
        id: some[-1] for id, some in revisions(repository, [job.id for job in partly_told]).items()
    }
    everyone = sorted([*jobs, *partly_told], key=lambda job: (job.plate, job.slot))
    return rows.plate(campaign.problems, as_open_jobs(repository, everyone, campaign), told)
