"""Requests about one campaign to a server, each tried once."""

import contextlib
import ipaddress
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from evohedra.state import artefacts
from evohedra_schemas.artefacts import Artefact, check_file
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import EvaluatorError, InputError, using_file

TIMEOUT_SECONDS = 60


class ServerAway(EvaluatorError):
    """The same request may work later."""


class Connection:
    """A request that the server refuses raises `EvaluatorError`."""

    def __init__(self, url: str, name: str, token: str, ca_file: Path | None = None) -> None:
        direct = is_loopback(url)
        if not (token.isascii() and token.isprintable()):
            raise InputError("The token has a line break or an unusual character. Copy it again.")
        if ca_file and not url.lower().startswith("https:"):
            raise InputError("--ca-file is for a URL that begins with https://.")
        verify = _trusting(ca_file) if ca_file else True
        self.base_url = f"{url.rstrip('/')}/v1/campaigns/{quote(name)}/"
        self._client = httpx.Client(
            base_url=self.base_url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=TIMEOUT_SECONDS,
            verify=verify,
            # With a transport of its own, the client takes no proxy from the environment.
            transport=httpx.HTTPTransport(verify=verify) if direct else None,
        )

    def post(self, path: str, body: Contract) -> httpx.Response:
        return self.request("POST", path, json=body.model_dump(mode="json"))

    def request(self, method: str, path: str, **body: Any) -> httpx.Response:
        with self._stream(method, path, **body) as response:
            response.read()
        return response

    def upload(self, id: str, name: str, path: Path) -> Artefact:
        check_file(name, path)
        response = self.request("PUT", _files(id, name), content=artefacts.blocks_of(path))
        return Artefact.model_validate_json(response.content)

    def fetch(self, id: str, folder: Path) -> list[Path]:
        paths = []
        for artefact in map(Artefact.model_validate, self.request("GET", _files(id)).json()):
            with self._stream("GET", _files(id, artefact.name)) as response:
                paths.append(artefacts.save(artefact, response.iter_bytes(), folder))
        return paths

    @contextlib.contextmanager
    def _stream(self, method: str, path: str, **body: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, path, **body) as response:
                code = response.status_code
                if response.is_server_error or code == httpx.codes.TOO_MANY_REQUESTS:
                    raise ServerAway(f"The server does not answer (status {code}).")
                if not response.is_success and code != httpx.codes.CONFLICT:
                    response.read()
                    raise EvaluatorError(f"The server answered {code}: {response.text[:500]}")
                yield response
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise EvaluatorError(
                    f"The server's certificate is not trusted: {error}. If your own authority has "
                    "signed it, give that with --ca-file."
                ) from None
            raise ServerAway(f"The server does not answer ({error}).") from None


def is_loopback(url: str) -> bool:
    """Whether a server's URL names this machine. Raises InputError if it is not such a URL."""
    host = _host(url)
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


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


def _files(id: str, name: str | None = None) -> str:
    return f"jobs/{quote(id, safe='')}/files" + (f"/{quote(name)}" if name else "")
