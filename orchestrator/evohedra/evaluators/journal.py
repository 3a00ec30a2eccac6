"""What a run with a batch scheduler has begun, on disk, so that the next run can go on with it.

Each step is written down before it is taken, so a kill at any moment loses nothing:

1. The id of the next request for jobs. Repeating that request gives the same jobs.
2. Each job that the request gave. Only then does the request get a new id.
3. The job's folder. The submit command writes its answer there itself.

A job's entry is removed once its outcome is stored.
"""

import hashlib
import time
import uuid
from pathlib import Path

from evohedra.state import files
from evohedra_schemas.base import Contract
from evohedra_schemas.errors import ConflictError, located
from evohedra_schemas.exchange import Offer, OpenJob
from evohedra_schemas.http import Interface

LOCK_PATIENCE_SECONDS = 15
"""The submit command of a run that was just killed may still hold the lock."""


class Entry(Contract):
    offer: Offer
    """With this one job."""
    folder: str | None = None
    """The name of the folder of its latest try."""
    losses: int = 0

    @property
    def job(self) -> OpenJob:
        return self.offer.jobs[0]


class Journal:
    """Only one run at a time has it open."""

    def __init__(self, workdir: Path, interface: Interface, fidelity: str | None) -> None:
        # A new campaign of an old name has the same job ids, and must not get the old results.
        identity = f"{interface.first_name} {interface.created.timestamp()} {fidelity}"
        self._folder = workdir / ".journal" / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._request_file = self._folder / "request"
        with located(workdir):
            self._folder.mkdir(parents=True, exist_ok=True)
            self.lock = (self._folder / "lock").open("a+")
            self._take_lock(interface.name)
            entries = [
                Entry.model_validate_json(p.read_bytes()) for p in self._folder.glob("*.json")
            ]
            if not self._request_file.exists():
                self.renew_request_id()
            self.request_id = self._request_file.read_text()
        self.entries = {entry.job.id: entry for entry in entries}
        for entry in entries:
            if entry.offer.lease == self.request_id and not entry.folder:
                self.remove(entry.job.id)  # Step 2 was cut short, and is taken again.

    def renew_request_id(self) -> None:
        request_id = uuid.uuid4().hex
        files.write(self._request_file, request_id.encode())
        self.request_id = request_id

    def write(self, entry: Entry) -> None:
        files.write(self._path(entry.job.id), entry.model_dump_json().encode())
        self.entries[entry.job.id] = entry

    def remove(self, id: str) -> None:
        self._path(id).unlink(missing_ok=True)
        self.entries.pop(id, None)

    def close(self) -> None:
        self.lock.close()

    def _path(self, id: str) -> Path:
        return self._folder / f"{id}.json"

    def _take_lock(self, campaign: str) -> None:
        import fcntl  # Windows has neither this nor such schedulers.

        deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
        while True:
            try:
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                if time.monotonic() > deadline:
                    self.lock.close()
                    raise ConflictError(
                        f"Another run is submitting the jobs of {campaign} from this folder."
                    ) from None
                time.sleep(0.05)
