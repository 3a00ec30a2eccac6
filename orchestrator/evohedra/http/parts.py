"""What the routes share."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.security import HTTPBearer

from evohedra.campaign import Campaign
from evohedra.service import Service
from evohedra_schemas.http import Failure


def router(tag: str) -> APIRouter:
    # The guard has checked the token by now. This only gives the docs their Authorize button.
    return APIRouter(
        prefix="/v1/campaigns",
        tags=[tag],
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={code: {"model": Failure} for code in (401, 403, 404, 409, 413, 422, 503)},
    )


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]
Name = Annotated[str, Path(max_length=64, pattern=r"^[^/\x00]+$")]


def _campaign(name: Name, service: Running, request: Request) -> Iterator[Campaign]:
    yield Campaign(service.watched(name).history, service.runner)
    if request.method != "GET":
        service.nudge(name)
        service.watched(name).news += 1


Opened = Annotated[Campaign, Depends(_campaign)]
