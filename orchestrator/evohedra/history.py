"""A campaign's past, read from the store. What cannot change is read only once."""

import threading
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import Any

from evohedra.store.base import R, Store
from evohedra_schemas.errors import NotFoundError
from evohedra_schemas.explain import suggest
from evohedra_schemas.records import CampaignRecord, Generation, Measurement, Record


def now() -> datetime:
    return datetime.now(UTC)


class History:
    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name
        self.reachable_since: datetime | None = None
        """Since when evaluators have been able to renew their leases, if a server knows."""
        self.usual_values: dict[str, tuple[float, float]] = {}
        """For each objective, a range in which a new result cannot be suspect."""
        self._read: dict[type[Record], dict[str, Any]] = {}
        self._lock = threading.Lock()

    def campaign(self) -> CampaignRecord:
        if record := self.store.one(CampaignRecord, self.name, self.name):
            return record
        hint = suggest(self.name, self.store.campaigns())
        raise NotFoundError(f"There is no campaign {self.name!r} in {self.store.location}.{hint}")

    def amend(self, change: Callable[[CampaignRecord], dict[str, Any]]) -> CampaignRecord:
        """Changes the campaign's record, starting again if someone else changed it first."""
        while True:
            record = self.campaign()
            if replaced := self.store.replace([record.model_copy(update=change(record))]):
                return replaced[0]

    def generation(self, number: int) -> Generation | None:
        return self.store.one(Generation, self.name, str(number))

    def generations(self, last: int) -> list[Generation]:
        """Generations 1 to `last`, which must have been emitted."""
        ids = [str(number) for number in range(1, last + 1)]
        known = self._remember(Generation, ids)
        return [known[id] for id in ids]

    def unchanging(self, kind: type[R]) -> dict[str, R]:
        """Every record of a kind, as it was first seen.

        A job is then good for its point, not its state.
        """
        return self._remember(kind, self.store.ids(kind, self.name))

    def measurements(self) -> dict[str, Measurement]:
        return self.unchanging(Measurement)

    def trials(self, ids: Collection[str] | None = None) -> dict[str, Measurement]:
        """Each trial's latest result, oldest trial first: of all measurements, or of these."""
        known = self.measurements()
        chosen = known.values() if ids is None else [known[id] for id in ids]
        ordered = sorted(chosen, key=lambda one: (one.generation, one.tag, one.revision))
        return {one.tag: one for one in ordered if one.state != "conflict"}

    def results(self, ids: Collection[str] | None = None) -> list[Measurement]:
        """The measurements that count."""
        return [one for one in self.trials(ids).values() if not one.excluded]

    def _remember(self, kind: type[R], ids: Collection[str]) -> dict[str, R]:
        with self._lock:
            known = self._read.get(kind, {})
            if missing := [id for id in ids if id not in known]:
                # A new dict, since another thread may be reading the old one.
                self._read[kind] = known = known | self.store.get(kind, self.name, missing)
            return known
