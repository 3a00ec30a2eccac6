"""Puts the routes, access control and the errors together, and serves them."""

import contextlib
import importlib.metadata
import socket
import ssl
import warnings
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn
from anyio import to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.exceptions import HTTPException
from starlette.types import Scope

from evohedra.http import metrics, operations, pages, sign_in
from evohedra.http.access import STATIC, VIEWER, AccessControl
from evohedra.http.failures import failure
from evohedra.http.scheduler import Scheduler
from evohedra.http.sessions import Sessions
from evohedra.http.site import Provider, Route, Site
from evohedra_schemas.errors import EvohedraError, InputError, NotFoundError
from evohedra_schemas.explain import explain_details

MAX_CONNECTIONS = 1000
THREADS = 100
"""A request that waits for a batch has one meanwhile."""


@dataclass(frozen=True)
class Certificate:
    """The server's TLS certificate, as PEM. Its key may be in the same file."""

    file: Path
    key_file: Path | None

    def __post_init__(self) -> None:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.file, self.key_file, password="")
        except OSError as error:
            raise InputError(
                f"{self.file}: {error.strerror}. Give a certificate in PEM format, and with --key "
                "its own private key, which must have no password."
            ) from None


_MEDIA_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css"}


class _Scripts(StaticFiles):
    """A browser asks each time whether they have changed, or an upgrade would mix two versions."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        # The system's types are not used, since Windows' registry may call a script plain text.
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        return response


def all_routes() -> list[Route]:
    return [route for module in (operations, metrics, pages, sign_in) for route in module.routes()]


@contextlib.asynccontextmanager
async def _with_more_threads(app: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = THREADS
    yield


def make_app(scheduler: Scheduler, token: str, provider: Provider | None = None) -> FastAPI:
    # The viewer at /docs shares its origin with the signed-in pages, so no other host supplies it.
    app = FastAPIOffline(
        title="Evohedra",
        version=importlib.metadata.version("evohedra"),
        redoc_url=None,
        static_url=VIEWER,
        strict_content_type=False,
        lifespan=_with_more_threads,
    )
    sessions = Sessions(token, scheduler.database, scheduler.public_url)
    app.state.site = site = Site(scheduler, token, sessions, provider)
    routes = all_routes()
    for route in routes:
        app.add_api_route(route.path, route.endpoint, methods=[route.method], **route.described)
    if provider:
        sign_in.use_provider(app, site)
    app.add_middleware(AccessControl, routes=routes)
    app.mount(
        STATIC, _Scripts(packages=[("evohedra.http", "static"), ("evohedra.report", "static")])
    )

    @app.exception_handler(EvohedraError)
    async def refused(request: Request, error: EvohedraError) -> Response:
        return failure(request, error)

    @app.exception_handler(HTTPException)
    async def unread(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, EvohedraError):  # FastAPI wraps what reading a body raises.
            return failure(request, error.__cause__)
        if error.status_code == 404:
            return failure(request, NotFoundError("There is no such page."))
        return failure(request, InputError(error.detail), error.status_code)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        details: list[Any] = [{**one, "loc": one["loc"][1:]} for one in error.errors()]
        body = request.scope["route"].body_field
        contract = body and body.field_info.annotation
        return failure(request, InputError(*explain_details(details, error.body, contract)))

    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from None


def serve(app: FastAPI, listener: socket.socket, certificate: Certificate | None = None) -> None:
    scheduler: Scheduler = app.state.site.scheduler

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            scheduler.stopping.set()  # Ends the long polls, which would hold up the exit.
            super().handle_exit(sig, frame)

    # FastAPI silences this about its own parameters, but only while it builds them, and ours are
    # built on first use.
    warnings.simplefilter("ignore", UnsupportedFieldAttributeWarning)
    # Without this, an answer in two writes waits 40 ms for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate.file if certificate else None,
        ssl_keyfile=certificate.key_file if certificate else None,
        log_config=None,
        access_log=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=5,
    )
    scheduler.start()
    with contextlib.closing(scheduler):
        Server(config).run([listener])
