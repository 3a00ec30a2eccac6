"""What all the routes of one server share."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from evohedra.api.base import Audience, Context, Method
from evohedra.http.rates import Rates
from evohedra.http.scheduler import Scheduler
from evohedra.http.sessions import Sessions
from evohedra_schemas.addresses import is_loopback
from evohedra_schemas.errors import InputError
from evohedra_schemas.http import MAX_BODY_BYTES
from evohedra_schemas.roles import Roles


@dataclass(frozen=True)
class Provider:
    """An OpenID Connect provider, and what it knows this server as."""

    issuer: str
    client_id: str
    secret: str = field(repr=False)


@dataclass(frozen=True)
class Site:
    scheduler: Scheduler
    token: str = field(repr=False)
    sessions: Sessions
    provider: Provider | None = None
    rates: Rates = field(default_factory=Rates)

    @property
    def root(self) -> str:
        """The path that a proxy serves it under, with no slash at its end."""
        return urlsplit(self.scheduler.public_url or "").path


@dataclass(frozen=True)
class Route:
    """Only what is listed as one of these is served."""

    method: Method
    path: str
    endpoint: Callable[..., Any]
    allowed: Roles | Audience | None
    """As for an operation. None lets everyone in, signed in or not."""
    changes: bool = False
    max_bytes: int = MAX_BODY_BYTES
    described: dict[str, Any] = field(default_factory=lambda: {"include_in_schema": False})
    """For the OpenAPI description, as FastAPI takes it."""


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.app.state.site
    return site


def context_of(request: HTTPConnection) -> Context:
    """As access control has let the caller in."""
    context: Context = request.state.context
    return context


def checked_url(url: str, option: str) -> str:
    parts = urlsplit(url := url.strip().rstrip("/"))
    if parts.scheme not in ("http", "https") or not parts.hostname or set(url) & set("@?#% "):
        raise InputError(f"{option} takes a URL such as https://lab.example.org/evohedra.")
    return url


def provider_of(
    issuer: str | None, client_id: str | None, public_url: str | None
) -> Provider | None:
    secret = os.environ.get("EVOHEDRA_OIDC_SECRET")
    if not (issuer or client_id or secret):
        return None
    if not (issuer and client_id and secret and public_url):
        raise InputError(
            "A sign-in provider needs all of --oidc-issuer, --oidc-client-id, --public-url and "
            "the variable EVOHEDRA_OIDC_SECRET."
        )
    parts = urlsplit(issuer := checked_url(issuer, "--oidc-issuer"))
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise InputError("--oidc-issuer must begin with https://, or anyone could pose as it.")
    return Provider(issuer, client_id, secret)
