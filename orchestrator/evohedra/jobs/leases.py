"""Who holds a job: an evaluator for the time of its lease, or a plate until it is told."""

import uuid
from collections.abc import Callable, Collection
from datetime import timedelta

from evohedra.jobs.transitions import OPEN, after, change, is_unseen, queued_again
from evohedra.jobs.views import as_open_jobs
from evohedra.state.repository import Repository, now
from evohedra_schemas.exchange import Offer
from evohedra_schemas.http import Held, Renewal
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignState, Hold, Job, Lease, OnExpiry

JobTest = Callable[[Job], bool]

EVALUATOR_LEASE_SECONDS = 60.0
ENDED: tuple[CampaignState, ...] = ("finished", "cancelled", "archived")
"""An evaluator need not wait for the jobs of a campaign in these states."""


def lease(
    repository: Repository,
    count: int,
    seconds: float,
    on_expiry: OnExpiry = "hold",
    request_id: str | None = None,
    holder: str = "",
    fidelity: str | None = None,
) -> Offer:
    """Up to `count` queued jobs. A request that got some gets the same ones when it is repeated."""
    campaign = repository.campaign()
    problem = campaign.problem
    is_wanted = of_fidelity(problem, fidelity)
    lease_id = request_id or uuid.uuid4().hex
    record = repository.one(Lease, lease_id) if request_id else None
    jobs: list[Job] = []
    if not record:
        if request_id:  # A crash may have cut the first answer short, before it was recorded.
            jobs = repository.find(Job, key=lease_id, states=["leased"])
        is_reviewed = campaign.reviewed == len(campaign.problems)
        if campaign.state == "running" and is_reviewed:
            expires = now() + timedelta(seconds=seconds)
            hold = Hold(holder=holder, expires=expires, on_expiry=on_expiry)
            # Those of a generation that is still being emitted may yet have to be reviewed.
            jobs += _claim(
                repository,
                lambda job: is_wanted(job) and job.generation <= campaign.generation,
                count - len(jobs),
                lease_id,
                hold,
            )
    if jobs and request_id:
        ours = Lease(campaign=repository.key, id=lease_id, jobs=tuple(job.id for job in jobs))
        record = None if repository.insert([ours]) else repository.one(Lease, lease_id)
        if record:  # The same request came twice at once, and the other answer was first.
            release(repository, lease_id, set(ours.jobs) - set(record.jobs))
    if record:
        stored = repository.get(Job, record.jobs)
        # By now a job may have been given back, or have run out and gone to someone else.
        jobs = [stored[id] for id in record.jobs if stored[id].lease == lease_id]
    return Offer(
        jobs=tuple(as_open_jobs(repository, jobs, campaign)),
        lease=lease_id,
        expires=min((job.hold.expires for job in jobs if job.hold), default=None),
        state=campaign.state,
        objectives=tuple(objective.name for objective in problem.measured),
        ranges={one.name: one.range for one in problem.measured if one.range},
        levels={one.name: tuple(one.levels) for one in problem.measured if one.levels},
    )


def of_fidelity(problem: Problem, fidelity: str | None) -> JobTest:
    """A test of whether a job has this fidelity. With None, every job passes."""
    cheaper = problem.cheaper_fidelity(fidelity)
    return lambda job: fidelity is None or job.cheaper_fidelity == cheaper


def explained(repository: Repository, offer: Offer, fidelity: str | None) -> Offer:
    """The offer with the reason why it is empty, unless the next jobs are merely not ready yet."""
    if offer.jobs or offer.state != "running":
        return offer
    problem = repository.campaign().problem
    held = advice = None
    if fidelity:
        advice = _awaited_fidelities(repository, problem, of_fidelity(problem, fidelity))
    else:
        held = _held_by_plate(repository)
    advice = advice or _too_few_jobs(repository, problem)
    return offer.model_copy(update={"held": held, "advice": advice})


