"""Takes in the outcomes of jobs. A result is on disk before its job is closed."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

from evohedra.jobs.leases import change
from evohedra.jobs.transitions import OPEN, after
from evohedra.state import suspects, versions
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, refuse
from evohedra_schemas.exchange import Outcome, Receipt
from evohedra_schemas.points import PointReader, same_value
from evohedra_schemas.records import CampaignRecord, Job, Measurement
from evohedra_schemas.variables import repeated

Revisions = Mapping[str, list[Measurement]]
OnConflict = Literal["refuse", "keep", "correct"]
"""A result that contradicts the stored one is refused, is kept beside it, or takes its place."""
Placed = tuple[str, Measurement]
"""What a result is to those before it, as a receipt names it, and the record that it becomes."""


def take(
    repository: Repository,
    outcomes: Sequence[Outcome],
    on_conflict: OnConflict = "refuse",
    dry_run: bool = False,
    note: str | None = None,
) -> Receipt:
    """Stores all the outcomes or, if one is bad, none."""
    campaign, ids = repository.campaign(), [outcome.id for outcome in outcomes]
    if twice := repeated(ids):
        raise InputError(f"{twice} is given twice. Nothing was stored.")
    jobs, stored = repository.get(Job, ids), revisions(repository, ids)
    new = _measurements(campaign, outcomes, jobs, stored, note)
    errors = {one.id: one for one in outcomes if one.error and not one.unmakeable}
    new += _retractions(errors, jobs, stored, on_conflict, note)
    retried = {id for id, job in jobs.items() if job.state in OPEN}

    def place(one: Measurement, earlier: Revisions) -> Placed:
        return _placed(one, earlier.get(one.trial, []), on_conflict, one.trial in retried)

    placed = [place(one, stored) for one in new]
    clashes = [one for kind, one in placed if kind == "conflicts"]
    if clashes and on_conflict == "refuse":
        raise ConflictError(_describe(clashes, stored))
    if not dry_run:
        placed = _store(repository, new, placed, place)

    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for kind, one in placed:
        kinds[kind].append(one.trial)
        if kind in ("measured", "unmakeable") and one.trial in jobs:
            kinds["late"] += [one.trial] * one.late
            kinds["dosed_differently"] += [one.trial] * (one.point != jobs[one.trial].point)
    for id in errors.keys() - {one.trial for one in new}:
        is_open = id in retried and (id not in stored or stored[id][-1].retracted)
        kinds["failed" if is_open else "repeated"].append(id)
    kinds["failed"].sort(key={id: row for row, id in enumerate(ids)}.__getitem__)
    if not dry_run:
        answered = [one.trial for kind, one in placed if not _is_void(kind, one, stored)]
        # If a crash loses this write, the plan makes it again from the results.
        change(repository, answered, lambda job: after(job, "measure", error=None), durable=False)
        retracted = [one.trial for kind, one in placed if kind == "corrected" and one.retracted]
        change(repository, retracted, lambda job: _failed(job, "retract", errors[job.id]))
        change(repository, kinds["failed"], lambda job: _failed(job, "fail", errors[job.id]))
    fresh = [one for kind, one in placed if kind in ("measured", "corrected") and one.values]
    doubted = suspects.among(repository, fresh)
    kinds["suspect"] = [one.result.trial for one in doubted]
    kinds["warnings"] = [str(one) for one in doubted]
    return Receipt.model_validate(kinds)


def _is_void(kind: str, result: Measurement, stored: Revisions) -> bool:
    """Whether the job is left without a result that counts."""
    unchanged = kind in ("repeated", "conflicts") and result.trial in stored
    return result.retracted or (unchanged and stored[result.trial][-1].retracted)


def _failed(job: Job, event: Literal["fail", "retract"], outcome: Outcome) -> Job | None:
    return after(
        job,
        event,
        error=outcome.error,
        instrument_fault=outcome.instrument_fault,
        failures=job.failures + 1,
    )


def _store(
    repository: Repository,
    new: Sequence[Measurement],
    placed: list[Placed],
    place: Callable[[Measurement, Revisions], Placed],
) -> list[Placed]:
    """Where someone else wrote first, ours are judged again beside theirs, and never dropped."""
    written = {
        one.trial for one in repository.insert([one for kind, one in placed if kind != "repeated"])
    }
    lost = {one.trial for kind, one in placed if kind not in ("repeated", "conflicts")} - written
    if not lost:
        return placed
    again, stored = [one for one in new if one.trial in lost], revisions(repository, lost)
    second = [place(one, stored) for one in again]
    return [each for each in placed if each[1].trial not in lost] + _store(
        repository, again, second, place
    )


def exclude(
    repository: Repository, ids: Collection[str], note: str | None, undo: bool = False
) -> None:
    """Keeps results from the models and the standings, or lets them back in."""
    _revise(
        repository,
        ids,
        {"excluded": False, "retracted": False} if undo else {"excluded": True},
        note,
    )


def confirm(repository: Repository, ids: Collection[str], note: str | None) -> None:
    """Vouches for results, so that they count however unlikely they look."""
    _revise(repository, ids, {"confirmed": True}, note)


def _revise(
    repository: Repository, ids: Collection[str], marks: Mapping[str, bool], note: str | None
) -> None:
    while ids:
        stored = revisions(repository, ids)
        if missing := [id for id in ids if id not in stored]:
            raise NotFoundError(
                f"{repository.name} has no result for {missing[0]!r}. Nothing was changed."
            )
        wanted = [
            _revised(old[-1], {**marks, "note": note, "received": now()})
            for old in stored.values()
            if old[-1].model_dump(include=set(marks)) != marks
        ]
        ids = {one.trial for one in wanted} - {one.trial for one in repository.insert(wanted)}


def revisions(repository: Repository, trials: Collection[str]) -> dict[str, list[Measurement]]:
    """The results that each of these trials has had, oldest first."""
    found: dict[str, list[Measurement]] = {}
    ids = trials
    while ids:
        latest = repository.get(Measurement, ids).values()
        for one in latest:
            found.setdefault(one.trial, []).append(one)
        ids = [f"{one.trial}#{one.revision + 1}" for one in latest]
    return found


def _measurements(
    campaign: CampaignRecord,
    outcomes: Sequence[Outcome],
    jobs: Mapping[str, Job],
    stored: Revisions,
    note: str | None,
) -> list[Measurement]:
    """A record for each outcome that has values or is unmakeable, or an error for all mistakes."""
    reader = PointReader(
        versions.widened(campaign.problems, []) if campaign.problems[1:] else campaign.problem
    )
    # A job that was handed out under an earlier version of the problem answers in its terms.
    retired = {one.name for problem in campaign.problems for one in problem.objectives}
    retired -= {one.name for one in campaign.problem.objectives}
    new, problems, received = [], [], now()
    for outcome in outcomes:
        job = jobs.get(outcome.id)
        last = stored[outcome.id][-1] if outcome.id in stored else None
        if not (source := job if job and not (last and not last.retracted) else last):
            problems.append(f"{outcome.id}: the campaign {campaign.id} has no such job.")
            continue
        point, mistakes = reader.dosed(source.point, outcome.point)
        mistakes |= reader.results({k: v for k, v in outcome.values.items() if k not in retired})
        problems += [f"{outcome.id}: {sentence}" for sentence in mistakes.values()]
        if not (outcome.values or outcome.unmakeable):
            continue
        ran_out = job and (
            (job.hold and job.hold.expires <= received) or outcome.lease not in (None, job.lease)
        )
        new.append(
            Measurement(
                campaign=source.campaign,
                id=outcome.id,
                trial=outcome.id,
                generation=source.generation,
                individual=source.individual,
                point=point,
                values=outcome.values,
                unmakeable=outcome.unmakeable,
                note=note or outcome.error,
                problem_version=len(campaign.problems),
                received=received,
                late=bool(ran_out),
            )
        )
    refuse(problems)
    return new


def _retractions(
    errors: Mapping[str, Outcome],
    jobs: Mapping[str, Job],
    stored: Revisions,
    on_conflict: OnConflict,
    note: str | None,
) -> list[Measurement]:
    """A failure that is told for a job with a result contradicts that result."""
    found = []
    for id in errors.keys() & stored.keys():
        # An evaluator's late error, or an old sheet from before a retry, changes nothing.
        is_old_news = on_conflict == "keep" or (id in jobs and jobs[id].failures > 0)
        if not stored[id][-1].retracted and (on_conflict == "correct" or not is_old_news):
            changes = {"retracted": True, "note": note or errors[id].error, "received": now()}
            found.append(stored[id][-1].model_copy(update=changes | {"id": id}))
    return found


def _placed(
    new: Measurement, old: Sequence[Measurement], on_conflict: OnConflict, retried: bool
) -> Placed:
    first = "unmakeable" if new.unmakeable else "measured"
    if not old:
        return first, new
    last, correcting = old[-1], on_conflict == "correct"
    if new.retracted and correcting:
        return "corrected", _revised(last, {**dict(new), "excluded": True})
    if last.retracted and (retried or correcting):
        return first, _revised(last, dict(new))
    # An old sheet that is told again must not undo a correction, unless it is meant as one.
    earlier = [last] if correcting else old
    if any(_fits(new, one) and new.values.keys() <= one.values.keys() for one in earlier):
        return "repeated", new
    # One that fits the last only adds values that were missing.
    if _fits(new, last) or correcting:
        changes = new.model_dump(
            include={"point", "unmakeable", "note", "received", "problem_version", "confirmed"}
        )
        values = {} if new.unmakeable else last.values | new.values
        return "corrected", _revised(last, changes | {"values": values})
    digest = hashlib.sha256(new.model_dump_json(include={"point", "values"}).encode()).hexdigest()
    return "conflicts", new.model_copy(
        update={"id": f"{new.id}~{digest[:12]}", "state": "conflict"}
    )


def _revised(old: Measurement, changes: Mapping[str, object]) -> Measurement:
    number = old.revision + 1
    return old.model_copy(
        update={**changes, "id": f"{old.trial}#{number}", "state": "revision", "revision": number}
    )


def _fits(new: Measurement, old: Measurement) -> bool:
    shared = new.values.keys() & old.values.keys()
    return (
        (new.unmakeable, new.retracted) == (old.unmakeable, old.retracted)
        and all(math.isclose(new.values[name], old.values[name]) for name in shared)
        and all(same_value(value, old.point.get(name)) for name, value in new.point.items())
    )


def _describe(new: Sequence[Measurement], stored: Mapping[str, list[Measurement]]) -> str:
    def differences(a: Measurement, b: Measurement) -> str:
        ours, theirs = (
            {**one.point, **one.values, "unmakeable": one.unmakeable, "failed": one.retracted}
            for one in (a, b)
        )
        return ", ".join(
            f"{k} = {theirs.get(k)}, not {v}" for k, v in ours.items() if v != theirs.get(k)
        )

    lines = [
        f"{one.trial} is already stored with {differences(one, stored[one.trial][-1])}."
        for one in new[:20]
    ]
    return "\n".join(
        [
            *lines,
            "Nothing was stored. To replace stored results, tell them as corrections (--correct).",
        ]
    )
