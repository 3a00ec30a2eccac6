"""Gives jobs to evaluators for a time, and takes them back."""

import uuid
from collections.abc import Callable, Collection
from datetime import timedelta

from evohedra.jobs.transitions import OPEN, TRANSITIONS, Event, after, is_unseen, queued_again
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import ConflictError, NotFoundError
from evohedra_schemas.exchange import Offer, OpenJob
from evohedra_schemas.records import Hold, Job, Lease, OnExpiry


def lease(
    repository: Repository,
    count: int,
    seconds: float,
    on_expiry: OnExpiry = "hold",
    request_id: str | None = None,
    holder: str = "",
) -> Offer:
    """Up to `count` queued jobs. A request that got some gets the same ones when it is repeated."""
    name = repository.name
    campaign = repository.campaign()
    id = request_id or uuid.uuid4().hex
    record = repository.one(Lease, id) if request_id else None
    # Jobs may carry the id without a record, if the first answer was cut short by a crash.
    jobs = repository.find(Job, key=id, states=["leased"]) if request_id and not record else []
    if not record and campaign.state == "running" and campaign.reviewed == len(campaign.problems):
        hold = Hold(holder=holder, expires=now() + timedelta(seconds=seconds), on_expiry=on_expiry)
        while len(jobs) < count and (
            queued := _next(repository, campaign.generation, count - len(jobs))
        ):
            leased = [after(job, "lease", lease=id, hold=hold, started=now()) for job in queued]
            jobs += repository.replace([job for job in leased if job])
    if jobs and request_id:
        mine = Lease(campaign=name, id=id, jobs=tuple(job.id for job in jobs))
        record = None if repository.insert([mine]) else repository.one(Lease, id)
        if record:  # The same request came twice at once, and the other answer was first.
            release(repository, id, set(mine.jobs) - set(record.jobs))
    if record:
        stored = repository.get(Job, record.jobs)
        jobs = [stored[job_id] for job_id in record.jobs]
    return Offer(
        jobs=tuple(map(shown, jobs)),
        lease=id,
        expires=min((job.hold.expires for job in jobs if job.hold), default=None),
        state=campaign.state,
        objectives=tuple(objective.name for objective in campaign.problem.objectives),
        ranges={one.name: one.range for one in campaign.problem.objectives if one.range},
        held=_held_by_plate(repository) if campaign.state == "running" and not jobs else None,
    )


def renew(repository: Repository, lease: str, seconds: float) -> list[Job]:
    """Extends the jobs of this lease, also expired ones that nobody else has taken."""
    expires = now() + timedelta(seconds=seconds)

    def extend(job: Job) -> Job | None:
        hold = job.hold and job.hold.model_copy(update={"expires": expires})
        return after(job, "renew", hold=hold) if job.lease == lease else None

    return change(repository, _ids_under(repository, lease), extend)


def release(repository: Repository, lease: str, ids: Collection[str] | None = None) -> list[Job]:
    """Puts jobs of this lease back in the queue: those named, or all that have no outcome."""
    return change(
        repository,
        _ids_under(repository, lease) if ids is None else ids,
        lambda job: queued_again(job, "release") if job.lease == lease else None,
    )


def put_on_plate(repository: Repository, jobs: Collection[Job]) -> list[Job]:
    """Takes those of the jobs that nobody holds for a plate, and returns them."""
    started = now()

    def asked(job: Job) -> Job | None:
        if not is_unseen(job):
            return None
        return job.model_copy(update={"asked": True, "started": started, "hold": None, "lease": ""})

    return change(repository, [job.id for job in jobs if is_unseen(job)], asked)


def take_off_plate(repository: Repository, ids: Collection[str]) -> None:
    def unasked(job: Job) -> Job | None:
        changes = {"asked": False, "started": None}
        return job.model_copy(update=changes) if job.state == "queued" else None

    change(repository, ids, unasked)


def require(repository: Repository, ids: Collection[str], event: Event) -> dict[str, Job]:
    """The jobs, if the event applies to every one."""
    jobs, sources = repository.get(Job, ids), TRANSITIONS[event][0]
    for id in ids:
        if id not in jobs:
            raise NotFoundError(f"{repository.name} has no job {id!r}. Nothing was changed.")
        if jobs[id].state not in sources:
            raise ConflictError(
                f"{id} is {jobs[id].state}, not {' or '.join(sources)}. Nothing was changed."
            )
    return jobs


def change(
    repository: Repository,
    ids: Collection[str],
    rule: Callable[[Job], Job | None],
    durable: bool = True,
) -> list[Job]:
    """Applies a transition to these jobs, again to any that someone else changed meanwhile."""
    changed: list[Job] = []
    while ids:
        jobs = repository.get(Job, ids).values()
        wanted = [new for job in jobs if (new := rule(job))]
        won = repository.replace(wanted, durable)
        changed += won
        ids = {job.id for job in wanted} - {job.id for job in won}
    return changed


def shown(job: Job) -> OpenJob:
    return OpenJob(
        id=job.id,
        point=job.point,
        generation=job.generation,
        state=job.state,
        slot=job.slot,
        plate=job.plate,
        flag=job.flag,
    )


def _next(repository: Repository, emitted: int, count: int) -> list[Job]:
    """Those of a generation that is still being emitted may yet have to be reviewed."""
    queued = repository.find(Job, states=["queued"], limit=count)
    if any(job.asked for job in queued):
        queued = repository.find(Job, states=["queued"])
    return [job for job in queued if job.generation <= emitted and not job.asked][:count]


def _held_by_plate(repository: Repository) -> str | None:
    queued = repository.find(Job, states=["queued"], limit=1)
    if not (queued and queued[0].asked):
        return None
    return (
        f"A plate holds the open jobs of {repository.name}, such as {queued[0].id}: `ask` has "
        "handed them out. Tell their results, or give them to an evaluator with `retry`."
    )


def _ids_under(repository: Repository, lease: str) -> list[str]:
    return [j.id for j in repository.find(Job, key=lease, states=OPEN)]
