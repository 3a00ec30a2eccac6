"""Hands jobs to a person: the open ones, as a list or in a file, and the ones that they add."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from evohedra.engine import driver
from evohedra.jobs import leases, plate_layout
from evohedra.jobs.transitions import OPEN
from evohedra.operations import fixing
from evohedra.sheets import plates, rows, worklists
from evohedra.state import files
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.errors import ConflictError, EvohedraError
from evohedra_schemas.exchange import JobView, OpenJob
from evohedra_schemas.http import OpenPlate
from evohedra_schemas.records import Job

Advance = Callable[[], object]
"""Returns once no generation is due."""
Unresolved = Callable[[], list[JobView]]
"""The jobs that have no result, with who has them."""

_RETRY_SECONDS = 0.05


@dataclass(frozen=True)
class Plate:
    jobs: list[OpenJob]
    new_ids: list[str]
    """The jobs that were not on the plate before."""


def ask(
    repository: Repository,
    advance: Advance,
    unresolved: Unresolved,
    fidelity: str | None = None,
    fix: Mapping[str, object] | None = None,
) -> Plate:
    """Puts on the plate every open job that no evaluator has, or those of one fidelity.

    It is empty once all is finished.
    """
    is_wanted = leases.of_fidelity(repository.campaign().problem, fidelity)
    fixed = fixing.checked(repository.campaign().problem, fix) if fix else {}
    while True:
        if fixed:
            driver.require_active(repository.campaign())
            finish_generation(repository, advance)
            fixing.prepare_batch(repository, advance, fixed)
        else:
            advance()
        campaign = repository.campaign()
        driver.require_active(campaign)
        if campaign.state == "finished":
            return Plate([], [])
        open_jobs = repository.find(Job, states=OPEN)
        jobs = list(filter(is_wanted, open_jobs))
        if open_jobs and not jobs:
            other = campaign.problem.fidelity_name(open_jobs[0].cheaper_fidelity)
            raise ConflictError(
                f"No {fidelity} job is due. {repository.name} first needs the results of its "
                f"{other} jobs."
            )
        taken = leases.put_on_plate(repository, jobs)
        # They are read again, since another `ask` may have put some on the plate meanwhile.
        if held := list(filter(is_wanted, _asked_jobs(repository))):
            return Plate(leases.shown(held, campaign), [job.id for job in taken])
        for job in unresolved():
            if job.expires and job.state in ("leased", "overdue"):
                raise ConflictError(
                    f"Evaluators hold all the open jobs of {repository.name}. {job.id}: "
                    f"{wording.trouble(job)}. Wait for their results, or see `jobs`."
                )
        # Someone else took the last job, or told its result, in between.
        time.sleep(_RETRY_SECONDS)


def on_plate(repository: Repository) -> list[OpenJob]:
    return leases.shown(_asked_jobs(repository), repository.campaign())


def _asked_jobs(repository: Repository) -> list[Job]:
    jobs = [job for job in repository.find(Job, states=["queued"]) if job.asked]
    return sorted(jobs, key=lambda job: (job.plate, job.slot))


def open_plate(repository: Repository, wells: int | None) -> OpenPlate:
    """Without `wells`, on the problem's size of plate or else the smallest that holds a batch."""
    campaign = repository.campaign()
    problem = campaign.problem
    jobs = on_plate(repository)
    places = max([problem.search.batch, *(job.slot + 1 for job in jobs)])
    fitting = (size for size in plate_layout.COLUMNS if size >= places)
    wells = wells or (problem.pipetting.wells if problem.pipetting else next(fitting, 384))
    sheet = rows.plate(campaign.problems, jobs, wells)
    return OpenPlate(
        header=sheet.header,
        rows=sheet.rows,
        wells=wells,
        flags={job.id: job.flag for job in jobs if job.flag},
        waiting=max(repository.tally(Job).get("queued", 0) - len(jobs), 0),
        liquids=worklists.worklist(problem, jobs, wells).liquids if problem.pipetting else (),
    )


def write(
    repository: Repository,
    plate: Plate,
    path: str | os.PathLike[str],
    wells: int | None,
    force: bool,
) -> None:
    try:
        problems = repository.campaign().problems
        sheet = rows.plate(problems, plate.jobs, wells)
        others = {}
        if problems[-1].pipetting:
            worklist = worklists.worklist(problems[-1], plate.jobs, wells)
            others = worklists.files_beside(Path(path), worklist, force)
        plates.save(repository, sheet, path, force)
        for other, contents in others.items():
            if contents is None:
                other.unlink(missing_ok=True)
            else:
                files.write(other, contents)
    except EvohedraError:  # Nobody has seen the new jobs after all.
        leases.take_off_plate(repository, plate.new_ids)
        raise


def finish_generation(repository: Repository, advance: Advance) -> None:
    """A job that is added meanwhile could take a place that the generation has counted on."""
    if repository.generation(repository.campaign().generation + 1):
        advance()
