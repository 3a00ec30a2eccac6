"""Who did what: the logs of a campaign's records, or of the people's, as one list."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from evohedra.accounts.callers import Caller
from evohedra.jobs.changes import as_cells
from evohedra.state import logs
from evohedra.state.database import Database
from evohedra.state.repository import Repository
from evohedra.tables.writing import Sheet
from evohedra_schemas.base import Cell
from evohedra_schemas.history import History, HistoryEntry, HistoryFilter
from evohedra_schemas.names import full_name
from evohedra_schemas.outcomes import result_cells
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import (
    ArtefactRecord,
    CampaignRecord,
    EarlierResult,
    Facts,
    Job,
    LogEntry,
    Logged,
    Measurement,
    PlateRecord,
    SourceChange,
    Token,
)
from evohedra_schemas.roles import MANAGE
from evohedra_schemas.server_records import (
    AllowedAddress,
    GroupRecord,
    Membership,
    Removal,
    UserRecord,
)

AnyLogged = TypeVar("AnyLogged", bound=Logged)

MAX_VALUE_CHARS = 300
HEADER = ["time (UTC)", "who", "action", "id", "reason", "what", "before", "after"]
_UNSHOWN = ({"state": "done"}, {"state": "withdrawn"})
"""A job's result has an entry of its own, and nobody has seen a job that is withdrawn."""


class _Change(NamedTuple):
    entry: LogEntry
    id: str
    values: Callable[[], tuple[Facts, Facts]]
    """Before and after. They are worked out only for the entries that are shown."""


def of_campaign(database: Database, repository: Repository, wanted: HistoryFilter) -> History:
    campaign = repository.campaign()
    jobs = (
        repository.get(Job, [wanted.id]) if wanted.id else {j.id: j for j in repository.find(Job)}
    )
    guests = (one for one in database.shared.find(Membership) if one.scope == campaign.key)
    changes = [
        *_of_settings(campaign),
        *_of_results(campaign.problem, repository.measurements(), jobs),
        *_of_jobs(jobs.values()),
        *_of_sources(campaign.problem, repository),
        *_logged(repository.find(PlateRecord), lambda one: f"plate {one.id}"),
        *_logged(repository.find(ArtefactRecord), lambda one: one.trial),
        *_logged(repository.find(Token), lambda one: f"token {one.label}"),
        *_logged(guests, lambda one: f"guest {one.user}"),
    ]
    return _filtered(changes, wanted)


def of_store(database: Database, caller: Caller, wanted: HistoryFilter) -> History:
    """What is about the caller, or about a group that they manage. An administrator sees all."""
    shared = database.shared

    def concerns(group: str | None, user: str | None = None) -> bool:
        return caller.may_in_group(MANAGE, group) or (user is not None and user == caller.user)

    members = [one for one in shared.find(Membership) if one.scope.endswith(":")]
    tokens = [
        one
        for one in shared.find(Token)
        if (concerns(one.owner) if one.role == "metrics" else concerns(None, one.owner))
    ]
    changes = [
        *_logged((u for u in shared.find(UserRecord) if concerns(None, u.id)), lambda one: one.id),
        *_logged(
            (g for g in shared.find(GroupRecord) if concerns(g.id)), lambda g: f"group {g.id}"
        ),
        *_logged(
            (one for one in members if concerns(one.scope[:-1], one.user)),
            lambda one: f"{one.user} in {one.scope[:-1]}",
        ),
        *_logged(tokens, lambda one: f"token {one.label} of {one.owner or 'the server'}"),
        *_logged(shared.find(AllowedAddress) if caller.is_admin else (), lambda one: "addresses"),
        *_of_removals(one for one in shared.find(Removal) if concerns(one.group)),
    ]
    return _filtered(changes, wanted)


def as_sheet(entries: Iterable[HistoryEntry]) -> Sheet:
    """With a row for each value that changed."""
    rows: list[list[Cell]] = []
    for one in entries:
        first: list[Cell] = [f"{one.time:%F %T}", one.who, one.action, one.id, one.reason]
        for name in {**one.before, **one.after} or [""]:
            rows.append([*first, name, _cell(one.before.get(name)), _cell(one.after.get(name))])
    return Sheet(HEADER, rows)


def _cell(value: Cell | bool) -> Cell:
    return ("yes" if value else "no") if isinstance(value, bool) else value


def _filtered(changes: list[_Change], wanted: HistoryFilter) -> History:
    since, until = _in_utc(wanted.since), _in_utc(wanted.until)
    who = (wanted.who or "").casefold()
    found = [
        one
        for one in changes
        if who in one.entry.who.casefold()
        and (not wanted.action or wanted.action.lower() == one.entry.action)
        and wanted.id in (None, one.id)
        and not (since and one.entry.time < since)
        and not (until and one.entry.time >= until)
    ]
    found.sort(key=lambda one: one.entry.time)
    end = max(len(found) - wanted.offset, 0)
    shown = found[max(end - (wanted.last or end), 0) : end]
    return History(entries=tuple(map(_shown, shown)), matching=len(found))


