"""Refuses the plate of another campaign that has, or had, this one's name, and so its ids."""

from collections.abc import Mapping, Sequence

from evohedra.jobs.transitions import is_unseen
from evohedra.state.repository import Repository
from evohedra_schemas.base import Cell, Point
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Job
from evohedra_schemas.variables import Range

FAR = 0.2
"""The share of a range beyond which a difference is no slip in dosing."""
MIN_ROWS = 3


def refuse_foreign(
    repository: Repository, problem: Problem, jobs: Sequence[Job], told: Mapping[str, Point]
) -> None:
    """`told` has the recipe's cells in each job's row. The jobs are those that have no result."""
    others = {job.id for job in jobs if _is_another_recipe(problem, job.point, told[job.id])}
    unseen = [job for job in jobs if is_unseen(job) and not job.started]
    # Whoever added or replicated a job was told its id.
    individuals = repository.get(Individual, [job.id for job in unseen])
    unseen = [job for job in unseen if (one := individuals.get(job.id)) and one.state != "added"]
    if unseen and all(job.id in others or not told[job.id] for job in unseen):
        cause = f"{unseen[0].id} has never been handed out, and its row does not have its recipe."
    elif len(others) >= MIN_ROWS and 2 * len(others) > len(jobs):
        cause = f"Most rows have quite other recipes than their jobs, such as {min(others)}."
    else:
        return
    raise ConflictError(
        f"{cause} The sheet may be of another campaign that has, or had, the name {problem.name}.",
        "Nothing was stored. If it is this one's after all, tell it as a correction.",
    )


def _is_another_recipe(problem: Problem, planned: Point, told: Point) -> bool:
    """One variable may well be changed for a whole plate, as when a solvent has run out."""
    stated = {
        name: one for name, one in problem.columns.items() if name in told and not one.is_measured
    }
    differing = {
        variable.name
        for name, variable in stated.items()
        if _differs(problem, name, planned.get(name), told[name])
    }
    return len(differing) > 1


def _differs(problem: Problem, name: str, planned: Cell, told: Cell) -> bool:
    variable = problem.columns[name]
    span = problem.totals.get(variable.name, 0)
    if isinstance(variable, Range):
        span = variable.bounds[1] - variable.bounds[0]
    if isinstance(planned, int | float) and isinstance(told, int | float) and span:
        return abs(planned - told) > FAR * span
    return planned != told
