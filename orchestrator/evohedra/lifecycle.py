"""The life of a job, as one table."""

from typing import Literal

from evohedra_schemas.records import Job, JobState

Event = Literal[
    "lease", "renew", "release", "hold", "requeue", "fail", "measure", "retry", "cancel"
]

OPEN: tuple[JobState, ...] = ("queued", "leased", "overdue")

TRANSITIONS: dict[Event, tuple[tuple[JobState, ...], JobState]] = {
    # event:    from these states,                          to this one
    "lease":    (("queued",),                               "leased"),
    "renew":    (OPEN,                                      "leased"),
    "release":  (("leased", "overdue", "failed"),           "queued"),
    "hold":     (("leased",),                               "overdue"),
    "requeue":  (("leased",),                               "queued"),
    "fail":     (OPEN,                                      "failed"),
    "measure":  ((*OPEN, "failed", "cancelled"),            "done"),
    "retry":    (("overdue", "failed"),                     "queued"),
    "cancel":   (OPEN,                                      "cancelled"),
}  # fmt: skip


def after(job: Job, event: Event, **changes: object) -> Job | None:
    """The job after the event, or None if the event means nothing in its state."""
    sources, target = TRANSITIONS[event]
    if target == "queued" and job.flag:  # The problem no longer allows it, so nobody else gets it.
        target = "cancelled"
    return job.model_copy(update={"state": target, **changes}) if job.state in sources else None
