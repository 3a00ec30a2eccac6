"""Decides who is asking, and how much they may send, before any body is read."""

import hmac
import re
import secrets

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evohedra.operations import tokens
from evohedra.sheets.grid import MAX_BYTES as MAX_SHEET_BYTES
from evohedra.state.database import Database
from evohedra_schemas.errors import StoreError
from evohedra_schemas.http import MAX_BODY_BYTES

VIEWER = "/viewer"
PUBLIC = {"/healthz", "/docs", "/openapi.json", "/login"} | {
    f"{VIEWER}/{name}" for name in ("swagger-ui-bundle.js", "swagger-ui.css", "favicon.png")
}
COOKIE = "evohedra"
_FOR_EVALUATORS = re.compile(r"/v1/campaigns/([^/]+)/(leases|leases/renew|leases/release|results)")


class AccessControl:
    """Everything is closed unless it is listed here, so a new route cannot be left open."""

    def __init__(self, app: ASGIApp, database: Database, token: str) -> None:
        self._app = app
        self._database = database
        self._token = token.encode()
        self._cookie = cookie_for(token).encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        size = 0
        limit = MAX_SHEET_BYTES if scope["path"].endswith(("/plate", "/import")) else MAX_BODY_BYTES
        try:
            if scope["path"] not in PUBLIC:
                request.state.holder = await self._admit(request)
            _check_size(int(request.headers.get("content-length", 0)), limit)
        except HTTPException as error:
            if error.status_code == 401 and "text/html" in request.headers.get("accept", ""):
                return await RedirectResponse("/login", 303)(scope, receive, send)
            return await JSONResponse({"detail": error.detail}, error.status_code, error.headers)(
                scope, receive, send
            )

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            _check_size(size := size + len(message.get("body", b"")), limit)
            return message

        return await self._app(scope, counted, send)

    async def _admit(self, request: Request) -> str:
        """The name under which this caller holds jobs."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if secrets.compare_digest(token.encode("latin-1"), self._token):
            return "admin"
        # A browser sends its cookie unasked, so outside the pages it also has to show that ours
        # asked.
        on_a_page = "x-evohedra-page" in request.headers or not request.scope["path"].startswith(
            "/v1/"
        )
        if on_a_page and secrets.compare_digest(
            request.cookies.get(COOKIE, "").encode(), self._cookie
        ):
            return "admin"
        try:
            record = (
                await run_in_threadpool(tokens.identify, self._database, token)
                if "." in token
                else None
            )
        except StoreError:
            raise HTTPException(503, "The store cannot be reached.") from None
        if not record:
            raise HTTPException(
                401, "Send a valid token as Authorization: Bearer.", {"WWW-Authenticate": "Bearer"}
            )
        route = _FOR_EVALUATORS.fullmatch(request.scope["path"])
        if not (route and route[1] == record.campaign and request.method == "POST"):
            raise HTTPException(403, f"This token can only lease and report for {record.campaign}.")
        return record.label


def cookie_for(token: str) -> str:
    """Not the token itself, which a browser should not keep."""
    return hmac.new(token.encode(), b"pages", "sha256").hexdigest()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"A body may have at most {limit:,} bytes.")
