"""Where jobs sit on a plate.

A job keeps its place, and a replacement takes the one that was freed.
"""

import itertools
from collections.abc import Sequence

from evohedra.jobs.transitions import UNSPENT
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Job

COLUMNS = {24: 6, 48: 8, 96: 12, 384: 24}


def jobs_on(repository: Repository, plate: int) -> list[Job]:
    """Those that were not rejected or withdrawn."""
    # A job that waits for the next plate belongs to the generation before it. The next
    # generation's jobs are stored before the campaign counts it.
    numbers = range(plate - 1, repository.campaign().generation + 2)
    jobs = [job for number in numbers for job in repository.find(Job, generation=number)]
    return [job for job in jobs if job.plate == plate and job.state not in UNSPENT]


def free_slots(repository: Repository, plate: int, count: int) -> list[int]:
    taken = {job.slot for job in jobs_on(repository, plate)}
    return list(itertools.islice((slot for slot in itertools.count() if slot not in taken), count))


def shared_values(problem: Problem, neighbours: Sequence[Job]) -> Point:
    """What a job that joins these must have in common with them."""
    return {
        name: job.point[name]
        for job in neighbours[:1]
        for name, v in problem.columns.items()
        if v.shared
    }


def well(slot: int, wells: int) -> tuple[int, str]:
    """Which plate of this size, from 1, and which well on it, row by row."""
    if wells not in COLUMNS:
        raise InputError(f"A plate has 24, 48, 96 or 384 wells, not {wells}.")
    row, column = divmod(slot % wells, COLUMNS[wells])
    return slot // wells + 1, f"{chr(ord('A') + row)}{column + 1}"
