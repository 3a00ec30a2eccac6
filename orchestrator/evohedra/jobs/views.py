"""What a person or an evaluator is shown of jobs, in the terms of today's problem."""

from collections.abc import Sequence
from datetime import datetime

from evohedra.state import computing, versions
from evohedra.state.plates import is_listed, plates_of
from evohedra.state.repository import Repository
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.http import Interface
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_schemas.variables import Categorical


def as_open_jobs(
    repository: Repository, jobs: Sequence[Job], campaign: CampaignRecord
) -> list[OpenJob]:
    points = [versions.in_todays_columns(campaign.problems, job.point) for job in jobs]
    derived = computing.derived(campaign.problems, points)
    plates = plates_of(repository, jobs)
    found = []
    for job, point, values in zip(jobs, points, derived, strict=True):
        plate = plates.get(job.plate)
        place = plate.places.get(job.id) if plate else None
        one = OpenJob(
            id=job.id,
            point=point,
            generation=job.generation,
            state=job.state,
            slot=job.slot,
            plate=job.plate,
            flag=job.flag,
            fidelity=campaign.problem.fidelity_name(job.cheaper_fidelity),
            derived={} if job.is_blank else values,
            control=job.control,
            well=place.well if place else None,
            well_plate=place.plate_name(job.plate) if place else None,
            dosed=job.dosed,
            pipetted=is_listed(plate, job.id, len(job.spoiled)),
        )
        found.append(one)
    return found


def interface(problem: Problem, created: datetime, first_name: str = "") -> Interface:
    """The names that an evaluator is given with each job, and those that it has to return."""
    inputs = {
        name: tuple(variable.values) if isinstance(variable, Categorical) else ()
        for name, variable in problem.columns.items()
    }
    inputs |= {derived.name: () for derived in problem.derived}
    if problem.fidelities:
        inputs[FIDELITY] = tuple(fidelity.name for fidelity in problem.fidelities)
    return Interface(
        name=problem.name,
        first_name=first_name or problem.name,
        created=created,
        inputs=inputs,
        variables=tuple(problem.columns),
        objectives=tuple(objective.name for objective in problem.measured),
        batch=problem.search.batch,
    )
