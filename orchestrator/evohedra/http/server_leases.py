"""Lets one server at a time compute a generation.

A server that has work keeps a lease in the store, and a generation names the lease that it is
computed under. No two clocks are compared: a lease has lapsed when another server has watched it
stay the same for long enough. It only saves work. Two servers that compute one generation find the
same batch, and the store takes only the first.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evohedra.state.database import Database
from evohedra.state.repository import Repository, now
from evohedra_schemas.records import SERVER, Generation
from evohedra_schemas.server_records import ServerLease

RENEW_SECONDS = 2.0
LAPSE_SECONDS = 9.0


class ServerLeases:
    """One server's own lease, and what it has seen of the others'."""

    def __init__(self, database: Database, name: str) -> None:
        """A server that comes back under its former name goes on at once where it was."""
        self.name = name
        self._records = database.shared
        self._computing: set[str] = set()
        self._is_stored = False
        self._lock = threading.Lock()
        self._first_seen: dict[ServerLease, float] = {}

    @contextmanager
    def held(self, campaign: str) -> Iterator[None]:
        try:
            with self._lock:
                self._computing.add(campaign)
                if not self._is_stored:
                    self._store()
            yield
        finally:
            self._computing.discard(campaign)

    def is_anothers(self, generation: Generation) -> bool:
        holder = generation.server
        return holder not in ("", self.name) and bool(self._records.one(ServerLease, holder))

    def claim(self, repository: Repository, generation: Generation) -> Generation | None:
        """The generation under this lease. None if someone changed it meanwhile."""
        if generation.server == self.name or generation.state == "emit":
            return generation
        claimed = repository.replace([generation.model_copy(update={"server": self.name})])
        return claimed[0] if claimed else None

    def renew(self) -> None:
        """An idle server gives its lease up, and so writes nothing."""
        with self._lock:
            if self._computing:
                self._store()
            elif self._is_stored:
                self._is_stored = False
                self._records.delete(ServerLease, [self.name])

    def remove_lapsed(self) -> list[ServerLease]:
        """Those of the other servers that have not been renewed in time."""
        others = [one for one in self._records.find(ServerLease) if one.id != self.name]
        moment = time.monotonic()
        self._first_seen = {one: self._first_seen.get(one, moment) for one in others}
        lapsed = [one for one, since in self._first_seen.items() if moment - since > LAPSE_SECONDS]
        self._records.delete(ServerLease, [one.id for one in lapsed])
        return lapsed

    def forget_others(self) -> None:
        """After an outage of the store, in which they could not renew."""
        self._first_seen = {}

    def _store(self) -> None:
        computing = tuple(self._computing)
        lease = ServerLease(campaign=SERVER, id=self.name, renewed=now(), computing=computing)
        self._records.overwrite(lease)
        self._is_stored = True
