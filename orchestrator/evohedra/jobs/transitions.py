"""The life of a job, as one table, and how its transitions are applied."""

from collections.abc import Callable, Collection, Mapping
from typing import Literal

from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, NotFoundError
from evohedra_schemas.records import Job, JobState

Event = Literal[
    "lease", "renew", "release", "hold", "requeue", "fail", "measure", "retract", "retry",
    "cancel", "withdraw",
]  # fmt: skip

OPEN: tuple[JobState, ...] = ("queued", "leased", "overdue")
UNSPENT: tuple[JobState, ...] = ("cancelled", "withdrawn")
"""Jobs in these states cost no budget."""

TRANSITIONS: dict[Event, tuple[tuple[JobState, ...], JobState]] = {
    # event:    from these states,                          to this one
    "lease":    (("queued",),                               "leased"),
    "renew":    (OPEN,                                      "leased"),
    "release":  (("leased", "overdue", "failed"),           "queued"),
    "hold":     (("leased",),                               "overdue"),
    "requeue":  (("leased",),                               "queued"),
    "fail":     (OPEN,                                      "failed"),
    "measure":  ((*OPEN, *UNSPENT, "failed"),               "done"),
    "retract":  (("done",),                                 "failed"),
    "retry":    (("queued", "overdue", "failed"),           "queued"),
    "cancel":   (OPEN,                                      "cancelled"),
    "withdraw": (("queued",),                               "withdrawn"),
}  # fmt: skip


def after(job: Job, event: Event, **changes: object) -> Job | None:
    """The job after the event, or None if the event means nothing in its state."""
    states, target = TRANSITIONS[event]
    if target == "queued" and job.flag:  # The problem no longer allows it, so nobody else gets it.
        target = "cancelled"
    if job.state not in states:
        return None
    job = job.model_copy(update={"state": target, **changes})
    if target in UNSPENT and job.spoiled:  # Only the retry is called off. What failed was made.
        *spoiled, last = job.spoiled
        dosed = {name: value for name, value in last.items() if value != job.point.get(name)}
        return job.model_copy(update={"state": "failed", "spoiled": tuple(spoiled), "dosed": dosed})
    return job


def queued_again(job: Job, event: Event = "retry") -> Job | None:
    """The job back in the queue, held by nobody."""
    return after(job, event, hold=None, lease="", asked=False)


def answered(job: Job) -> Job | None:
    """The job once its result is stored."""
    return after(job, "measure", error=None)


def is_unseen(job: Job) -> bool:
    """Whether nobody can be working on it, so that it may be withdrawn."""
    return job.state == "queued" and not job.asked


def require(repository: Repository, ids: Collection[str], event: Event) -> dict[str, Job]:
    """The jobs, if the event applies to every one."""
    jobs = repository.get(Job, ids)
    states, _ = TRANSITIONS[event]
    for id in ids:
        if id not in jobs:
            raise NotFoundError(f"{repository.name} has no job {id!r}. Nothing was changed.")
        if jobs[id].state not in states:
            raise ConflictError(
                f"{id} is {jobs[id].state}, not {' or '.join(states)}. Nothing was changed."
            )
    return jobs


def change(
    repository: Repository,
    ids: Collection[str],
    rule: Callable[[Job], Job | None],
    durable: bool = True,
    read: Mapping[str, Job] | None = None,
) -> list[Job]:
    """Applies a transition to these jobs, again to any that someone else changed meanwhile.

    `read` has the jobs, if the caller has them already.
    """
    changed: list[Job] = []
    while ids:
        jobs = [read[id] for id in ids if id in read] if read else repository.get(Job, ids).values()
        read = None
        wanted = [new for job in jobs if (new := rule(job))]
        won = repository.replace(wanted, durable)
        changed += won
        ids = {job.id for job in wanted} - {job.id for job in won}
    return changed
