"""The desk of an evaluator that reaches the orchestrator over HTTP, and outlasts its absences."""

import contextlib
import hashlib
import logging
import os
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import httpx

from evohedra_schemas.base import Contract
from evohedra_schemas.errors import EvaluatorError, InputError
from evohedra_schemas.exchange import Offer, Outcome
from evohedra_schemas.http import LeaseRequest, Release, Renewal, Results

log = logging.getLogger("evohedra")


class RemoteDesk:
    """An outcome waits in the outbox folder until the server has acknowledged it."""

    def __init__(self, url: str, name: str, token: str, outbox: Path) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{url!r} is not a server's URL, such as http://127.0.0.1:8000.")
        base = f"{url.rstrip('/')}/v1/campaigns/{quote(name)}/"
        self._client = httpx.Client(
            base_url=base, headers={"Authorization": f"Bearer {token}"}, timeout=60
        )
        self._outbox = outbox / hashlib.sha256(base.encode()).hexdigest()[:16]
        self._away = False
        try:
            self._outbox.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{outbox}: {error.strerror}. Give another --outbox.") from None
        for path in sorted(self._outbox.glob("*.json")):
            with contextlib.suppress(FileNotFoundError):  # Another evaluator here has just sent it.
                self._deliver(Outcome.model_validate_json(path.read_bytes()), path)

    def lease(self, count: int, seconds: float) -> Offer:
        request = LeaseRequest(
            count=count, seconds=seconds, request_id=uuid.uuid4().hex, on_expiry="requeue", wait=1
        )
        return Offer.model_validate_json(self._insist("leases", request).content)

    def renew(self, lease: str, seconds: float) -> None:
        with contextlib.suppress(EvaluatorError):  # A refusal also meets the next lease or report.
            self._insist("leases/renew", Renewal(lease=lease, seconds=seconds))

    def release(self, lease: str, ids: Sequence[str]) -> None:
        with contextlib.suppress(EvaluatorError):  # The lease then runs out by itself.
            self._post("leases/release", Release(lease=lease, ids=tuple(ids)))

    def report(self, outcome: Outcome) -> None:
        draft = self._outbox / f"{uuid.uuid4().hex}.part"
        with draft.open("w", encoding="utf-8") as file:
            file.write(outcome.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        self._deliver(outcome, draft.replace(draft.with_suffix(".json")))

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
