"""What the routes share."""

from collections.abc import Iterator
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.security import HTTPBearer

from evohedra.campaign import Campaign
from evohedra.http.idempotency import IdempotentRoute
from evohedra.http.scheduler import Scheduler
from evohedra.sheets.grid import Source
from evohedra.state.repository import Repository
from evohedra_schemas.http import Failure

FILE_BODY = {
    "requestBody": {
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    }
}
"""Tells the docs that a route's body is a file."""


def router(tag: str, prefix: str = "/v1/campaigns") -> APIRouter:
    # Access control has checked the token by now. This only gives the docs their Authorize button.
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=IdempotentRoute,
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={code: {"model": Failure} for code in (401, 403, 404, 409, 413, 422, 503)},
    )


def disposition(file_name: str, inline: bool = False) -> str:
    return f"{'inline' if inline else 'attachment'}; filename*=UTF-8''{quote(file_name, safe='')}"


async def _upload(
    request: Request,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    file: Annotated[str, Query(max_length=255, description="What messages call it.")] = "the sheet",
) -> Source:
    return Source(file, await request.body(), encoding, decimal)


Upload = Annotated[Source, Depends(_upload)]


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
        scheduler.served(name).announce()


OpenCampaign = Annotated[Campaign, Depends(_campaign)]


def _repository(name: Name, scheduler: RunningScheduler) -> Repository:
    repository = scheduler.served(name).repository
    repository.campaign()  # Another program may have renamed something.
    return repository


OpenRepository = Annotated[Repository, Depends(_repository)]
"""For requests after which the campaign has nothing new to plan."""


def _predicting_campaign(name: Name, scheduler: RunningScheduler) -> Campaign:
    return Campaign(scheduler.served(name).repository, scheduler.prediction_runner())


PredictingCampaign = Annotated[Campaign, Depends(_predicting_campaign)]
