"""Jobs that the user asks for or turns down: own points, replicates, and rejections."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from evohedra import leases, seating, versions
from evohedra.history import History
from evohedra.lifecycle import OPEN, after
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, refuse
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, Individual, Job
from evohedra_schemas.search import MAX_BATCH
from evohedra_schemas.variables import Integer, Mixture


def add(history: History, given: Sequence[Mapping[str, object]]) -> list[Job]:
    """The user's own points.

    Components that are not named are 0, and shared values are the plate's.
    """
    from evohedra_worker.space.layout import space_of
    from evohedra_worker.space.points import encode, keys

    campaign = history.campaign()
    problem, shared = campaign.problem, _plate_values(history)
    refuse(
        f"point {n}: {text}" for n, point in enumerate(given, 1) for text in problem.mistakes(point)
    )
    points = [_completed(problem, shared | dict(point)) for point in given]  # type: ignore[arg-type]
    _require_allowed(history, {f"point {n}": point for n, point in enumerate(points, 1)})

    space = space_of(versions.widened(campaign.problems, []))
    planned = history.store.find(Job, history.name, states=(*OPEN, "done", "failed"))
    owners = dict(
        zip(
            keys(space, encode(space, [job.point for job in planned])).tolist(),
            (job.id for job in planned),
            strict=True,
        )
    )
    for n, key in enumerate(keys(space, encode(space, points)).tolist(), 1):
        if (owner := owners.setdefault(key, f"point {n}")) != f"point {n}":
            raise ConflictError(
                f"point {n} is the same as {owner}. To have it again, ask for a replicate."
            )

    individuals = []
    numbers = itertools.count(history.store.tally(Individual, history.name).get("added", 0) + 1)
    for point in points:
        drafts = (
            Individual(
                campaign=campaign.id,
                id=f"{campaign.id}-u{n:03}",
                generation=campaign.generation,
                state="added",
                point=point,
            )
            for n in numbers
        )
        individuals.append(next(draft for draft in drafts if history.store.insert([draft])))
    return _queue(history, individuals)


def replicate(history: History, ids: Sequence[str], times: int = 1) -> list[Job]:
    """More jobs for these jobs' points. For an individual that ran only on the model, its first."""
    store, problem = history.store, history.campaign().problem
    jobs, trials = store.get(Job, history.name, ids), history.trials()
    wanted = [jobs[id].individual if id in jobs else id for id in ids]
    known = store.get(Individual, history.name, wanted)
    rows = {
        id: Individual(campaign=history.name, id=id, state="added", point=trials[id].point)
        for id in wanted
        if id in trials
    }
    if missing := [id for id in wanted if id not in known and id not in rows]:
        raise NotFoundError(
            f"{history.name} has no job or individual {missing[0]!r}. Nothing was changed."
        )
    if times < 1:
        raise InputError(f"times is {times}. Give 1 or more.")
    individuals = [known.get(id) or rows[id] for id in wanted]
    _require_allowed(history, {one.id: one.point for one in individuals})
    store.insert([one for id, one in rows.items() if id not in known])
    today = [
        one.model_copy(update={"point": versions.restated(problem, one.point)})
        for one in individuals
    ]
    return _queue(history, [one for one in today for _ in range(min(times, MAX_BATCH + 1))])


def reject(history: History, ids: Collection[str]) -> None:
    """Cancels open jobs. The plan then puts other points in their places."""
    leases.require(history, ids, "cancel")
    leases.change(history, ids, lambda job: after(job, "cancel"))


def _plate(history: History) -> int:
    number = history.campaign().generation
    return history.generations(number)[-1].plate if number else 0


def _plate_values(history: History) -> Point:
    plate, jobs = _plate(history), history.store.find(Job, history.name, states=OPEN)
    return seating.shared_values(
        history.campaign().problem, [j for j in jobs if j.plate == plate and not j.flag]
    )


def _completed(problem: Problem, point: Point) -> Point:
    full = versions.restated(
        problem, {name: value for name, value in point.items() if value is not None}
    )
    for name, variable in problem.columns.items():
        if not isinstance(value := full[name], str | None):
            full[name] = (
                int(value)
                if isinstance(variable, Integer) and value == int(value)
                else float(value)
            )
        if not isinstance(variable, Mixture) and point.get(name) is None:
            full[name] = None
    return full


def _require_allowed(history: History, points: Mapping[str, Point]) -> None:
    from evohedra.judging import breaches

    campaign, shared = history.campaign(), _plate_values(history)
    if campaign.state == "cancelled" or campaign.reason == "target":
        advice = (
            "is cancelled"
            if campaign.state == "cancelled"
            else "has met its target. Extend it first"
        )
        raise ConflictError(f"{campaign.id} {advice}.")
    problem = versions.widened(campaign.problems, history.results())

    def problems() -> Iterator[str]:
        for (label, point), rule in zip(
            points.items(), breaches(problem, list(points.values())), strict=True
        ):
            full = versions.restated(campaign.problem, point)
            for name, variable in campaign.problem.columns.items():
                if (full[name] is None) == variable.exists(full):
                    yield (
                        f"{label}: {name} "
                        f"{'needs a value' if full[name] is None else 'does not exist there'}."
                    )
            yield from [f"{label}: it breaks {rule}."] if rule else []
            yield from (
                f"{label}: this plate shares {k} = {v}." for k, v in shared.items() if full[k] != v
            )

    refuse(problems(), "Nothing was added.")


def _queue(history: History, individuals: Sequence[Individual]) -> list[Job]:
    if len(individuals) > MAX_BATCH:
        raise InputError(f"At most {MAX_BATCH:,} jobs can be added at once.")
    plate, number, jobs = _plate(history), history.campaign().generation, []
    for one, slot in zip(
        individuals, seating.free_slots(history, plate, len(individuals)), strict=True
    ):
        first = [] if one.id.startswith(IMPORTED) else [one.id]
        stem = one.id.replace(IMPORTED, f"{history.name}-row-")
        ids = itertools.chain(first, (f"{stem}-r{n}" for n in itertools.count(2)))
        drafts = (
            Job.of(one, id, plate, slot).model_copy(update={"generation": number}) for id in ids
        )
        jobs.append(next(draft for draft in drafts if history.store.insert([draft])))
    return jobs
