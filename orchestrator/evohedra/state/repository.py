"""One campaign's records in a store. What cannot change is read only once."""

import logging
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from evohedra.state import computing, logs, upgrades
from evohedra.state.compaction import compact
from evohedra.state.demand import DemandTracker
from evohedra.state.logs import now as now
from evohedra.state.renaming import in_todays_names
from evohedra.state.trials import Trials
from evohedra.store.base import R, Store
from evohedra_schemas.errors import ConflictError, NotFoundError, StoreError
from evohedra_schemas.records import (
    FORMAT,
    CampaignRecord,
    EarlierResult,
    EarlierState,
    Generation,
    Measurement,
    Record,
    SourceChange,
)
from evohedra_schemas.renames import Renames

READ_AT_ONCE = 10_000
"""The text of this many records is in memory while they are parsed."""

log = logging.getLogger("evohedra")


class Repository:
    """There are no transactions: see `insert` and `replace`.

    Records are given in the names that the campaign had when it was last read.
    """

    def __init__(self, store: Store, key: str, sees_hidden: bool = False) -> None:
        self._store = store
        self.key = key
        self.name = key
        """The campaign's, as it was last read."""
        self.has_subscriptions = False
        """As it was last read."""
        self._sees_hidden = sees_hidden
        self.location = store.location
        self.contents = store.contents
        """Those of the jobs' files, which `artefacts` reads and writes."""
        self.reachable_since: datetime | None = None
        """Since when evaluators have been able to renew their leases, if a server knows."""
        self.demand = DemandTracker()
        self.ranking_lock = threading.RLock()
        """Requests that arrive together wait for one ranking, and do not each make their own."""
        self._lock = threading.Lock()
        self._ids: dict[type[Record], dict[str, None]] = {}
        """For the kinds that are read whole, the ids that this program has read or inserted."""
        self._start_afresh(0, Renames())

    def _start_afresh(self, renamed: int, renames: Renames) -> None:
        self._renamed = renamed
        self._renames = renames
        self.cache: dict[str, Any] = {}
        """What was last computed from the records, for whoever can tell that it still holds."""
        self.usual_values: dict[str, tuple[float, float]] = {}
        """For each objective, a range in which a new result cannot be suspect."""
        self._read: dict[type[Record], dict[str, Any]] = {}
        self._inserted: dict[tuple[type[Record], str], Any] = {}
        """Records that this program inserted, kept until `_remember` would else read them."""
        self._trials = Trials()
        self._completed: tuple[int, dict[str, Measurement]] = 0, {}

    def insert(self, records: Sequence[R]) -> list[R]:
        """Adds the records whose ids are free, and returns those. The first writer wins."""
        inserted = self._store.insert(logs.as_new(records))
        if inserted and (ids := self._ids.get(type(inserted[0]))) is not None:
            ids.update(dict.fromkeys(record.id for record in inserted))
            if len(inserted) <= READ_AT_ONCE:
                self._inserted.update({(type(one), one.id): one for one in inserted})
        return inserted

    def replace(self, records: Sequence[R], durable: bool = True) -> list[R]:
        """Replaces each record that nobody has changed since it was read, and returns those."""
        return self._store.replace(logs.as_changed(records), durable)

    def delete(self, kind: type[Record], ids: Collection[str]) -> None:
        """For records that nothing refers to. Jobs and results are never removed."""
        if ids:
            self._store.delete(kind, self.key, ids)

    def overwrite(self, record: Record) -> None:
        """For a record that can be computed again: if two programs write at once, either wins."""
        if old := self.one(type(record), record.id):
            self.replace([record.model_copy(update={"version": old.version})])
        else:
            self.insert([record])

    def one(self, kind: type[R], id: str) -> R | None:
        return self.get(kind, [id]).get(id)

    def get(self, kind: type[R], ids: Collection[str]) -> dict[str, R]:
        """Those of the records that exist, by id."""
        found = self._store.get(kind, self.key, ids)
        return dict(zip(found, self._in_todays_names(found.values()), strict=True))

    def find(
        self,
        kind: type[R],
        *,
        states: Collection[str] | None = None,
        generation: int | None = None,
        key: str | None = None,
        limit: int | None = None,
    ) -> list[R]:
        """The matching records, by generation and then by id. `key` is their `lookup_key`."""
        found = self._store.find(
            kind, self.key, states=states, generation=generation, tag=key, limit=limit
        )
        return self._in_todays_names(found)

    def ids(self, kind: type[Record]) -> list[str]:
        return self._store.ids(kind, self.key)

    def tally(self, kind: type[Record]) -> dict[str, int]:
        """How many records are in each state."""
        return self._store.tally(kind, self.key)

    def tally_by_key(self, kind: type[Record]) -> dict[str, int]:
        """How many records have each `lookup_key`."""
        return self._store.tally(kind, self.key, "tag")

    def count(self, kind: type[Record]) -> int:
        return sum(self.tally(kind).values())

    def known_ids(self, kind: type[Record], count: int | None = None) -> list[str]:
        """Every id, in the order in which this program learned of them.

        `count` spares a query to a caller who has counted the records.
        """
        ids = self._ids.setdefault(kind, {})
        # None of these is ever removed, so their count tells whether anyone else has added some.
        if len(ids) < (self.count(kind) if count is None else count):
            ids.update(dict.fromkeys(self.ids(kind)))
        return list(ids)

    def stamp(self) -> float:
        """A number that grows with every write to the campaign."""
        change = self._store.changes(0, self.key).get(self.key)
        return change.stamp if change else 0

    def verify(self) -> None:
        """Looks for damage in the store that reading records would not show."""
        self._store.verify()

    def campaign(self) -> CampaignRecord:
        record = self.one(CampaignRecord, self.key)
        if not record or (record.expires and not self._sees_hidden):
            raise NotFoundError(f"The campaign {self.name!r} has been deleted.")
        self.name, self.has_subscriptions = record.name, bool(record.subscriptions)
        if record.format < FORMAT:
            try:
                self._store.replace([upgrades.upgraded(self._store, record)])
            except StoreError as error:  # A store that is full or read-only can be looked at.
                log.warning("%s could not be upgraded. %s", self.name, error)
                return record
            return self.campaign()
        if record.renamed > self._renamed:
            with self.ranking_lock, self._lock:
                self._start_afresh(record.renamed, record.renames)
        return record

    def former_names(self) -> dict[str, str]:
        """For each column that was renamed, today's name."""
        return self.campaign().renames.columns

    def as_if(self, campaign: CampaignRecord) -> "Repository":
        """One that reads the records as they would be with this campaign's record stored."""
        other = _Preview(self._store, campaign)
        other._start_afresh(campaign.renamed, campaign.renames)
        return other

    def amend(
        self, change: Callable[[CampaignRecord], dict[str, Any]], read: CampaignRecord | None = None
    ) -> CampaignRecord:
        """Changes the campaign's record, starting again if someone else changed it first.

        `read` is the record, if the caller has it already.
        """
        record = read or self.campaign()
        while not (replaced := self.replace([new := record.model_copy(update=change(record))])):
            record = self.campaign()
            if record.version == new.version:  # Nobody was first, so it lost by its name.
                raise name_taken(new)
        return replaced[0]

    def generation(self, number: int) -> Generation | None:
        return self.one(Generation, str(number))

    def generations(self, last: int) -> list[Generation]:
        """Generations 1 to `last`, which must have been emitted."""
        ids = [str(number) for number in range(1, last + 1)]
        known = self._remember(Generation, ids)
        return [known[id] for id in ids]

    def unchanging(self, kind: type[R]) -> dict[str, R]:
        """Every record of a kind, as it was first seen and in that order.

        A job is then good for its point, not its state.
        """
        ids = self.known_ids(kind)
        known = self._read.get(kind, {})
        return known if len(known) == len(ids) else self._remember(kind, ids)

    def measurements(self) -> dict[str, Measurement]:
        return self.unchanging(Measurement)

    def measured(self, ids: Collection[str]) -> list[Measurement]:
        """These measurements, which must exist, as they were told."""
        known = self._remember(Measurement, ids)
        return [known[id] for id in ids]

    def trials(self, ids: Collection[str] | None = None) -> dict[str, Measurement]:
        """Each trial's latest result, oldest trial first: of all measurements, or of these."""
        return dict(self._latest(ids).by_id)

    def results(self, ids: Collection[str] | None = None) -> list[Measurement]:
        """The measurements that count: this campaign's own, at the last fidelity.

        They also have the objectives that today's problem computes.
        """
        return self.completed(self._latest(ids).results)

    def results_of(self, ids: Collection[str]) -> list[Measurement]:
        """These measurements, whether or not they count, with those objectives too."""
        return self.completed(self.measured(ids)) if ids else []

    def completed(self, results: Collection[Measurement]) -> list[Measurement]:
        """With the objectives that today's problem computes. Each is computed once a version."""
        problems = self.campaign().problems
        if not any(objective.formula for objective in problems[-1].objectives):
            return list(results)
        version, known = self._completed
        known = known if version == len(problems) else {}
        if new := [result for result in results if result.id not in known]:
            known = known | {one.id: one for one in computing.completed(problems, new)}
            self._completed = len(problems), known
        return [known[result.id] for result in results]

    def earlier_states(self, changes: int | None = None) -> dict[str, tuple[str, EarlierState]]:
        """The source and the state of each earlier result that all or so many changes touched."""
        count = self.count(SourceChange) if changes is None else changes
        ids = [str(number) for number in range(1, count + 1)]
        known = self._remember(SourceChange, ids)
        return {row: state for id in ids for row, state in known[id].rows.items()}

    def earlier(self, *states: EarlierState) -> list[EarlierResult]:
        """The results of earlier campaigns that are in these states."""
        changed = self.earlier_states()
        return [
            one
            for id, one in self.unchanging(EarlierResult).items()
            if (changed[id][1] if id in changed else "counts") in states
        ]

    def everything_learned(self) -> list[Measurement | EarlierResult]:
        """All that the models learn from, whatever its source."""
        own = self._latest(None)
        return [*own.results, *own.cheaper, *self.earlier("counts")]

    def amendments(self, measurements: Mapping[str, int]) -> int:
        """The imported rows, earlier results and changes of any, given the measurements' tally."""
        earlier = self.count(EarlierResult)
        earlier += self.count(SourceChange) if earlier else 0
        return measurements.get("imported", 0) + measurements.get("revision", 0) + earlier

    def _in_todays_names(self, records: Collection[R]) -> list[R]:
        renames = self._renames
        return [in_todays_names(renames, one) for one in records] if renames else list(records)

    def _latest(self, ids: Collection[str] | None) -> Trials:
        known = self.measurements()
        trials = self._trials.brought_up_to(known.values())
        self._trials = trials
        if ids is None or len(ids) == trials.measurement_count:
            return trials
        return Trials.of([known[id] for id in ids])

    def _remember(self, kind: type[R], ids: Collection[str]) -> dict[str, R]:
        with self._lock:
            known = self._read.get(kind, {})
            if missing := [id for id in ids if id not in known]:
                # A new dict, since another thread may be reading the old one.
                known = dict(known)
                for first in range(0, len(missing), READ_AT_ONCE):
                    records = self._first_read(kind, missing[first : first + READ_AT_ONCE])
                    compact(records.values())
                    known |= {record.id: record for record in records.values()}
                self._read[kind] = known
            return known

    def _first_read(self, kind: type[R], ids: Sequence[str]) -> dict[str, R]:
        own = [one for id in ids if (one := self._inserted.pop((kind, id), None))]
        found = {record.id: record for record in self._in_todays_names(own)}
        return found | self.get(kind, [id for id in ids if id not in found])


def name_taken(campaign: CampaignRecord) -> ConflictError:
    archived = ", which is archived" * (campaign.state == "archived")
    return ConflictError(
        f"There is already a campaign {campaign.full_name!r}{archived}. "
        "Open it, or choose another name."
    )


class _Preview(Repository):
    """It writes nothing, not even what could be computed again."""

    def __init__(self, store: Store, campaign: CampaignRecord) -> None:
        super().__init__(store, campaign.id)
        self.name = campaign.name
        self._campaign = campaign

    def campaign(self) -> CampaignRecord:
        return self._campaign

    def insert(self, records: Sequence[R]) -> list[R]:
        return list(records)
