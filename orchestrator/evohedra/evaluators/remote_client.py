"""The job client of an evaluator that reaches a server over HTTP, and outlasts its absences."""

import contextlib
import hashlib
import logging
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import httpx

from evohedra.evaluators.connection import Connection, ServerAway
from evohedra.state.files import replacing
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import EvaluatorError, InputError, using_file
from evohedra_schemas.exchange import Offer, Outcome
from evohedra_schemas.http import Held, Interface, LeaseRequest, Release, Renewal, Results
from evohedra_schemas.records import OnExpiry

Answer = TypeVar("Answer")

log = logging.getLogger("evohedra")


class RemoteClient:
    """An outcome waits in the outbox folder until the server has acknowledged it."""

    def __init__(self, connection: Connection, outbox: Path, fidelity: str | None = None) -> None:
        self.fidelity = fidelity
        self._connection = connection
        self._outbox = outbox / hashlib.sha256(connection.base_url.encode()).hexdigest()[:16]
        self._away = False
        with using_file(outbox, "Give another --outbox."):
            self._outbox.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in sorted(self._outbox.glob("*.json")):
            with contextlib.suppress(FileNotFoundError):  # Another evaluator here has just sent it.
                self._deliver(Outcome.model_validate_json(path.read_bytes()), path)

    def interface(self) -> Interface:
        response = self._insist(lambda: self._connection.request("GET", "interface"))
        return Interface.model_validate_json(response.content)

    def lease(
        self, count: int, seconds: float, on_expiry: OnExpiry, request_id: str | None = None
    ) -> Offer:
        request = LeaseRequest(
            count=count,
            seconds=seconds,
            request_id=request_id or uuid.uuid4().hex,
            on_expiry=on_expiry,
            wait=1,
            fidelity=self.fidelity,
        )
        return Offer.model_validate_json(self._post("leases", request).content)

    def renew(self, renewal: Renewal) -> Held | None:
        with contextlib.suppress(EvaluatorError):  # A refusal also meets the next lease or report.
            return Held.model_validate_json(self._post("leases/renew", renewal).content)
        return None

    def release(self, lease: str, ids: Sequence[str]) -> None:
        with contextlib.suppress(EvaluatorError):  # The lease then runs out by itself.
            self._connection.post("leases/release", Release(lease=lease, ids=tuple(ids)))

    def report(self, outcome: Outcome) -> None:
        path = self._outbox / f"{uuid.uuid4().hex}.json"
        try:
            with replacing(path, mode=0o600) as file:
                file.write(outcome.model_dump_json().encode())
        except InputError as error:  # The disk may be full, and the server can still take it.
            log.warning("%s Until it is sent, this is only in memory: %s", error, outcome)
        self._deliver(outcome, path)

    def attach(self, id: str, name: str, path: Path) -> None:
        self._insist(lambda: self._connection.upload(id, name, path))

    def _deliver(self, outcome: Outcome, path: Path) -> None:
        if self._post("results", Results(results=(outcome,))).status_code == 409:
            log.warning("%s already had another result. Both are on record.", outcome.id)
        path.unlink(missing_ok=True)

    def _post(self, path: str, body: Contract) -> httpx.Response:
        return self._insist(lambda: self._connection.post(path, body))

    def _insist(self, send: Callable[[], Answer]) -> Answer:
        while True:
            try:
                answer = send()
            except ServerAway as error:
                if not self._away:
                    log.warning("%s Results are kept until it does.", error)
                self._away = True
                time.sleep(1)
            else:
                self._away = False
                return answer
