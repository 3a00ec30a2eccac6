"""The job client of an evaluator that reaches a server over HTTP, and outlasts its absences."""

import contextlib
import hashlib
import logging
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from evohedra.api import campaigns, evaluators
from evohedra.api.calling import Connection, Operations
from evohedra.state.files import replacing
from evohedra_schemas.artefacts import check_file
from evohedra_schemas.errors import (
    ConflictError,
    EvaluatorError,
    EvohedraError,
    InputError,
    StoreError,
    using_file,
)
from evohedra_schemas.exchange import Offer, Outcome
from evohedra_schemas.http import Held, Interface, LeaseRequest, Release, Renewal, Results
from evohedra_schemas.records import OnExpiry

DEFAULT_OUTBOX = Path(".evohedra-outbox")

Answer = TypeVar("Answer")

log = logging.getLogger("evohedra")


class RemoteClient:
    """An outcome waits in the outbox folder until the server has acknowledged it."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        outbox: Path,
        fidelity: str | None = None,
        waits_for_plates: bool = True,
    ) -> None:
        self._waits_for_plates = waits_for_plates
        self.fidelity = fidelity
        self._away = False
        # By its key, so that a rename changes nothing, and a namesake gets none of its results.
        key = self._insist(Operations(connection, name)(campaigns.names)).key
        self._operation = Operations(connection, f"@{key}")
        address = f"{connection.location}/v1/campaigns/{quote(key)}/"
        self._outbox = outbox / hashlib.sha256(address.encode()).hexdigest()[:16]
        with using_file(outbox, "Give another --outbox."):
            self._outbox.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in sorted(self._outbox.glob("*.json")):
            with contextlib.suppress(FileNotFoundError):  # Another evaluator here has just sent it.
                self._deliver(Outcome.model_validate_json(path.read_bytes()), path)

    def interface(self) -> Interface:
        return self._insist(self._operation(evaluators.interface))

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
        offer = self._insist(lambda: self._operation(evaluators.lease)(request))
        if offer.held and not self._waits_for_plates:
            raise ConflictError(offer.held)
        return offer

    def renew(self, renewal: Renewal) -> Held | None:
        with contextlib.suppress(EvaluatorError):  # A refusal also meets the next lease or report.
            return self._insist(lambda: self._operation(evaluators.renew)(renewal))
        return None

    def release(self, lease: str, ids: Sequence[str]) -> None:
        with contextlib.suppress(EvohedraError):  # The lease then runs out by itself.
            self._operation(evaluators.release)(Release(lease=lease, ids=tuple(ids)))

    def report(self, outcome: Outcome) -> None:
        path = self._outbox / f"{uuid.uuid4().hex}.json"
        try:
            with replacing(path, mode=0o600) as file:
                file.write(outcome.model_dump_json().encode())
        except InputError as error:  # The disk may be full, and the server can still take it.
            log.warning("%s Until it is sent, this is only in memory: %s", error, outcome)
        self._deliver(outcome, path)

    def attach(self, id: str, name: str, path: Path) -> None:
        check_file(name, path)
        with using_file(path), path.open("rb") as file:
            self._insist(lambda: self._operation(evaluators.attach)(id, name, file))

    def _deliver(self, outcome: Outcome, path: Path) -> None:
        results = Results(results=(outcome,))
        if self._insist(lambda: self._operation(evaluators.report)(results)).conflicts:
            log.warning("%s already had another result. Both are on record.", outcome.id)
        path.unlink(missing_ok=True)

    def _insist(self, send: Callable[[], Answer]) -> Answer:
        while True:
            try:
                answer = send()
            except StoreError as error:
                if not self._away:
                    log.warning("%s Results are kept until it does.", error)
                self._away = True
                time.sleep(1)
            except EvohedraError as error:
                raise EvaluatorError(f"The server has refused: {error}") from None
            else:
                self._away = False
                return answer
