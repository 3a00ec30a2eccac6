"""What the routes share."""

import time
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.security import HTTPBearer

from evohedra.campaign import Campaign
from evohedra.forecasts import Outlook
from evohedra.history import now
from evohedra.plan import plan
from evohedra.service import Service
from evohedra.snapshots import snapshot
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.http import MAX_WAIT_SECONDS, Failure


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


class Served(Campaign):
    """Leaves generations to the service, and never keeps a request waiting without end."""

    def __init__(self, service: Service, name: str) -> None:
        super().__init__(service.watched(name).history, service.runner)
        self._service = service

    def _advance(self) -> None:
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while plan(snapshot(self.history), now()):
            if time.monotonic() > deadline or self._service.stopping.is_set():
                raise ConflictError(f"The next batch of {self.name} is not ready. See its status.")
            self._service.nudge(self.name)
            time.sleep(0.1)

    def _outlook(self) -> Outlook:
        if (workers := self.runner.workers()) is not None and not (
            workers and all(workers.values())
        ):
            raise ConflictError(
                self.runner.outage or "Predictions need a worker, and none is running."
            )
        return super()._outlook()


def _campaign(name: Name, service: Running, request: Request) -> Iterator[Campaign]:
    yield Served(service, name)
    if request.method != "GET":
        service.nudge(name)
        service.watched(name).news += 1


Opened = Annotated[Campaign, Depends(_campaign)]
