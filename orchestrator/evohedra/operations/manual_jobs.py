"""Jobs that the user asks for or turns down: own points, replicates, retries and rejections."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from evohedra.jobs import batches, budget, plates, transitions
from evohedra.jobs.replicates import individual_of, replicate_id
from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import UNSPENT, after, is_unseen, queued_again
from evohedra.state import rules, versions
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError, NotFoundError, refuse
from evohedra_schemas.points import PointReader
from evohedra_schemas.records import IMPORTED, Individual, Job, Retried
from evohedra_schemas.search import MAX_BATCH
from evohedra_schemas.wording import plural

R = TypeVar("R", Individual, Job)

NOTHING_ADDED = "Nothing was added."


def add(
    repository: Repository,
    given: Sequence[Mapping[str, object]],
    advance: Callable[[], object],
    fidelity: str | None = None,
) -> list[Job]:
    """The user's own points. Components that are not named are 0.

    Shared values that are not named are the plate's, and `advance` computes one if none is open.
    """
    _require_few_enough(len(given))
    problem = repository.campaign().problem
    cheaper = problem.cheaper_fidelity(fidelity)
    reader = PointReader(problem)
    shared = {name for name, variable in problem.columns.items() if variable.shared}
    unstated = [shared - point.keys() for point in given]
    lack_only_those = all(
        reader.point(point, to_make=True)[1].keys() <= names
        for point, names in zip(given, unstated, strict=True)
    )
    if any(unstated) and lack_only_those:
        advance()
    on_plate = _shared_values(repository)
    completed = [on_plate | dict(point) for point in given]
    points = reader.points(completed, NOTHING_ADDED, to_make=True)
    named = {f"point {number}": point for number, point in enumerate(points, 1)}
    _require_allowed(repository, named)
    points = [rules.as_pipetted(problem, point) for point in points]
    _require_new(repository, named, cheaper)
    _require_room(repository, [] if cheaper else points)
    return _queue(repository, _store_individuals(repository, points, cheaper))


def replicate(repository: Repository, ids: Sequence[str], times: int = 1) -> list[Job]:
    """More jobs for these jobs' points. For an individual that ran only on the model, its first."""
    jobs = repository.get(Job, ids)
    wanted = [jobs[id].individual if id in jobs else id for id in ids]
    known = {id: individual_of(told[-1]) for id, told in revisions(repository, wanted).items()}
    known |= repository.get(Individual, wanted)
    if missing := [id for id in wanted if id not in known]:
        raise NotFoundError(
            f"{repository.name} has no job or individual {missing[0]!r}. Nothing was changed."
        )
    if times < 1:
        raise InputError(f"times is {times}. Give 1 or more.")
    _require_few_enough(len(wanted) * times)
    _require_allowed(repository, {id: individual.point for id, individual in known.items()})
    campaign = repository.campaign()
    problem = campaign.problem
    for individual in known.values():
        problem.cheaper_fidelity(individual.cheaper_fidelity)  # Refuses one that is gone.
    individuals = []
    for id in wanted:
        point = rules.as_pipetted(
            problem, versions.in_todays_columns(campaign.problems, known[id].point)
        )
        individuals += [known[id].model_copy(update={"point": point})] * times
    _require_room(repository, [one.point for one in individuals if not one.cheaper_fidelity])
    repository.insert(list(known.values()))
    return _queue(repository, individuals)


def reject(repository: Repository, ids: Collection[str]) -> list[str]:
    """Cancels open jobs, and takes partly told ones off the plate. Says what follows from that."""
    campaign = repository.campaign()
    partly_told: set[str] = set()
    if any(job.state == "done" for job in repository.get(Job, ids).values()):
        partly_told = {job.id for job in plates.partly_told(repository, campaign)} & set(ids)
    transitions.require(repository, set(ids) - partly_told, "cancel")
    rejected = transitions.change(
        repository, set(ids) - partly_told, lambda job: after(job, "cancel")
    )
    transitions.change(repository, partly_told, lambda job: job.model_copy(update={"asked": False}))

    sentences = []
    if cancelled := sum(job.state == "cancelled" for job in rejected):
        sentences.append(f"Rejected {plural(cancelled, 'job')}.")
        if campaign.state != "running":
            sentences.append(
                f"{campaign.name} is {campaign.state}, so there are no others for now."
            )
        elif not budget.room(campaign, budget.spent(repository, campaign)):
            sentences.append("The budget leaves no room for others.")
    if retried := len(rejected) - cancelled:
        sentences.append(f"Not to be tried again, and failed as before: {plural(retried, 'job')}.")
    if partly_told:
        count = plural(len(partly_told), "job")
        sentences.append(f"Taken off the plate, with the results that they have: {count}.")
    return sentences


def retry(repository: Repository, ids: Collection[str]) -> None:
    """Queues jobs again that have failed, are overdue, or are held by a plate."""
    jobs = list(transitions.require(repository, ids, "retry").values())
    broken = rules.broken_by_jobs(repository.campaign(), jobs)
    for job, rule in zip(jobs, broken, strict=True):
        if rule:
            raise ConflictError(f"{job.id} now breaks {rule}. Nothing was changed.")
        if is_unseen(job):
            raise ConflictError(f"{job.id} is queued already. Nothing was changed.")
    failed = [job.id for job in jobs if job.state == "failed"]
    repository.insert([Retried(campaign=repository.key, id=id) for id in failed])

    def retried(job: Job) -> Job | None:
        new = queued_again(job)
        if not new or job.state != "failed":
            return new
        return new.model_copy(
            update={"spoiled": (*job.spoiled, job.point | job.dosed), "dosed": {}}
        )

    transitions.change(repository, ids, retried)


