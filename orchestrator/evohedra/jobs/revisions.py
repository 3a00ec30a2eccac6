"""A trial's history of results. Nothing is overwritten: each change is a further revision."""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from evohedra.state import sources
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import ConflictError, NotFoundError
from evohedra_schemas.outcomes import std_name
from evohedra_schemas.points import same_value
from evohedra_schemas.records import Measurement

Revisions = dict[str, list[Measurement]]
"""For each trial its results, oldest first."""
Verdict = Literal["measured", "unmakeable", "completed", "corrected", "repeated", "conflicts"]
"""What a result is to those before it. One that is `completed` adds to them and changes none."""

_CORRECTABLE = {"point", "unmakeable", "note", "received", "problem_version", "confirmed"}


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    record: Measurement
    """What to store, unless it is repeated and brings no new meta."""
    adds_meta: bool = False


def revisions(repository: Repository, trials: Collection[str]) -> Revisions:
    """Those of the trials that have results."""
    found: Revisions = {}
    ids = trials
    while ids:
        latest = repository.get(Measurement, ids).values()
        for result in latest:
            found.setdefault(result.trial, []).append(result)
        ids = [f"{result.trial}#{result.revision + 1}" for result in latest]
    return found


def compare(
    new: Measurement,
    previous: Sequence[Measurement],
    *,
    correcting: bool,
    retried: bool,
    retract: Collection[str] = (),
    observed: Collection[str] = (),
) -> Comparison:
    """What a new result is to the trial's `previous` ones, and what to store for it.

    `retried` says that the trial's job has been queued again since its last result.
    `retract` names the stored values and known errors that a correction takes back. The `observed`
    variables are measured, and so may be told later than the result.
    """
    first: Verdict = "unmakeable" if new.unmakeable else "measured"
    if not previous:
        return Comparison(first, new)
    last = previous[-1]
    if new.retracted and correcting:
        return Comparison("corrected", revised(last, {**dict(new), "excluded": True}))
    if last.retracted and (retried or correcting):
        place = {"plate": last.plate, "well": last.well}
        return Comparison(first, revised(last, dict(new) | place))

    # An old sheet that is told again must not undo a correction, unless it is meant as one.
    known = [last] if correcting else previous
    kept = {name: value for name, value in last.values.items() if name not in retract}
    kept_std = {name: std for name, std in last.std.items() if std_name(name) not in retract}
    added = {
        key: value
        for key, value in new.meta.items()
        if all(old.meta.get(key) != value for old in known)
    }
    keeps_all = (kept, kept_std) == (last.values, last.std)
    if keeps_all and any(_repeats(new, old) for old in known):
        if not added:
            return Comparison("repeated", new)
        record = revised(last, {"meta": last.meta | added})
        return Comparison("corrected" if correcting else "repeated", record, adds_meta=True)

    only_adds = keeps_all and _agree(new, last, observed)
    if correcting or only_adds:
        changes = new.model_dump(include=_CORRECTABLE)
        changes["doubted"] = last.doubted and not (correcting or last.confirmed)
        values = {} if new.unmakeable else kept | new.values
        untold = values.keys() - new.values.keys()
        changes["values"] = values
        # Nobody has vouched for a new number. Taking one value back leaves the others confirmed.
        if values.keys() <= last.values.keys() and _agree(new, last):
            changes["confirmed"] = last.confirmed
        changes["bounds"] = {k: side for k, side in last.bounds.items() if k in untold} | new.bounds
        changes["std"] = {k: std for k, std in (kept_std | new.std).items() if k in values}
        changes["meta"] = last.meta | added
        verdict: Verdict = "completed" if only_adds and new.values else "corrected"
        return Comparison(verdict, revised(last, changes))

    # The id comes from the content, so that the same contradiction is kept only once.
    content = new.model_dump_json(
        include={"point", "values", "bounds", "std"}, exclude_defaults=True
    )
    digest = hashlib.sha256(content.encode()).hexdigest()
    conflict = new.model_copy(update={"id": f"{new.id}~{digest[:12]}", "state": "conflict"})
    return Comparison("conflicts", conflict)


def exclude(
    repository: Repository, ids: Collection[str], note: str | None, undo: bool = False
) -> None:
    """Keeps results from the models and the ranking, or lets them back in. A source's too."""
    of_sources = sources.find(repository, ids)
    marks = {"excluded": False, "retracted": False} if undo else {"excluded": True}
    mark(repository, set(ids) - {row.id for row in of_sources}, marks, note)
    sources.change(
        repository, ((row, "counts" if undo else "excluded") for row in of_sources), note
    )


def confirm(
    repository: Repository, ids: Collection[str], note: str | None, based_on: int | None = None
) -> None:
    """Vouches for results, unless `based_on` is no longer their newest revision."""
    mark(repository, ids, {"confirmed": True}, note, based_on)


def mark(
    repository: Repository,
    ids: Collection[str],
    marks: Mapping[str, bool | int],
    note: str | None,
    based_on: int | None = None,
) -> None:
    """Sets fields of each trial's result, in a further revision where they differ."""
    while ids:  # Again for any trial that someone else revised in the same moment.
        stored = revisions(repository, ids)
        if missing := [id for id in ids if id not in stored]:
            raise NotFoundError(
                f"{repository.name} has no result for {missing[0]!r}. Nothing was changed."
            )
        latest = [results[-1] for results in stored.values()]
        for result in latest:
            if based_on not in (None, result.revision):
                raise ConflictError(f"Someone else has changed {result.trial}. Nothing was stored.")
            if result.retracted and not result.values and marks.get("retracted") is False:
                raise ConflictError(f"{result.trial} has no values that could count again.")
        wanted = [
            revised(result, {**marks, "note": note, "received": now()})
            for result in latest
            if result.model_dump(include=set(marks)) != marks
        ]
        written = repository.insert(wanted)
        ids = {result.trial for result in wanted} - {result.trial for result in written}


def revised(old: Measurement, changes: Mapping[str, object]) -> Measurement:
    number = old.revision + 1
    identity = {"id": f"{old.trial}#{number}", "state": "revision", "revision": number}
    return old.model_copy(update={**changes, **identity})


def _repeats(new: Measurement, old: Measurement) -> bool:
    adds_nothing = new.values.keys() <= old.values.keys() and new.std.keys() <= old.std.keys()
    return adds_nothing and _agree(new, old)


def _agree(new: Measurement, old: Measurement, observed: Collection[str] = ()) -> bool:
    """Whether they say the same wherever both say something."""
    shared = new.values.keys() & old.values.keys()
    return (
        (new.unmakeable, new.retracted) == (old.unmakeable, old.retracted)
        and all(math.isclose(new.values[name], old.values[name]) for name in shared)
        and all(new.bounds.get(name) == old.bounds.get(name) for name in shared)
        and all(math.isclose(std, old.std.get(name, std)) for name, std in new.std.items())
        and all(
            same_value(value, old.point.get(name))
            for name, value in new.point.items()
            if name not in observed or old.point.get(name) is not None
        )
    )
