"""Signs a browser in and out: with a token, with a link, or through an OpenID Connect provider."""

import logging
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.middleware.sessions import SessionMiddleware

from evohedra.accounts import people
from evohedra.api.base import viewers
from evohedra.http import html
from evohedra.http.access import address_of, with_token
from evohedra.http.sessions import Session
from evohedra.http.site import Route, Site, site_of
from evohedra.state import logs
from evohedra_schemas.errors import NotFoundError

CALLBACK = "/login/callback"
SECONDS_AT_PROVIDER = 1800
MAX_FORM_BYTES = 4096

log = logging.getLogger("evohedra")


def routes() -> Iterator[Route]:
    yield Route("GET", "/login", form, None)
    yield Route("POST", "/login", with_form, None, max_bytes=MAX_FORM_BYTES)
    yield Route("GET", "/login/provider", go_to_provider, None)
    yield Route("GET", CALLBACK, back_from_provider, None)
    yield Route("POST", "/logout", sign_out, viewers)


def use_provider(app: FastAPI, site: Site) -> None:
    from authlib.integrations.starlette_client import OAuth  # A laptop starts without it.

    assert site.provider
    app.state.provider = OAuth().register(
        "provider",
        client_id=site.provider.client_id,
        client_secret=site.provider.secret,
        server_metadata_url=f"{site.provider.issuer}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256"},
    )
    # Authlib keeps the state and the nonce of a sign-in in this cookie.
    app.add_middleware(
        SessionMiddleware,
        secret_key=f"provider {site.token}",
        session_cookie="evohedra-sign-in",
        max_age=SECONDS_AT_PROVIDER,
        path=f"{site.root}/login",
        https_only=site.sessions.is_secure,
    )


def form(request: Request, code: str = "", next: str = "/") -> Response:
    sessions = site_of(request).sessions
    if code and sessions.redeem(code):
        return _signed_in(request, Session(is_owner=True), next)
    if code and sessions.caller(request):
        return _onward(request, next)
    return _form(request, next, "That link has been used, or is too old." if code else "")


async def with_form(request: Request, next: str = "/") -> Response:
    # Another site could sign its visitor in as someone else, who would then get their work.
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return _form(request, next, "Sign in on this page.")
    token = parse_qs((await request.body()).decode(errors="replace")).get("token", [""])[0].strip()
    caller = await run_in_threadpool(with_token, site_of(request), token, address_of(request))
    if not caller or not viewers(caller):
        return _form(request, next, "That is not the token of a person, or it no longer works.")
    record = caller.token
    return _signed_in(request, Session(record.campaign, record.id) if record else Session(), next)


async def go_to_provider(request: Request, next: str = "/") -> Response:
    provider = _provider(request)
    request.session["next"] = next[:200]
    back = f"{site_of(request).scheduler.public_url}{CALLBACK}"
    try:
        response: Response = await provider.authorize_redirect(request, back)
    except Exception as error:  # Its client raises those of three libraries.
        return _provider_failed(request, next, error)
    return response


async def back_from_provider(request: Request) -> Response:
    provider, site = _provider(request), site_of(request)
    next = request.session.pop("next", "/")
    try:
        answer = await provider.authorize_access_token(request)
        claims = answer["userinfo"]
        if "email" not in claims:
            more = await provider.userinfo(token=answer)
            claims = {**more, **claims} if more["sub"] == claims["sub"] else claims
    except Exception as error:
        return _provider_failed(request, next, error)
    # Some providers of institutes leave this claim out, since their users cannot choose an address.
    is_verified = claims.get("email_verified", True) in (True, "true")
    address = str(claims["email"]) if claims.get("email") and is_verified else None
    with logs.acting(logs.Act((address or "").lower(), "sign in")):
        account = f"{claims['iss']} {claims['sub']}"
        user = await run_in_threadpool(people.signed_in, site.scheduler.database, account, address)
    if user:
        return _signed_in(request, Session(user=user), next)
    if not address:
        return _form(request, next, "Your institute has not confirmed a mail address of yours.")
    return _form(
        request,
        next,
        f"This server does not know your account, {address}. Ask a group's manager to add you.",
    )


def sign_out(request: Request) -> Response:
    response = Response(status_code=204)
    site_of(request).sessions.end(request, response)
    return response


def _provider(request: Request) -> Any:
    site = site_of(request)
    if not site.provider:
        raise NotFoundError("This server has no sign-in provider.")
    site.rates.sign_in(address_of(request))
    return request.app.state.provider


def _provider_failed(request: Request, next: str, error: Exception) -> Response:
    log.warning("sign-in failed", extra={"error": f"{type(error).__name__}: {error}"})
    return _form(request, next, "The sign-in through your institute did not work. Try again.")


def _form(request: Request, next: str, complaint: str) -> Response:
    has_provider = bool(site_of(request).provider)
    return html.show(
        request, "login.html", 401, complaint=complaint, next=next, has_provider=has_provider
    )


def _signed_in(request: Request, session: Session, next: str) -> Response:
    response = _onward(request, next)
    site_of(request).sessions.begin(session, request, response)
    return response


def _onward(request: Request, next: str) -> Response:
    """Only to one of our pages."""
    is_page = re.fullmatch(r"/(new|people|campaigns/[^/]+(/[\w-]+)?)", next)
    return RedirectResponse(site_of(request).root + (quote(next) if is_page else "/"), 303)
