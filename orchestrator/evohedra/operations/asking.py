"""Hands the open jobs to a person, after computing a batch if one is due."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Mapping

from evohedra.engine import driver
from evohedra.jobs import budget, leases
from evohedra.jobs.transitions import OPEN
from evohedra.operations import fixing
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.errors import ConflictError, InputError, NotReadyError
from evohedra_schemas.exchange import JobView
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.records import Job
from evohedra_schemas.search import MAX_BATCH

Advance = Callable[[], object]
"""Returns once no generation is due."""
Unresolved = Callable[[], list[JobView]]
"""The jobs that have no result, with who has them."""

_RETRY_SECONDS = 0.05


def ask(
    repository: Repository,
    advance: Advance,
    unresolved: Unresolved,
    fidelity: str | None = None,
    fix: Mapping[str, object] | None = None,
    more: int | None = None,
) -> list[Job]:
    """Puts on the plate every open job that no evaluator has, or those of one fidelity.

    It is empty once all is finished.
    """
    is_wanted = leases.of_fidelity(repository.campaign().problem, fidelity)
    fixed = fixing.checked(repository.campaign().problem, fix) if fix else {}
    beside_others = more is not None
    while True:
        with contextlib.nullcontext() if more is None else _wanting_more(repository, advance, more):
            if fixed:
                driver.require_active(repository.campaign())
                finish_generation(repository, advance)
                fixing.prepare_batch(repository, advance, fixed, beside_others)
            else:
                advance()
        more = None
        campaign = repository.campaign()
        driver.require_active(campaign)
        if campaign.state == "finished":
            return []
        open_jobs = repository.find(Job, states=OPEN)
        jobs = list(filter(is_wanted, open_jobs))
        if open_jobs and not jobs:
            other = campaign.problem.fidelity_name(open_jobs[0].cheaper_fidelity)
            raise ConflictError(
                f"No {fidelity} job is due. {repository.name} first needs the results of its "
                f"{other} jobs."
            )
        leases.put_on_plate(repository, jobs)
        # They are read again, since another `ask` may have put some on the plate meanwhile.
        if held := list(filter(is_wanted, asked_jobs(repository))):
            return held
        for job in unresolved():
            if job.expires and job.state in ("leased", "overdue"):
                raise ConflictError(
                    f"Evaluators hold all the open jobs of {repository.name}. {job.id}: "
                    f"{wording.trouble(job)}. Wait for their results."
                )
        # Someone else took the last job, or told its result, in between.
        time.sleep(_RETRY_SECONDS)


def asked_jobs(repository: Repository) -> list[Job]:
    jobs = [job for job in repository.find(Job, states=["queued"]) if job.asked]
    return sorted(jobs, key=lambda job: (job.plate, job.slot))


@contextlib.contextmanager
def _wanting_more(repository: Repository, advance: Advance, count: int) -> Iterator[None]:
    """Meanwhile the plan begins a generation of so many jobs, although others are open."""
    if not 1 <= count <= MAX_BATCH:
        raise InputError(f"more is {count}. Give a number from 1 to {MAX_BATCH:,}.")
    driver.require_active(repository.campaign())
    finish_generation(repository, advance)
    before = repository.amend(lambda now: {"more": count, "more_for": now.generation + 1})

    def extra_generations() -> list[int]:
        begun = map(repository.generation, itertools.count(before.more_for))
        return [one.generation for one in itertools.takewhile(bool, begun) if one and one.is_extra]

    try:
        yield
    except NotReadyError as error:
        still_wanted = None if extra_generations() else count
        raise NotReadyError(Sentence.of(str(error), more=still_wanted)) from None
    finally:  # A generation that has begun holds the number itself.
        campaign = repository.amend(lambda now: {"more": 0, "more_for": 0})
    has_jobs = any(repository.find(Job, generation=number) for number in extra_generations())
    if campaign.state == "running" and not has_jobs:
        has_room = budget.room(campaign, budget.spent(repository, campaign))
        cause = "no further recipe was found" if has_room else "its jobs take the whole budget"
        raise ConflictError(f"{repository.name} has no more jobs, since {cause}.")


def finish_generation(repository: Repository, advance: Advance) -> None:
    """Completes one that has begun, since a job that is added meanwhile could take its slots."""
    if repository.generation(repository.campaign().generation + 1):
        advance()