def _shared_values(repository: Repository) -> Point:
    return plates.shared_values(
        repository, repository.campaign(), batches.current_plate(repository)
    )


def _require_few_enough(count: int) -> None:
    if count > MAX_BATCH:
        raise InputError(f"At most {MAX_BATCH:,} jobs can be added at once.")


def _require_allowed(repository: Repository, points: Mapping[str, Point]) -> None:
    campaign = repository.campaign()
    if campaign.state == "cancelled":
        raise ConflictError(f"{campaign.name} is cancelled.")
    if campaign.reason == "target":
        raise ConflictError(f"{campaign.name} has met its target. Extend it first.")
    problem = campaign.problem
    widened = versions.with_labels_of(campaign.problems, list(points.values()))
    broken = rules.broken(widened, list(points.values()))
    shared = _shared_values(repository)
    sentences = []
    for (label, point), rule in zip(points.items(), broken, strict=True):
        today = versions.restated(problem, point)
        sentences += [f"{label}: {name} needs a value." for name in problem.missing(today)]
        if rule:
            reasons = rules.violations(widened, point) or [f"It breaks {rule}."]
            sentences += [f"{label}: {reason}" for reason in reasons]
        if not shared:  # The first point on an empty plate settles them.
            shared = {name: today[name] for name, v in problem.columns.items() if v.shared}
        sentences += [
            f"{label}: {name} is {today[name]}, but this plate shares {name} = {value}."
            for name, value in shared.items()
            if value not in (today[name], rules.as_pipetted(problem, today)[name])
        ]
    refuse(sentences, NOTHING_ADDED)


def _require_room(repository: Repository, points: Sequence[Point]) -> None:
    plate = batches.current_plate(repository)
    if points and (rule := batches.broken_rule(repository, repository.campaign(), plate, points)):
        raise InputError(f"That would break {rule}. {NOTHING_ADDED}")


def _require_new(repository: Repository, points: Mapping[str, Point], cheaper: str | None) -> None:
    problem = versions.widened(repository.campaign().problems, [])
    dropped = {job.id for job in repository.find(Job, states=UNSPENT)}
    jobs = [
        job
        for id, job in repository.unchanging(Job).items()
        if job.cheaper_fidelity == cheaper and id not in dropped and not job.is_blank
    ]
    job_keys = rules.point_keys(problem, [job.point for job in jobs])
    owners = {key: job.id for key, job in zip(job_keys, jobs, strict=True)}
    for label, key in zip(points, rules.point_keys(problem, list(points.values())), strict=True):
        owner = owners.setdefault(key, label)
        if owner != label:
            raise ConflictError(
                f"{label} is the same as {owner}. To have it again, ask for a replicate."
            )


def _store_individuals(
    repository: Repository, points: Sequence[Point], cheaper: str | None
) -> list[Individual]:
    generation = repository.campaign().generation
    numbers = itertools.count(repository.tally(Individual).get("added", 0) + 1)
    ids = (f"{repository.name}-u{number:03}" for number in numbers)
    drafts = [
        Individual(
            campaign=repository.key,
            id="",
            generation=generation,
            state="added",
            point=point,
            cheaper_fidelity=cheaper,
        )
        for point in points
    ]
    return _inserted_under_free_ids(repository, drafts, [ids] * len(drafts))


def _queue(repository: Repository, individuals: Sequence[Individual]) -> list[Job]:
    plate = batches.current_plate(repository)
    changes = {"generation": repository.campaign().generation}
    slots = plates.free_slots(repository, plate, len(individuals))
    drafts = [
        Job.of(individual, "", plate, slot).model_copy(update=changes)
        for individual, slot in zip(individuals, slots, strict=True)
    ]
    taken = set(repository.known_ids(Job))
    ids = {
        one.id: (id for id in _job_ids(repository.name, one) if id not in taken)
        for one in individuals
    }
    return _inserted_under_free_ids(repository, drafts, [ids[one.id] for one in individuals])


def _inserted_under_free_ids(
    repository: Repository, records: Sequence[R], ids: Sequence[Iterator[str]]
) -> list[R]:
    """Each under the first of its ids that is free. All go in one write, which waits for a disk."""
    inserted: dict[int, R] = {}
    while left := [place for place in range(len(records)) if place not in inserted]:
        places = {next(ids[place]): place for place in left}
        tried = [records[place].model_copy(update={"id": id}) for id, place in places.items()]
        inserted |= {places[one.id]: one for one in repository.insert(tried)}
    return [inserted[place] for place in range(len(records))]


def _job_ids(name: str, individual: Individual) -> Iterator[str]:
    """The ids that the individual's jobs take, one after another."""
    if not individual.id.startswith(IMPORTED):
        yield individual.id
    for number in itertools.count(2):
        yield replicate_id(name, individual.id, number)
