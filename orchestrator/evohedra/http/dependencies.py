"""What the routes share."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.security import HTTPBearer

from evohedra.campaign import Campaign
from evohedra.http.scheduler import Scheduler
from evohedra_schemas.http import Failure


def router(tag: str) -> APIRouter:
    # Access control has checked the token by now. This only gives the docs their Authorize button.
    return APIRouter(
        prefix="/v1/campaigns",
        tags=[tag],
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={code: {"model": Failure} for code in (401, 403, 404, 409, 413, 422, 503)},
    )


async def _scheduler(request: Request) -> Scheduler:
    scheduler: Scheduler = request.app.state.scheduler
    return scheduler


RunningScheduler = Annotated[Scheduler, Depends(_scheduler)]
Name = Annotated[str, Path(max_length=64, pattern=r"^[^/\x00]+$")]


def _campaign(name: Name, scheduler: RunningScheduler, request: Request) -> Iterator[Campaign]:
    repository = scheduler.served(name).repository
    yield Campaign(repository, scheduler.runner, lambda: scheduler.await_batch(name))
    if request.method != "GET":
        scheduler.schedule(name)
        scheduler.served(name).changes += 1


OpenCampaign = Annotated[Campaign, Depends(_campaign)]


def _predicting_campaign(name: Name, scheduler: RunningScheduler) -> Campaign:
    return Campaign(scheduler.served(name).repository, scheduler.prediction_runner())


PredictingCampaign = Annotated[Campaign, Depends(_predicting_campaign)]
