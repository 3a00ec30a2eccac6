"""Takes in the outcomes of jobs. A result is on disk before its job is closed."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence

from evohedra.history import History, now
from evohedra.leases import change
from evohedra.lifecycle import OPEN, after
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.exchange import Outcome, Receipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job, Measurement
from evohedra_schemas.variables import Categorical, repeated

SAME_DOSE = 1e-6
"""A spreadsheet drops digits, so amounts that agree this closely are the planned one."""


def take(
    history: History,
    outcomes: Sequence[Outcome],
    *,
    keep_conflicts: bool = False,
    dry_run: bool = False,
) -> Receipt:
    """Stores all the outcomes or, if one is bad, none.

    A result that contradicts a stored one is bad, unless it is to be kept on record beside it.
    """
    store, campaign = history.store, history.campaign()
    jobs = store.get(Job, history.name, [outcome.id for outcome in outcomes])
    refuse(problem for outcome in outcomes for problem in _problems(campaign, jobs, outcome))
    if twice := repeated(outcome.id for outcome in outcomes):
        raise InputError(f"{twice} is given twice. Nothing was stored.")

    new = [_measurement(campaign, jobs[o.id], o) for o in outcomes if o.values]
    stored = store.get(Measurement, history.name, jobs)
    if not keep_conflicts and (
        clashes := [m for m in new if m.id in stored and not _same(m, stored[m.id])]
    ):
        raise ConflictError(_describe_conflicts(clashes, stored))
    fresh = [measurement for measurement in new if measurement.id not in stored]
    if not dry_run and len(inserted := store.insert(fresh)) < len(fresh):
        fresh, ours = inserted, {measurement.id for measurement in inserted}
        stored = store.get(Measurement, history.name, jobs.keys() - ours)

    conflicts = [m for m in new if m.id in stored and not _same(m, stored[m.id])]
    errors = {o.id: o.error for o in outcomes if o.error and o.id not in stored}
    failed = [id for id in errors if jobs[id].state in OPEN]
    if not dry_run:
        store.insert([_as_conflict(measurement) for measurement in conflicts])
        change(history, [m.id for m in new], lambda job: after(job, "measure", error=None))
        change(history, failed, lambda job: after(job, "fail", error=errors[job.id]))
    mattered = {*(m.id for m in (*fresh, *conflicts)), *failed}
    return Receipt(
        measured=tuple(m.id for m in fresh),
        failed=tuple(failed),
        repeated=tuple(outcome.id for outcome in outcomes if outcome.id not in mattered),
        conflicts=tuple(m.id for m in conflicts),
        late=tuple(m.id for m in fresh if m.late),
        dosed_differently=tuple(m.id for m in fresh if m.point != jobs[m.id].point),
    )


def refuse(problems: Iterable[str], advice: str = "Nothing was stored.") -> None:
    if lines := list(problems):
        more = [f"... and {len(lines) - 100} more."] if len(lines) > 100 else []
        raise InputError("\n".join([*lines[:100], *more, advice]))


def agree(a: object, b: object, tolerance: float) -> bool:
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-300)
    return a == b


def _problems(campaign: CampaignRecord, jobs: Mapping[str, Job], outcome: Outcome) -> Iterable[str]:
    if outcome.id not in jobs:
        yield f"{outcome.id}: the campaign {campaign.id} has no such job."
    names = [objective.name for objective in campaign.problem.objectives]
    for name in outcome.values.keys() - names:
        yield f"{outcome.id}: {name!r} is not an objective.{suggest(name, names)}"
    yield from (f"{outcome.id}: {text}" for text in point_problems(campaign.problem, outcome.point))


def point_problems(problem: Problem, point: Mapping[str, object]) -> Iterable[str]:
    """What keeps this from being a point at all. It may still lie outside the rules."""
    columns = problem.columns if point else {}
    for name, value in point.items():
        variable = columns.get(name)
        if variable is None:
            yield f"{name!r} is not a variable or component.{suggest(name, columns)}"
        elif value is not None and isinstance(value, str) != isinstance(variable, Categorical):
            yield f"{name} is {value!r}, but takes {'a number' if isinstance(value, str) else 'a label'}."
        elif isinstance(variable, Categorical) and value not in (None, *variable.values):
            yield f"{value!r} is not a value of {name}.{suggest(value, variable.values)}"


def _measurement(campaign: CampaignRecord, job: Job, outcome: Outcome) -> Measurement:
    point: Point = job.point | {
        name: value
        for name, value in outcome.point.items()
        if not agree(value, job.point.get(name), SAME_DOSE)
        and not _no_amount(value, job.point.get(name))
    }
    received = now()
    ran_out = job.hold is not None and job.hold.expires <= received
    return Measurement(
        campaign=job.campaign,
        id=job.id,
        tag=job.id,
        generation=job.generation,
        individual=job.individual,
        point=point,
        values=outcome.values,
        problem_version=len(campaign.problems),
        received=received,
        late=ran_out or job.state == "cancelled" or outcome.lease not in (None, job.tag),
    )


def _no_amount(value: object, planned: object) -> bool:
    """Round-off such as -1e-9, where nothing was planned."""
    return planned == 0 and isinstance(value, float) and -1e-7 < value < 1e-15


def _same(a: Measurement, b: Measurement) -> bool:
    return (
        a.values.keys() == b.values.keys()
        and all(agree(value, b.values[name], 1e-9) for name, value in a.values.items())
        and all(agree(value, b.point.get(name), SAME_DOSE) for name, value in a.point.items())
    )


def _as_conflict(measurement: Measurement) -> Measurement:
    content = measurement.model_dump_json(include={"point", "values"})
    digest = hashlib.sha256(content.encode()).hexdigest()[:12]
    return measurement.model_copy(update={"id": f"{measurement.id}~{digest}", "state": "conflict"})


def _describe_conflicts(new: Sequence[Measurement], stored: Mapping[str, Measurement]) -> str:
    def differences(a: Measurement, b: Measurement) -> str:
        old = {**b.point, **b.values}
        items = {**a.point, **a.values}.items()
        return ", ".join(f"{k} = {old.get(k)}, not {v}" for k, v in items if v != old.get(k))

    lines = [f"{m.id} is already stored with {differences(m, stored[m.id])}." for m in new[:20]]
    return "\n".join([*lines, "Nothing was stored."])
