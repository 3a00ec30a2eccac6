"""Holds the answer to a request for jobs back until there are some."""

import asyncio
import contextlib
import time
from collections.abc import Hashable

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from evohedra.api import evaluators
from evohedra.api.base import Context, perform
from evohedra.http.access import address_of
from evohedra.http.scheduler import ServedCampaign
from evohedra.http.site import site_of
from evohedra.jobs import leases
from evohedra_schemas.exchange import Offer
from evohedra_schemas.http import LeaseRequest
from evohedra_schemas.records import Job

RECHECK_SECONDS = 5.0
"""A long poll is woken when there may be jobs. It looks this often in case a server died."""


async def lease(request: Request, context: Context, given: LeaseRequest | None) -> Offer:
    body = given or LeaseRequest()
    scheduler = site_of(request).scheduler
    key = context.repository.key
    campaign = scheduler.served(key)
    demand = campaign.repository.demand
    deadline = time.monotonic() + body.wait
    # Each long poll is one waiting evaluator. Short ones repeat, so they count by who sends them.
    requester = object() if body.wait else (context.caller.holder, address_of(request))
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
                scheduler.schedule(key)
            is_over = time.monotonic() >= deadline or scheduler.stopping.is_set()
            if is_over or await request.is_disconnected():
                return False
            if changed.is_set() or is_unattended:
                return True

    try:
        with campaign.listening(lambda: loop.call_soon_threadsafe(changed.set)):
            while True:
                changed.clear()
                offer = await run_in_threadpool(_lease, campaign, context, body, requester)
                # Unless the batches follow the demand, a lease changes no plan until it runs out.
                if demand.current().is_parallel:
                    scheduler.schedule(key)
                elif offer.jobs:
                    scheduler.schedule(key, body.seconds)
                if offer.jobs or offer.state in leases.ENDED:
                    return offer
                if not await may_have_jobs():
                    break
        return await run_in_threadpool(leases.explained, campaign.repository, offer, body.fidelity)
    finally:
        if body.wait:
            demand.note_waiting(requester, 0, others_work=False)


def _lease(
    campaign: ServedCampaign, context: Context, body: LeaseRequest, requester: Hashable
) -> Offer:
    repository = campaign.repository
    with campaign.leasing:
        offer = perform(evaluators.lease, context, {"body": body})
    # A robot may ask for all there is. Only a request that gets nothing shows who is waiting.
    waiting = 0 if offer.jobs else body.count
    others_work = bool(waiting and repository.find(Job, states=["leased"], limit=1))
    repository.demand.note_waiting(requester, waiting, others_work, body.wait)
    return offer
