"""Values that the user fixes for one batch, such as today's furnace temperature."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

import evohedra_worker as worker
from evohedra.jobs.transitions import after, change, is_unseen
from evohedra.state import rules
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InfeasibleError, InputError, refuse
from evohedra_schemas.points import PointReader, same_value
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Job

MAX_TRIES = 3
"""A server may begin a batch of its own in the moment before the values are stored."""


def checked(problem: Problem, given: Mapping[str, object]) -> Point:
    """The values, if the rules allow a recipe that has them all."""
    if not isinstance(given, Mapping):
        raise InputError(f"Give fix as a dict of values by name, not a {type(given).__name__}.")
    values, mistakes = PointReader(problem).values(given)
    for name in values.keys() & set(problem.observed):
        mistakes[name] = f"{name} is measured, so it cannot be fixed."
    refuse(mistakes.values(), "Nothing was asked.")
    try:
        worker.require_feasible(worker.with_shared_values(problem, values))
    except InfeasibleError:
        raise InputError(
            f"No recipe with {wording.pairs(values)} was found within the bounds, steps and rules. "
            "Nothing was asked."
        ) from None
    return values


def prepare_batch(
    repository: Repository, advance: Callable[[], object], fixed: Point, beside_others: bool
) -> None:
    """Returns once every queued job has these values. Unseen suggestions make way for new ones.

    `beside_others` says that the batch is a further one, so the jobs that are out do not count.
    """
    problem = repository.campaign().problem

    last_plate_out = repository.campaign().generation

    def queued() -> list[Job]:
        jobs = repository.find(Job, states=["queued"])
        return [job for job in jobs if not (beside_others and job.plate <= last_plate_out)]

    for _ in range(MAX_TRIES):
        with _fixing(repository, fixed):
            _withdraw_others(repository, problem, fixed, queued())
            advance()
        if all(_has_values(problem, job, fixed) for job in queued()):
            return
    raise ConflictError(f"No further recipe with {wording.pairs(fixed)} was found.")


@contextlib.contextmanager
def _fixing(repository: Repository, fixed: Point) -> Iterator[None]:
    repository.amend(lambda now: {"fixed": fixed, "fixed_for": now.generation + 1})
    try:
        yield
    finally:  # A generation that has begun holds them itself.
        repository.amend(lambda now: {"fixed": {}, "fixed_for": 0})


def _withdraw_others(
    repository: Repository, problem: Problem, fixed: Point, queued: list[Job]
) -> None:
    others = [job for job in queued if not _has_values(problem, job, fixed)]
    if not others:
        return
    individuals = repository.get(Individual, [job.id for job in queued]).values()
    suggested = {one.id for one in individuals if one.state == "suggested"}
    for job in others:
        if job.asked or job.id not in suggested:
            has = wording.pairs({name: job.point.get(name) for name in fixed})
            raise ConflictError(
                f"{job.id} is on the open plate with {has}. Tell or reject that plate's jobs "
                "first, or ask for more."
            )
    change(repository, suggested, lambda job: after(job, "withdraw") if is_unseen(job) else None)


def _has_values(problem: Problem, job: Job, fixed: Point) -> bool:
    """A variable that does not exist in a recipe contradicts no value."""
    if job.control:  # It has its own recipe, and only what the plate shares can be fixed for it.
        fixed = {
            k: one for k, one in fixed.items() if problem.columns[k].shared and not job.is_blank
        }
    if not fixed:
        return True
    wanted = rules.as_pipetted(problem, job.point | fixed)
    values = ((job.point.get(name), wanted[name]) for name in fixed)
    return all(own is None or same_value(own, value) for own, value in values)
