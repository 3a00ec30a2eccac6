"""Routes for evaluators: lease, renew, release, report."""

import asyncio
import contextlib
import time
from collections.abc import Hashable

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from evohedra.engine import driver
from evohedra.http.dependencies import Name, OpenCampaign, OpenRepository, RunningScheduler, router
from evohedra.http.scheduler import ServedCampaign
from evohedra.jobs import intake, leases
from evohedra_schemas.exchange import Offer, Receipt
from evohedra_schemas.http import Held, Interface, JobIds, LeaseRequest, Release, Renewal, Results
from evohedra_schemas.records import Job

RECHECK_SECONDS = 5.0
"""A long poll is woken when there may be jobs. It looks this often in case a server died."""

routes = router("evaluators")


@routes.get("/{name}/interface")
def interface(repository: OpenRepository) -> Interface:
    """The names that an evaluator is given, and those that it has to return."""
    campaign = repository.campaign()
    return leases.interface(campaign.problem, campaign.created)


@routes.post("/{name}/leases")
async def lease(
    name: Name, scheduler: RunningScheduler, request: Request, body: LeaseRequest | None = None
) -> Offer:
    """Takes queued jobs. With `wait`, the answer is held back until there are some."""
    body = body or LeaseRequest()
    campaign = scheduler.known(name) or await run_in_threadpool(scheduler.served, name)
    demand = campaign.repository.demand
    deadline = time.monotonic() + body.wait
    # Each long poll is one waiting evaluator. Short ones repeat, so they count by who sends them.
    holder = request.state.caller.name
    host = request.client.host if request.client else ""
    requester = object() if body.wait else (holder, host)
    loop = asyncio.get_running_loop()
    changed = asyncio.Event()

    async def may_have_jobs() -> bool:
        """Waits until it is worth looking again. False if the request is over before that."""
        while True:
            with contextlib.suppress(TimeoutError):
                seconds = min(deadline - time.monotonic(), RECHECK_SECONDS)
                await asyncio.wait_for(changed.wait(), seconds)
            is_unattended = not (changed.is_set() or campaign.is_busy)
            if is_unattended:
                scheduler.schedule(name)
            is_over = time.monotonic() >= deadline or scheduler.stopping.is_set()
            if is_over or await request.is_disconnected():
                return False
            if changed.is_set() or is_unattended:
                return True

    try:
        with campaign.listening(lambda: loop.call_soon_threadsafe(changed.set)):
            while True:
                changed.clear()
                offer = await run_in_threadpool(_lease, campaign, body, holder, requester)
                # Unless the batches follow the demand, a lease changes no plan until it runs out.
                if demand.current().is_parallel:
                    scheduler.schedule(name)
                elif offer.jobs:
                    scheduler.schedule(name, body.seconds)
                if offer.jobs or offer.state in ("finished", "cancelled"):
                    return offer
                if not await may_have_jobs():
                    break
        return await run_in_threadpool(leases.explained, campaign.repository, offer, body.fidelity)
    finally:
        if body.wait:
            demand.note_waiting(requester, 0, others_work=False)


@routes.post("/{name}/leases/renew")
def renew(body: Renewal, campaign: OpenCampaign) -> Held:
    """Extends a lease from now. Answers with the jobs that it still holds."""
    return leases.renew(campaign.repository, body)


@routes.post("/{name}/leases/release")
def release(body: Release, campaign: OpenCampaign) -> JobIds:
    """Gives back jobs that were not evaluated."""
    released = leases.release(campaign.repository, body.lease, body.ids)
    driver.tidy(campaign.repository)
    return JobIds(ids=tuple(job.id for job in released))


@routes.post("/{name}/results", responses={409: {"model": Receipt}})
def results(name: Name, body: Results, scheduler: RunningScheduler, response: Response) -> Receipt:
    """Stores results and failures. If one contradicts a stored result, it is kept beside it, the
    others are stored as usual, and the status is 409."""
    receipt = intake.take(scheduler.served(name).repository, body.results, "keep")
    scheduler.schedule(name)
    response.status_code = 409 if receipt.conflicts else 200
    return receipt


def _lease(campaign: ServedCampaign, body: LeaseRequest, holder: str, requester: Hashable) -> Offer:
    repository = campaign.repository
    with campaign.leasing:
        offer = leases.lease(
            repository,
            body.count,
            body.seconds,
            body.on_expiry,
            body.request_id,
            holder,
            body.fidelity,
        )
    # A robot may ask for all there is. Only a request that gets nothing shows who is waiting.
    waiting = 0 if offer.jobs else body.count
    others_work = bool(waiting and repository.find(Job, states=["leased"], limit=1))
    repository.demand.note_waiting(requester, waiting, others_work, body.wait)
    return offer
