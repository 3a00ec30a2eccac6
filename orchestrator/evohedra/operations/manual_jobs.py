"""Jobs that the user asks for or turns down: own points, replicates, retries and rejections."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence

from evohedra.jobs import leases, plate_layout
from evohedra.jobs.replicates import individual_of, replicate_id
from evohedra.jobs.transitions import OPEN, after, is_unseen, queued_again
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, refuse
from evohedra_schemas.points import PointReader
from evohedra_schemas.records import IMPORTED, Individual, Job
from evohedra_schemas.search import MAX_BATCH


def add(
    repository: Repository, given: Sequence[Mapping[str, object]], advance: Callable[[], object]
) -> list[Job]:
    """The user's own points. Components that are not named are 0.

    Shared values that are not named are the plate's, and `advance` computes one if none is open.
    """
    from evohedra_worker import encode, keys, space_of

    campaign = repository.campaign()
    reader = PointReader(campaign.problem)
    shared = {name for name, variable in campaign.problem.columns.items() if variable.shared}
    mistakes = [reader.point(point, to_make=True)[1].keys() for point in given]
    unsaid = [shared - point.keys() for point in given]
    if any(unsaid) and all(bad <= left for bad, left in zip(mistakes, unsaid, strict=True)):
        advance()
    on_plate = _plate_values(repository)
    points = reader.points(
        [on_plate | dict(point) for point in given], "Nothing was added.", to_make=True
    )
    _require_allowed(repository, {f"point {n}": point for n, point in enumerate(points, 1)})

    space = space_of(versions.widened(campaign.problems, []))
    planned = repository.find(Job, states=(*OPEN, "done", "failed"))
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

    if len(points) > MAX_BATCH:
        raise InputError(f"At most {MAX_BATCH:,} jobs can be added at once.")
    individuals = []
    numbers = itertools.count(repository.tally(Individual).get("added", 0) + 1)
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
        individuals.append(next(draft for draft in drafts if repository.insert([draft])))
    return _queue(repository, individuals)


def replicate(repository: Repository, ids: Sequence[str], times: int = 1) -> list[Job]:
    """More jobs for these jobs' points. For an individual that ran only on the model, its first."""
    problem = repository.campaign().problem
    jobs, trials = repository.get(Job, ids), repository.trials()
    wanted = [jobs[id].individual if id in jobs else id for id in ids]
    known = repository.get(Individual, wanted)
    rows = {id: individual_of(trials[id]) for id in wanted if id in trials}
    if missing := [id for id in wanted if id not in known and id not in rows]:
        raise NotFoundError(
            f"{repository.name} has no job or individual {missing[0]!r}. Nothing was changed."
        )
    if times < 1:
        raise InputError(f"times is {times}. Give 1 or more.")
    individuals = [known.get(id) or rows[id] for id in wanted]
    _require_allowed(repository, {one.id: one.point for one in individuals})
    repository.insert([one for id, one in rows.items() if id not in known])
    today = [
        one.model_copy(update={"point": versions.restated(problem, one.point)})
        for one in individuals
    ]
    return _queue(repository, [one for one in today for _ in range(min(times, MAX_BATCH + 1))])


def reject(repository: Repository, ids: Collection[str]) -> None:
    """Cancels open jobs. The plan then puts other points in their places."""
    leases.require(repository, ids, "cancel")
    leases.change(repository, ids, lambda job: after(job, "cancel"))


def retry(repository: Repository, ids: Collection[str]) -> None:
    """Queues jobs again that have failed, are overdue, or are held by a plate."""
    from evohedra.state.rules import broken_rules

    campaign, jobs = repository.campaign(), list(leases.require(repository, ids, "retry").values())
    for job, rule in zip(jobs, broken_rules(campaign, [job.point for job in jobs]), strict=True):
        if rule:
            raise ConflictError(f"{job.id} now breaks {rule}. Nothing was changed.")
        if is_unseen(job):
            raise ConflictError(f"{job.id} is queued already. Nothing was changed.")
    leases.change(repository, ids, queued_again)


def _plate(repository: Repository) -> int:
    """The plate that is open, or else the one that the next generation will fill."""
    number = repository.campaign().generation
    jobs = repository.find(Job, states=OPEN)
    if any(job.plate <= number for job in jobs):
        return repository.generations(number)[-1].plate
    return number + 1


def _plate_values(repository: Repository) -> Point:
    plate, jobs = _plate(repository), repository.find(Job, states=OPEN)
    return plate_layout.shared_values(
        repository.campaign().problem, [j for j in jobs if j.plate == plate and not j.flag]
    )


def _require_allowed(repository: Repository, points: Mapping[str, Point]) -> None:
    from evohedra.state.rules import breaches

    campaign, shared = repository.campaign(), _plate_values(repository)
    if campaign.state == "cancelled" or campaign.reason == "target":
        advice = (
            "is cancelled"
            if campaign.state == "cancelled"
            else "has met its target. Extend it first"
        )
        raise ConflictError(f"{campaign.id} {advice}.")
    problem = versions.widened(campaign.problems, repository.results())
    problems = []
    for (label, point), rule in zip(
        points.items(), breaches(problem, list(points.values())), strict=True
    ):
        full = versions.restated(campaign.problem, point)
        shared = shared or {k: full[k] for k, v in campaign.problem.columns.items() if v.shared}
        problems += [f"{label}: {name} needs a value." for name in campaign.problem.missing(full)]
        problems += [f"{label}: it breaks {rule}."] if rule else []
        problems += [
            f"{label}: this plate shares {k} = {v}." for k, v in shared.items() if full[k] != v
        ]
    refuse(problems, "Nothing was added.")


def _queue(repository: Repository, individuals: Sequence[Individual]) -> list[Job]:
    if len(individuals) > MAX_BATCH:
        raise InputError(f"At most {MAX_BATCH:,} jobs can be added at once.")
    plate, number, jobs = _plate(repository), repository.campaign().generation, []
    for one, slot in zip(
        individuals, plate_layout.free_slots(repository, plate, len(individuals)), strict=True
    ):
        first = [] if one.id.startswith(IMPORTED) else [one.id]
        later = (replicate_id(repository.name, one.id, n) for n in itertools.count(2))
        ids = itertools.chain(first, later)
        drafts = (
            Job.of(one, id, plate, slot).model_copy(update={"generation": number}) for id in ids
        )
        jobs.append(next(draft for draft in drafts if repository.insert([draft])))
    return jobs
