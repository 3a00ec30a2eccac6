"""Puts into each record, as it is written, who changed what and why.

A repository does this for every write. The entry and the change are one record, so no kill can
come between them, and no operation can forget its entry.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import NamedTuple

from evohedra.store.base import R
from evohedra_schemas.records import CampaignRecord, Facts, Job, LogEntry, Logged

EVOHEDRA = "Evohedra"


class Act(NamedTuple):
    who: str
    action: str
    reason: str | None = None


ON_ITS_OWN = Act(EVOHEDRA, "plan")
_act = ContextVar("act", default=ON_ITS_OWN)


def now() -> datetime:
    return datetime.now(UTC)


@contextmanager
def acting(act: Act) -> Iterator[None]:
    """What this thread writes meanwhile is part of that act."""
    before = _act.set(act)
    try:
        yield
    finally:
        _act.reset(before)


def as_new(records: Sequence[R]) -> Sequence[R]:
    """Each with a log of one entry. A generation's jobs are nobody's change, and get none."""
    if not records or not isinstance(first := records[0], Logged):
        return records
    if isinstance(first, Job) and _act.get() == ON_ITS_OWN:
        return records
    if type(first).facts is Logged.facts:
        log = (LogEntry(now(), *_act.get(), {}),)
        return [record.model_copy(update={"log": log}) for record in records]
    moment = now()
    return [_extended(one.model_copy(update={"log": ()}), moment, True) for one in records]


def as_changed(records: Sequence[R]) -> Sequence[R]:
    """Each with a further entry, if any of its facts differs from what its log says."""
    moment = now()
    return [_extended(record, moment) for record in records]


def changes(record: Logged) -> Iterator[tuple[LogEntry, Facts]]:
    """Each entry, with the values that its facts had before."""
    known = dict(record.initial_facts)
    for entry in record.log:
        yield entry, {name: known.get(name) for name in entry.facts}
        known |= entry.facts


def _extended(record: R, moment: datetime, is_new: bool = False) -> R:
    if not isinstance(record, Logged):
        return record
    if isinstance(record, CampaignRecord) and record.state == "incomplete":
        return record
    known = dict(record.initial_facts)
    for entry in record.log:
        known |= entry.facts
    facts = dict.fromkeys(known) | record.facts()
    changed = {name: value for name, value in facts.items() if value != known.get(name)}
    if not (changed or is_new):
        return record
    return record.model_copy(update={"log": (*record.log, LogEntry(moment, *_act.get(), changed))})
