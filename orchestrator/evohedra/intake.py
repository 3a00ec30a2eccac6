"""Takes in the outcomes of jobs. A result is on disk before its job is closed."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from evohedra.history import History, now
from evohedra.leases import change
from evohedra.lifecycle import OPEN, after
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, refuse
from evohedra_schemas.exchange import Outcome, Receipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.records import CampaignRecord, Job, Measurement
from evohedra_schemas.variables import repeated

SAME_DOSE, SAME_VALUE = 1e-6, 1e-9
"""A spreadsheet drops digits, so numbers that agree this closely are the same."""

OnConflict = Literal["refuse", "keep", "correct"]
"""A result that contradicts the stored one is refused, is kept beside it, or takes its place."""
Placed = tuple[str, Measurement]
"""What a result is to those before it, as a receipt names it, and the record that it becomes."""


def take(
    history: History,
    outcomes: Sequence[Outcome],
    on_conflict: OnConflict = "refuse",
    dry_run: bool = False,
    note: str | None = None,
) -> Receipt:
    """Stores all the outcomes or, if one is bad, none."""
    store, campaign, ids = history.store, history.campaign(), [outcome.id for outcome in outcomes]
    if twice := repeated(ids):
        raise InputError(f"{twice} is given twice. Nothing was stored.")
    jobs, stored = store.get(Job, history.name, ids), revisions(history, ids)
    refuse(
        text
        for outcome in outcomes
        for text in _mistakes(campaign, outcome, jobs.get(outcome.id), stored)
    )

    told = [outcome for outcome in outcomes if outcome.values or outcome.unmakeable]
    new = [_measurement(campaign, one, jobs.get(one.id), stored, note) for one in told]
    placed = [_placed(one, stored.get(one.tag, []), on_conflict) for one in new]
    clashes = [one for kind, one in placed if kind == "conflicts"]
    if clashes and on_conflict == "refuse":
        raise ConflictError(_describe(clashes, stored))

    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for kind, one in placed if dry_run else _store(history, new, placed, on_conflict):
        kinds[kind].append(one.tag)
        if kind in ("measured", "unmakeable"):
            kinds["late"] += [one.tag] * one.late
            kinds["dosed_differently"] += [one.tag] * (one.point != jobs[one.tag].point)
    faults = {o.id: o for o in outcomes if o.error and not o.unmakeable}
    for id in faults:
        kinds["failed" if id not in stored and jobs[id].state in OPEN else "repeated"].append(id)
    if not dry_run:
        # If a crash loses this write, the plan makes it again from the results.
        change(
            history, jobs.keys() - faults, lambda j: after(j, "measure", error=None), durable=False
        )
        change(history, kinds["failed"], lambda job: _failed(job, faults[job.id]))
    return Receipt.model_validate(kinds)


def _failed(job: Job, outcome: Outcome) -> Job | None:
    return after(job, "fail", error=outcome.error, instrument_fault=outcome.instrument_fault)


def _store(
    history: History, new: Sequence[Measurement], placed: list[Placed], on_conflict: OnConflict
) -> list[Placed]:
    """Where someone else wrote first, ours are judged again beside theirs, and never dropped."""
    written = {
        one.tag for one in history.store.insert([one for kind, one in placed if kind != "repeated"])
    }
    lost = {one.tag for kind, one in placed if kind not in ("repeated", "conflicts")} - written
    if not lost:
        return placed
    again, stored = [one for one in new if one.tag in lost], revisions(history, lost)
    second = [_placed(one, stored[one.tag], on_conflict) for one in again]
    return [each for each in placed if each[1].tag not in lost] + _store(
        history, again, second, on_conflict
    )


def exclude(history: History, ids: Collection[str], note: str | None, undo: bool = False) -> None:
    """Keeps results from the models and the standings, or lets them back in."""
    while ids:
        stored = revisions(history, ids)
        if missing := [id for id in ids if id not in stored]:
            raise NotFoundError(
                f"{history.name} has no result for {missing[0]!r}. Nothing was changed."
            )
        changes = {"excluded": not undo, "note": note, "received": now()}
        wanted = [_revised(old[-1], changes) for old in stored.values() if old[-1].excluded == undo]
        ids = {one.tag for one in wanted} - {one.tag for one in history.store.insert(wanted)}


def revisions(history: History, trials: Collection[str]) -> dict[str, list[Measurement]]:
    """The results that each of these trials has had, oldest first."""
    found: dict[str, list[Measurement]] = {}
    ids = trials
    while ids:
        latest = history.store.get(Measurement, history.name, ids).values()
        for one in latest:
            found.setdefault(one.tag, []).append(one)
        ids = [f"{one.tag}#{one.revision + 1}" for one in latest]
    return found


def _mistakes(
    campaign: CampaignRecord,
    outcome: Outcome,
    job: Job | None,
    stored: Mapping[str, list[Measurement]],
) -> Iterator[str]:
    if not job and outcome.id not in stored:
        yield f"{outcome.id}: the campaign {campaign.id} has no such job."
        return
    # A job that was handed out under an earlier version of the problem answers in its terms.
    names = dict.fromkeys(o.name for problem in campaign.problems for o in problem.objectives)
    for name in outcome.values.keys() - names:
        yield f"{outcome.id}: {name!r} is not an objective.{suggest(name, names)}"
    known = job.point if job else stored[outcome.id][-1].point
    for name, value in outcome.point.items():
        mistakes = [next(problem.mistakes({name: value}), None) for problem in campaign.problems]
        if all(mistakes) and known.get(name, math.nan) != value:
            yield f"{outcome.id}: {mistakes[-1]}"


def _measurement(
    campaign: CampaignRecord,
    outcome: Outcome,
    job: Job | None,
    stored: Mapping[str, list[Measurement]],
    note: str | None,
) -> Measurement:
    source = stored[outcome.id][-1] if outcome.id in stored else job
    assert source
    doses: Point = {
        k: v for k, v in outcome.point.items() if not _same_dose(v, source.point.get(k))
    }
    received = now()
    ran_out = job and (
        (job.hold and job.hold.expires <= received) or outcome.lease not in (None, job.tag)
    )
    return Measurement(
        campaign=source.campaign,
        id=outcome.id,
        tag=outcome.id,
        generation=source.generation,
        individual=source.individual,
        point=source.point | doses,
        values=outcome.values,
        unmakeable=outcome.unmakeable,
        note=note or outcome.error,
        problem_version=len(campaign.problems),
        received=received,
        late=bool(ran_out),
    )


def _placed(new: Measurement, old: Sequence[Measurement], on_conflict: OnConflict) -> Placed:
    if not old:
        return "unmakeable" if new.unmakeable else "measured", new
    # An old sheet that is told again must not undo a correction, unless it is meant as one.
    earlier = old[-1:] if on_conflict == "correct" else old
    if any(_fits(new, one) and new.values.keys() <= one.values.keys() for one in earlier):
        return "repeated", new
    # One that fits the last only adds values that were missing.
    if _fits(new, old[-1]) or on_conflict == "correct":
        changes = new.model_dump(
            include={"point", "unmakeable", "note", "received", "problem_version"}
        )
        values = {} if new.unmakeable else old[-1].values | new.values
        return "corrected", _revised(old[-1], changes | {"values": values})
    digest = hashlib.sha256(new.model_dump_json(include={"point", "values"}).encode()).hexdigest()
    return "conflicts", new.model_copy(
        update={"id": f"{new.id}~{digest[:12]}", "state": "conflict"}
    )


def _revised(old: Measurement, changes: Mapping[str, object]) -> Measurement:
    number = old.revision + 1
    return old.model_copy(
        update={**changes, "id": f"{old.tag}#{number}", "state": "revision", "revision": number}
    )


def _fits(new: Measurement, old: Measurement) -> bool:
    shared = new.values.keys() & old.values.keys()
    return (
        new.unmakeable == old.unmakeable
        and all(math.isclose(new.values[k], old.values[k], rel_tol=SAME_VALUE) for k in shared)
        and all(_same_dose(value, old.point.get(name)) for name, value in new.point.items())
    )


def _same_dose(told: object, known: object) -> bool:
    if not isinstance(told, int | float):
        return told == known
    if not known:
        return -1e-7 < told < 1e-15  # Round-off, where there was nothing.
    return isinstance(known, int | float) and math.isclose(told, known, rel_tol=SAME_DOSE)


def _describe(new: Sequence[Measurement], stored: Mapping[str, list[Measurement]]) -> str:
    def differences(a: Measurement, b: Measurement) -> str:
        ours, theirs = ({**one.point, **one.values, "unmakeable": one.unmakeable} for one in (a, b))
        return ", ".join(
            f"{k} = {theirs.get(k)}, not {v}" for k, v in ours.items() if v != theirs.get(k)
        )

    lines = [
        f"{one.tag} is already stored with {differences(one, stored[one.tag][-1])}."
        for one in new[:20]
    ]
    return "\n".join(
        [
            *lines,
            "Nothing was stored. To replace stored results, tell them as corrections (--correct).",
        ]
    )
