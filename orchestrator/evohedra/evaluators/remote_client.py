"""The job client of an evaluator that reaches a server over HTTP, and outlasts its absences."""

import contextlib
import hashlib
import ipaddress
import logging
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import httpx

from evohedra.state.files import replacing
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import EvaluatorError, InputError
from evohedra_schemas.exchange import Offer, Outcome
from evohedra_schemas.http import LeaseRequest, Release, Renewal, Results

log = logging.getLogger("evohedra")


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


class RemoteClient:
    """An outcome waits in the outbox folder until the server has acknowledged it."""

    def __init__(
        self, url: str, name: str, token: str, outbox: Path, fidelity: str | None = None
    ) -> None:
        self._fidelity = fidelity
        direct = is_loopback(url)
        if not (token.isascii() and token.isprintable()):
            raise InputError("The token has a line break or an unusual character. Copy it again.")
        base = f"{url.rstrip('/')}/v1/campaigns/{quote(name)}/"
        self._client = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
            # With a transport of its own, the client takes no proxy from the environment.
            transport=httpx.HTTPTransport() if direct else None,
        )
        self._outbox = outbox / hashlib.sha256(base.encode()).hexdigest()[:16]
        self._away = False
        try:
            self._outbox.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{outbox}: {error.strerror}. Give another --outbox.") from None
        for path in sorted(self._outbox.glob("*.json")):
            with contextlib.suppress(FileNotFoundError):  # Another evaluator here has just sent it.
                self._deliver(Outcome.model_validate_json(path.read_bytes()), path)

    def lease(self, count: int, seconds: float) -> Offer:
        request = LeaseRequest(
            count=count,
            seconds=seconds,
            request_id=uuid.uuid4().hex,
            on_expiry="requeue",
            wait=1,
            fidelity=self._fidelity,
        )
        return Offer.model_validate_json(self._insist("leases", request).content)

    def renew(self, lease: str, seconds: float) -> None:
        with contextlib.suppress(EvaluatorError):  # A refusal also meets the next lease or report.
            self._insist("leases/renew", Renewal(lease=lease, seconds=seconds))

    def release(self, lease: str, ids: Sequence[str]) -> None:
        with contextlib.suppress(EvaluatorError):  # The lease then runs out by itself.
            self._post("leases/release", Release(lease=lease, ids=tuple(ids)))

    def report(self, outcome: Outcome) -> None:
        path = self._outbox / f"{uuid.uuid4().hex}.json"
        try:
            with replacing(path, mode=0o600) as file:
                file.write(outcome.model_dump_json().encode())
        except InputError as error:  # The disk may be full, and the server can still take it.
            log.warning("%s Until it is sent, this is only in memory: %s", error, outcome)
        self._deliver(outcome, path)

    def _deliver(self, outcome: Outcome, path: Path) -> None:
        if self._insist("results", Results(results=(outcome,))).status_code == 409:
            log.warning("%s already had another result. Both are on record.", outcome.id)
        path.unlink(missing_ok=True)

    def _insist(self, path: str, body: Contract) -> httpx.Response:
        while not (response := self._post(path, body)):
            if not self._away:
                log.warning("The server does not answer. Results are kept until it does.")
            self._away = True
            time.sleep(1)
        self._away = False
        return response

    def _post(self, path: str, body: Contract) -> httpx.Response | None:
        """None if the server is away."""
        try:
            response = self._client.post(path, json=body.model_dump(mode="json"))
        except httpx.TransportError:
            return None
        if response.is_server_error or response.status_code == 429:
            return None
        if not response.is_success and response.status_code != 409:
            raise EvaluatorError(
                f"The server answered {response.status_code}: {response.text[:500]}"
            )
        return response
