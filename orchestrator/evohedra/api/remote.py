"""Has operations carried out by a server. It knows none of them, only how they go on the wire."""

import contextlib
import json
import logging
import os
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, unquote

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from evohedra.accounts import tokens
from evohedra.api import wire
from evohedra.api.base import Download, Operation, R
from evohedra.tables.source import Source
from evohedra_schemas.addresses import is_loopback
from evohedra_schemas.errors import AccessError, InputError, NotReadyError, StoreError, using_file
from evohedra_schemas.http import Failure

CONNECT_SECONDS = 10
ANSWER_SECONDS = 90
COSTLY_ANSWER_SECONDS = 3600
KEEP_ALIVE_SECONDS = 2
"""Well below a server's own 5, so that no request meets a connection that is just being closed."""

log = logging.getLogger("evohedra")


class Remote:
    def __init__(self, url: str, token: str | None = None, ca_file: Path | None = None) -> None:
        """By default the token is EVOHEDRA_TOKEN, or for a server here that of `evohedra.token`."""
        self.location = url = url.strip().rstrip("/")
        is_direct = is_loopback(_host(url))
        is_secure = url.lower().startswith("https:")
        if ca_file and not is_secure:
            raise InputError("A certificate authority is for a URL that begins with https://.")
        if is_secure and not ca_file and os.environ.get("EVOHEDRA_CA_FILE"):
            ca_file = Path(os.environ["EVOHEDRA_CA_FILE"])
        # Without TLS, loading the public authorities would only cost time.
        verify = _trusting(ca_file) if ca_file else is_secure
        limits = httpx.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS)
        self._client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {_token(token, is_direct)}"},
            verify=verify,
            limits=limits,
            # With a transport of its own, the client takes no proxy from the environment.
            transport=httpx.HTTPTransport(verify=verify, limits=limits) if is_direct else None,
        )

    def call(
        self,
        operation: Operation[..., R],
        campaign: str | None,
        note: str | None,
        arguments: Mapping[str, Any],
    ) -> R:
        while True:
            response = self._send(self._request(operation, campaign, {**arguments, "note": note}))
            if response.status_code == httpx.codes.TOO_MANY_REQUESTS and operation.is_costly:
                response.close()
                time.sleep(float(response.headers.get("retry-after", 1)))
                continue
            try:
                return cast(R, self._answer(operation, response))
            except NotReadyError as error:
                arguments = {**arguments, **error.mistakes[0].values}

    def close(self) -> None:
        self._client.close()

    def _request(
        self, operation: Operation[..., Any], campaign: str | None, given: Mapping[str, Any]
    ) -> httpx.Request:
        layout = wire.layout(operation)
        in_path = {"name": campaign, **given}
        path = re.sub(r"{(\w+)(:path)?}", lambda m: _segment(in_path[m[1]], m[2]), operation.path)
        query = {name: given[name] for name in layout.in_query if name in given}
        if isinstance(whole := query.pop("query", None), BaseModel):
            query |= whole.model_dump(mode="json")
        content, media_type = given.get("body"), "application/json"
        if isinstance(content, Source):
            query |= {
                "file": content.name,
                "encoding": content.encoding,
                "decimal": content.decimal,
                "page": content.page,
            }
            content, media_type = wire.table_content(content)
        elif layout.takes_file and content:
            content.seek(0)
            media_type = "application/octet-stream"
        elif layout.body or layout.in_json:
            keys = {name: given[name] for name in layout.in_json if name in given}
            content = to_json(content if layout.body else keys, fallback=_plain)
        patience = COSTLY_ANSWER_SECONDS if operation.is_costly else ANSWER_SECONDS
        return self._client.build_request(
            operation.method,
            path,
            params={name: value for name, value in query.items() if value is not None},
            content=content,
            headers={"Content-Type": media_type} if content is not None else None,
            timeout=httpx.Timeout(patience, connect=CONNECT_SECONDS),
        )

    def _send(self, request: httpx.Request) -> httpx.Response:
        with self._reaching():
            return self._client.send(request, stream=True)

    def _answer(self, operation: Operation[..., Any], response: httpx.Response) -> Any:
        for note in json.loads(unquote(response.headers.get(wire.NOTES_HEADER, "[]"))):
            log.warning("%s", note)
        layout = wire.layout(operation)
        if layout.gives_file and response.is_success:
            return Download("", self._blocks(response))
        content = b"".join(self._blocks(response))
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        with contextlib.suppress(ValidationError):
            if response.is_error:
                raise wire.as_error(Failure.model_validate_json(content))
        # A result that contradicts another is answered with 409 and its receipt.
        with contextlib.suppress(ValidationError):
            if response.is_success or response.status_code == httpx.codes.CONFLICT:
                return layout.answers.validate_json(content, extra="ignore")
        raise self._foreign(response)

    def _blocks(self, response: httpx.Response) -> Iterator[bytes]:
        with self._reaching(), contextlib.closing(response):
            yield from response.iter_bytes()

    def _foreign(self, response: httpx.Response) -> StoreError | InputError:
        """For an answer that a proxy or another program has given."""
        code = response.status_code
        if response.is_server_error or code == httpx.codes.TOO_MANY_REQUESTS:
            return StoreError(f"The server {self.location} does not answer (status {code}).")
        if code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            return InputError(f"That is too large for the proxy of {self.location}.")
        return InputError(
            f"{self.location} does not answer as an Evohedra server of this version does (status "
            f"{code}). Check its address, and whether it begins with https://."
        )

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise AccessError(
                    f"The server's certificate is not trusted: {error}. If your own authority has "
                    "signed it, name that one's certificate in EVOHEDRA_CA_FILE."
                ) from None
            text = f"The server {self.location} does not answer ({error})."
            if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                text += " It may have carried the request out."
            raise StoreError(text) from None


def _token(given: str | None, is_direct: bool) -> str:
    token = (given or os.environ.get("EVOHEDRA_TOKEN", "")).strip()
    if not token and is_direct:  # The token of a server here must not go elsewhere unasked.
        token = tokens.from_file(tokens.DEFAULT_FILE)
    if not token:
        raise InputError("No token: set EVOHEDRA_TOKEN, or give --token-file, or in Python token=.")
    if not (token.isascii() and token.isprintable()):
        raise InputError("The token has a line break or an unusual character. Copy it again.")
    return token


def _segment(value: object, has_slashes: str | None) -> str:
    """A slash or a dot must not lead to another route."""
    text = str(value)
    if {"", ".", ".."} & set(text.split("/")) or ("/" in text and not has_slashes):
        raise InputError(f"{text[:80]!r} cannot name a campaign, a job or a file.")
    return quote(text)


def _plain(value: Any) -> Any:
    """A number of numpy's as Python's own. The server says what is wrong with anything else."""
    return value.item() if getattr(value, "ndim", None) == 0 else repr(value)


def _host(url: str) -> str:
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        parts = httpx.URL(url)
        if parts.scheme in ("http", "https") and parts.host and not set(url) & set("@?#"):
            return parts.host
    # Nothing is quoted, because any part of a mistyped URL may be a password.
    raise InputError(
        "This is not a server's URL, such as http://127.0.0.1:8000. It takes no password and no "
        "options: the token goes in EVOHEDRA_TOKEN or --token-file."
    )


def _trusting(ca_file: Path) -> ssl.SSLContext:
    with using_file(ca_file, "Give a certificate as PEM."):
        return ssl.create_default_context(cafile=ca_file)