def _too_few_jobs(repository: Repository, problem: Problem) -> str | None:
    search = problem.search
    working = repository.tally(Job).get("leased", 0)
    most = search.trigger.in_flight or search.batch
    if (
        problem.follows_demand
        or not working
        or working + repository.demand.current().waiting <= most
    ):
        return None
    setting = "trigger.in_flight" if search.trigger.in_flight else "batch"
    return (
        f"Some evaluators wait, because search.{setting} allows only {most} jobs at once. Raise "
        "it, or leave out both batch and trigger so that evaluators get jobs as they need them."
    )


def renew(repository: Repository, renewal: Renewal) -> Held:
    """Extends the jobs of this lease, also expired ones that nobody else has taken."""
    expires = now() + timedelta(seconds=renewal.seconds)

    def extend(job: Job) -> Job | None:
        if job.lease != renewal.lease:
            return None
        hold = job.hold and job.hold.model_copy(update={"expires": expires})
        scheduler_id = renewal.scheduler_ids.get(job.id, job.scheduler_id)
        return after(job, "renew", hold=hold, scheduler_id=scheduler_id)

    jobs = repository.find(Job, key=renewal.lease)
    renewed = change(repository, [job.id for job in jobs if job.state in OPEN], extend)
    return Held(
        ids=tuple(job.id for job in renewed),
        unwanted=tuple(job.id for job in jobs if job.state in ("done", "cancelled")),
        state=repository.campaign().state,
    )


def release(repository: Repository, lease: str, ids: Collection[str] | None = None) -> list[Job]:
    """Puts jobs of this lease back in the queue: those named, or all that have no outcome."""
    return change(
        repository,
        _ids_under(repository, lease) if ids is None else ids,
        lambda job: queued_again(job, "release") if job.lease == lease else None,
    )


def put_on_plate(repository: Repository, jobs: Collection[Job]) -> list[Job]:
    """Puts on the plate those of the jobs that nobody holds, and returns them."""
    started = now()

    def asked(job: Job) -> Job | None:
        if not is_unseen(job):
            return None
        return job.model_copy(update={"asked": True, "started": started, "hold": None, "lease": ""})

    return change(repository, [job.id for job in jobs if is_unseen(job)], asked)


def _claim(
    repository: Repository, is_wanted: JobTest, count: int, lease: str, hold: Hold
) -> list[Job]:
    """Leases up to `count` jobs, and tries the next ones where another evaluator was first."""
    claimed: list[Job] = []
    while len(claimed) < count:
        queued = _next_in_queue(repository, is_wanted, count - len(claimed))
        if not queued:
            break
        changes = {"lease": lease, "hold": hold, "started": now(), "scheduler_id": None}
        leased = [after(job, "lease", **changes) for job in queued]
        claimed += repository.replace([job for job in leased if job])
    return claimed


def _next_in_queue(repository: Repository, is_wanted: JobTest, count: int) -> list[Job]:
    queued = repository.find(Job, states=["queued"], limit=count)
    if any(job.asked or not is_wanted(job) for job in queued):
        queued = repository.find(Job, states=["queued"])
    return [job for job in queued if is_wanted(job) and not job.asked][:count]


def _awaited_fidelities(repository: Repository, problem: Problem, is_own: JobTest) -> str | None:
    others = [job for job in repository.find(Job, states=["queued"]) if not is_own(job)]
    names = sorted({str(problem.fidelity_name(job.cheaper_fidelity)) for job in others})
    return f"Waiting for the results of the {' and '.join(names)} jobs." if names else None


def _held_by_plate(repository: Repository) -> str | None:
    queued = repository.find(Job, states=["queued"], limit=1)
    if not (queued and queued[0].asked):
        return None
    return (
        f"A plate holds the open jobs of {repository.name}, such as {queued[0].id}: `ask` has "
        "handed them out. Tell their results, or give them to an evaluator with `retry`."
    )


def _ids_under(repository: Repository, lease: str) -> list[str]:
    return [job.id for job in repository.find(Job, key=lease, states=OPEN)]
