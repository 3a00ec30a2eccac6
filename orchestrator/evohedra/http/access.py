"""Decides who is asking, what they may do and how much they may send, before any body is read."""

import secrets
from collections.abc import Sequence

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evohedra.accounts import tokens
from evohedra.accounts.callers import Caller
from evohedra.api.base import Context, admitted
from evohedra.http.failures import TooLargeError, UnknownCallerError, failure
from evohedra.http.site import Route, Site, site_of
from evohedra_schemas.errors import EvohedraError, NotFoundError

VIEWER = "/viewer"
STATIC = "/static"
PAGE_HEADER = "x-evohedra-page"
"""Only a script of our own origin can set it, so it shows that no other site made the request."""

_DESCRIPTION = {"/docs", "/openapi.json"} | {
    f"{VIEWER}/{name}" for name in ("swagger-ui-bundle.js", "swagger-ui.css", "favicon.png")
}


class AccessControl:
    """A request that matches none of its routes goes no further, so a new one is closed."""

    def __init__(self, app: ASGIApp, routes: Sequence[Route]) -> None:
        self._app = app
        self._routes = [(route, compile_path(route.path)[0]) for route in routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        path = _own_path(scope, site_of(request).root)
        if path in _DESCRIPTION or path.startswith(f"{STATIC}/"):
            return await self._app(scope, receive, send)
        route, name = self._match(request.method, path)
        size = 0
        try:
            if not route or route.allowed is not None:
                request.state.context = await run_in_threadpool(_admit, request, route, name)
            assert route
            _check_size(int(request.headers.get("content-length", 0)), route)
        except EvohedraError as error:
            return await failure(request, error)(scope, receive, send)

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            _check_size(size := size + len(message.get("body", b"")), route)
            return message

        return await self._app(scope, counted, send)

    def _match(self, method: str, path: str) -> tuple[Route | None, str | None]:
        """As the router will, which has the same routes in the same order."""
        for route, pattern in self._routes:
            if route.method == method and (found := pattern.match(path)):
                return route, found.groupdict().get("name")
        return None, None


def with_token(site: Site, token: str, address: str) -> Caller | None:
    """Only the server's own token can be a weak one, so only guesses at that are held up."""
    database = site.scheduler.database
    if "." in token and (record := tokens.identify(database, token)):
        return Caller.of_token(database, record)
    site.rates.allow_guess(address)
    if secrets.compare_digest(token.encode(errors="replace"), site.token.encode()):
        return Caller.with_server_token()
    site.rates.note_wrong(address, token)
    return None


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _own_path(scope: Scope, root: str) -> str:
    """A proxy may or may not have taken its own part of the path off."""
    path: str = scope["path"]
    if f"{path}/".startswith(f"{root}/"):
        path = path.removeprefix(root)
    path = path.rstrip("/") or "/"
    scope.update(root_path=root, path=root + path)
    return path


def _admit(request: Request, route: Route | None, name: str | None) -> Context:
    site = site_of(request)
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    caller = None
    if scheme.lower() == "bearer" and token.strip():
        caller = with_token(site, token.strip(), address_of(request))
    # A browser sends its cookie unasked, also with a request that another site has made.
    elif PAGE_HEADER in request.headers or not (
        request.method != "GET" or (route and route.changes)
    ):
        caller = site.sessions.caller(request)
    if not caller:
        raise UnknownCallerError(
            "The server does not know this token. It may have expired or been revoked. "
            "Ask whoever gave it to you for a new one."
            if token.strip()
            else "Send a token as Authorization: Bearer."
        )
    if not route or route.allowed is None:
        raise NotFoundError("There is no such page. A server's address has no /v1 or /campaigns.")
    return admitted(site.scheduler, caller, route.allowed, name)


def _check_size(size: int, route: Route) -> None:
    if size > route.max_bytes:
        raise TooLargeError(f"This body may have at most {route.max_bytes:,} bytes.")