def _in_utc(moment: datetime | None) -> datetime | None:
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def _shown(change: _Change) -> HistoryEntry:
    before, after = change.values()
    differing = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    entry = change.entry
    return HistoryEntry(
        time=entry.time,
        who=entry.who,
        action=entry.action,
        id=change.id,
        reason=entry.reason,
        before={name: before[name] for name in differing if before.get(name) is not None},
        after={name: after[name] for name in differing if after.get(name) is not None},
    )


def _plain(entry: LogEntry, id: str, before: Facts, after: Facts) -> _Change:
    return _Change(entry, id, lambda: (before, after))


def _logged(records: Iterable[AnyLogged], id_of: Callable[[AnyLogged], str]) -> Iterator[_Change]:
    for record in records:
        for entry, before in logs.changes(record):
            yield _plain(entry, id_of(record), before, entry.facts)


def _of_removals(removals: Iterable[Removal]) -> Iterator[_Change]:
    for one in removals:
        name = full_name(one.group, one.name)
        yield _plain(one.deleted, name, {}, {"state": "deleted"})
        yield _plain(one.log[0], name, {"state": "deleted"}, {"state": "removed for good"})


def _of_settings(campaign: CampaignRecord) -> Iterator[_Change]:
    for entry, before in logs.changes(campaign):

        def values(before: Facts = before, after: Facts = entry.facts) -> tuple[Facts, Facts]:
            old, new = before.get("version"), after.get("version")
            if not (isinstance(old, int) and isinstance(new, int)):
                return before, after
            was, now = campaign.problems[old - 1], campaign.problems[new - 1]
            return before | _settings(was, now), after | _settings(now, was)

        yield _Change(entry, "", values)


def _settings(problem: Problem, other: Problem) -> Facts:
    """Those of the sections that differ from the other's, each by its way through the file."""
    differing = {name for name, section in problem if section != getattr(other, name)}
    return dict(_flat((), problem.model_dump(mode="json", include=differing)))


def _flat(path: tuple[str, ...], value: Any) -> Iterator[tuple[str, Cell]]:
    is_list_of_parts = isinstance(value, list) and value and isinstance(value[0], dict)
    if len(path) < 3 and isinstance(value, dict):
        for key, one in value.items():
            yield from _flat((*path, key), one)
    elif len(path) == 1 and is_list_of_parts:
        for number, part in enumerate(value, 1):
            yield from _flat((*path, part.pop("name", str(number))), part)
    elif isinstance(value, list | dict | bool):
        yield ": ".join(path), _abridged(json.dumps(value, ensure_ascii=False)) if value else None
    else:
        yield ": ".join(path), value


def _abridged(text: str) -> str:
    """The checksum shows that a long table has changed."""
    if len(text) <= MAX_VALUE_CHARS:
        return text
    return f"{text[:MAX_VALUE_CHARS]}... ({hashlib.sha256(text.encode()).hexdigest()[:8]})"


def _of_results(
    problem: Problem, told: Mapping[str, Measurement], jobs: Mapping[str, Job]
) -> Iterator[_Change]:
    for result in told.values():

        def values(result: Measurement = result) -> tuple[Facts, Facts]:
            if result.state == "conflict":
                return {}, _cells(problem, result, jobs) | {"contradicts the stored result": True}
            number = result.revision - 1
            earlier = told.get(result.trial if number == 1 else f"{result.trial}#{number}")
            before = _cells(problem, earlier, jobs, result) if earlier else {}
            return before, _cells(problem, result, jobs, earlier)

        unknown = LogEntry(result.received, "", "tell", result.note, {})
        yield _Change(result.log[0] if result.log else unknown, result.trial, values)


def _cells(
    problem: Problem, result: Measurement, jobs: Mapping[str, Job], other: Measurement | None = None
) -> Facts:
    """With the amounts that differ from those of the other revision, or else from the plan."""
    known = other or jobs.get(result.trial)
    marks = {"excluded": result.excluded, "confirmed": result.confirmed}
    cells: Facts = {**as_cells(problem, result, known.point if known else {})}
    return cells | {name: mark for name, mark in marks.items() if mark or other}


def _of_jobs(jobs: Iterable[Job]) -> Iterator[_Change]:
    for job in jobs:
        for entry, before in logs.changes(job):
            if not entry.facts:
                yield _plain(entry, job.id, {}, {"state": "queued", **job.point})
            elif entry.action != "upgrade" and entry.facts not in _UNSHOWN:
                yield _plain(entry, job.id, before, entry.facts)


def _of_sources(problem: Problem, repository: Repository) -> Iterator[_Change]:
    for row in repository.unchanging(EarlierResult).values():

        def values(row: EarlierResult = row) -> tuple[Facts, Facts]:
            cells = result_cells(problem.shown(row.values), row.bounds, row.std)
            return {}, {"source": row.source, **row.point, **cells}

        yield from (_Change(entry, row.id, values) for entry in row.log)
    states: dict[str, str] = {}
    for change in repository.find(SourceChange):
        for id, (source, state) in change.rows.items():
            what = f"row of {source}"
            before: Facts = {what: states.get(id, "counts")}
            yield from (_plain(entry, id, before, {what: state}) for entry in change.log)
            states[id] = state
