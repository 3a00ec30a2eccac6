"""Routes for evaluators: lease, renew, release, report."""

import asyncio
import time

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from evohedra.engine import driver
from evohedra.http.dependencies import Name, OpenCampaign, RunningScheduler, router
from evohedra.http.scheduler import POLL_SECONDS, Watched
from evohedra.jobs import intake, leases
from evohedra_schemas.exchange import Offer, Receipt
from evohedra_schemas.http import JobIds, LeaseRequest, Release, Renewal, Results

routes = router("evaluators")


@routes.post("/{name}/leases")
async def lease(
    name: Name, scheduler: RunningScheduler, request: Request, body: LeaseRequest | None = None
) -> Offer:
    """Takes queued jobs. With `wait`, the answer is held back until there are some."""
    body = body or LeaseRequest()
    watched = await run_in_threadpool(scheduler.watched, name)
    deadline = time.monotonic() + body.wait
    while True:
        news = watched.news
        offer = await run_in_threadpool(_lease, watched, body, request.state.holder)
        if offer.jobs or offer.state in ("finished", "cancelled") or time.monotonic() >= deadline:
            return offer
        again = min(deadline, time.monotonic() + POLL_SECONDS)
        while watched.news == news and time.monotonic() < again:
            await asyncio.sleep(0.02)
        if scheduler.stopping.is_set() or await request.is_disconnected():
            return offer


@routes.post("/{name}/leases/renew")
def renew(body: Renewal, campaign: OpenCampaign) -> JobIds:
    """Extends a lease from now. Answers with the jobs that it still holds."""
    return JobIds(
        ids=tuple(job.id for job in leases.renew(campaign.repository, body.lease, body.seconds))
    )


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
    receipt = intake.take(scheduler.watched(name).repository, body.results, "keep")
    scheduler.nudge(name)
    response.status_code = 409 if receipt.conflicts else 200
    return receipt


def _lease(watched: Watched, body: LeaseRequest, holder: str) -> Offer:
    with watched.leasing:
        return leases.lease(
            watched.repository, body.count, body.seconds, body.on_expiry, body.request_id, holder
        )
